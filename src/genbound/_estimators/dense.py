"""The estimators compute on dense rows, and take sparse ones while those fit in memory."""

from typing import Any

import numpy as np
import scipy.sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import validate_data

from genbound._types import Rows

_MOST_CELLS = 2**28


class DenseEstimator(BaseEstimator):
    def _validated(self, X: Rows, *y: Rows, **options: bool) -> Any:
        if scipy.sparse.issparse(X):
            if X.shape[0] * X.shape[-1] > _MOST_CELLS:
                raise ValueError(
                    f"{type(self).__name__} needs dense rows, and shape {X.shape} passes the limit "
                    f"of {_MOST_CELLS:,} cells. Use fewer features (n_features, max_features)."
                )
            X = X.toarray()
        return validate_data(self, X, *y, dtype=np.float64, order="C", **options)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
