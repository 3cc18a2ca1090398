"""What the two-class estimators share."""

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets

from genbound._estimators.dense import DenseEstimator
from genbound._types import Array


class BinaryClassifier(ClassifierMixin, DenseEstimator):
    def _is_second_class(self, y: Array) -> Array:
        check_classification_targets(y)
        classes = np.unique(y)
        if len(classes) > 2:
            raise ValueError(
                f"Only binary classification is supported. The target has {len(classes)} classes; "
                "for more, use PickToLearn or a hold-out."
            )
        self.classes_ = classes
        return np.asarray(y != classes[0])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags
