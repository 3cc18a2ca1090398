"""Fitting a pipeline's earlier steps on rows that the proof then leaves out."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse
from sklearn.base import clone
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import Binarizer, FunctionTransformer, Normalizer

from genbound._certificates.proof import Claim, enforced
from genbound._results.certificate import Assumption
from genbound._retraining.learners import final_step, flat_steps
from genbound._retraining.rows import count_rows, take
from genbound._types import Array, Rows

# Exact types whose fit learns nothing from the rows.
STATELESS = (Binarizer, FrozenEstimator, FunctionTransformer, HashingVectorizer, Normalizer)
_PREFIX_SHARE = 0.1
_MOST_PREFIX_ROWS = 1000


@dataclass(frozen=True)
class Prepared:
    """The last step, still unfitted, with the rows that count as it will see them."""

    model: Any  # the whole pipeline, which holds `last`
    last: Any
    X: Rows
    y: Rows
    assumptions: list[Assumption]

    @property
    def n(self) -> int:
        return count_rows(self.X)


def prepare(claim: Claim) -> Prepared:
    model = clone(claim.learner.template)
    *earlier, last = flat_steps(model)
    total = count_rows(claim.X)
    learns = any(type(step) not in STATELESS for step in earlier)
    size = min(math.ceil(_PREFIX_SHARE * total), _MOST_PREFIX_ROWS) if learns else 0
    prefix, rest = claim.split(size, "prefix")
    X, y = claim.rows(rest)
    if not earlier:
        return Prepared(model, last, X, y, [])
    front = Pipeline([(str(number), step) for number, step in enumerate(earlier)])
    front.fit(*claim.rows(prefix if learns else rest))
    features = final_step(model, X)[1]
    few = np.arange(min(3, len(rest) - 1) or 1)
    if not _same(final_step(model, claim.rows(rest[few])[0])[1], take(features, few)):
        raise ValueError(
            "The pipeline transforms a row differently in different company, so the rows are not "
            "independent. Move what looks across rows into a step's fit."
        )
    statement = (
        f"Preprocessing was fitted on {size:,} other rows, which the bound leaves out."
        if learns
        else "Preprocessing learns nothing from the rows."
    )
    return Prepared(model, last, features, y, [enforced(statement)])


def _same(left: Rows, right: Rows) -> bool:
    a, b = (np.asarray(m.toarray() if scipy.sparse.issparse(m) else m) for m in (left, right))
    return a.shape == b.shape and agree(a, b, 1e-4)


def agree(a: Array, b: Array, tolerance: float = 1e-9) -> bool:
    if a.dtype.kind == "f":
        scale = float(np.abs(a).max(initial=0, where=np.isfinite(a)))
        return np.allclose(a, b, rtol=0, atol=tolerance * scale, equal_nan=True)
    return bool((a.astype(str) == b.astype(str)).all())
