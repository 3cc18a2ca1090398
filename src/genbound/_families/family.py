"""The protocol for a learner with known structure."""

import math
from typing import Any

import numpy as np
import scipy.sparse

from genbound._results.interval import Interval
from genbound._retraining.fits import Fits
from genbound._retraining.losses import check_losses
from genbound._retraining.rows import take
from genbound._types import Array, Rows

_MOST_DENSE_CELLS = 2**26
# Up to this n, real fits are cheap and a table may be complete.
SMALL = 32


class Family:
    """What is known about one kind of estimator, on one supersample.

    Subclass it, override what you can prove, and pass the class to `register_family`. Raise
    NotImplementedError, with the reason, from `__init__` for settings that you do not reproduce.

    Attributes
    ----------
    estimator
        The unfitted estimator, with its seed set.
    X, y, n
        The 2n rows, S₋ first, and the number of pairs.
    loss
        Has the loss's `name` and `range`.
    name
        What results call this path.
    """

    name = "user-defined family"
    # How often `best_masks` is called, each time from the best masks so far.
    _rounds = 1
    # Above 0 for a family that trains whole models with `_models`, and checks them itself.
    _models_at_once = 0
    # What the bracket takes for granted, for the result's notes.
    _caveat = ""
    # Whether its fits differ from real ones by more than rounding.
    _approximates = False

    def __init__(self, estimator: Any, X: Rows, y: Rows, loss: Any) -> None:
        self.estimator, self.X, self.y, self.loss = estimator, X, y, loss
        self.n: int = (X.shape[0] if hasattr(X, "shape") else len(X)) // 2

    def loss_table(self, masks: Array) -> Array | None:
        """Each mask's losses on all 2n rows, equal to a real fit's; or None for real fits."""
        return None

    def best_masks(self, signs: Array, start: Array) -> tuple[Array, Array] | None:
        """For each row σ of `signs`, a good mask and a value that no mask exceeds, or +∞.

        A mask's value is the mean of σ·loss on S₊. `start` has the best masks so far. With None,
        the general search finds the masks.
        """
        return None

    def upper_bound(self, delta: float, rng: np.random.Generator) -> float:
        """A number that ARC exceeds with probability at most `delta` over the draws from `rng`."""
        return math.inf

    def classical(self, delta: float, rng: np.random.Generator) -> Interval | None:
        """The Rademacher complexity on S₊ of the whole class that the estimator picks from."""
        return None

    def _fit(self, masks: Array) -> tuple[Fits, Array] | None:
        """The fits, and which masks, or which of their rows, are in doubt and need a real fit."""
        table = self.loss_table(masks.copy())
        if table is None:
            return None
        table = check_losses(np.array(table, dtype=float), self.loss.range)
        if table.shape != (len(masks), 2 * self.n):
            raise ValueError(
                f"{type(self).__name__}.loss_table must give a row of 2n losses per mask."
            )
        return Fits.of(table), np.zeros(len(masks), bool)

    def _models(self, masks: Array) -> list[Any]:
        """Each mask's trained model, or None where the real estimator is needed."""
        raise NotImplementedError

    def _same_model(self, fast: Any, real: Any) -> bool:
        raise NotImplementedError

    def _agrees(self, fast: Fits, real: Fits, sure: Array, model: Any) -> bool:
        """Whether the real estimator did on one mask what the fast path is sure of."""
        return fast.matches(real, where=sure)

    def _row_ranges(self) -> Array | None:
        """For each row of S₊, the length of an interval that holds its loss under every mask."""
        return None if self.loss.width is None else np.full(self.n, self.loss.width)

    def _sign_pairs(self, fits: int) -> int:
        return max(1, min(fits // (2 * self._rounds), 256, 2**22 // self.n))


def require(condition: object, reason: str) -> None:
    if not condition:
        raise NotImplementedError(reason)


def dense_features(X: Rows) -> Array:
    if scipy.sparse.issparse(X):
        require(X.shape[0] * X.shape[1] <= _MOST_DENSE_CELLS, "the sparse matrix is too large")
        X = X.toarray()
    try:
        features = np.ascontiguousarray(X, dtype=float)
    except (TypeError, ValueError):
        raise NotImplementedError("the features are not all numbers") from None
    require(features.ndim == 2 and np.isfinite(features).all(), "the features are not a full table")
    return features


def require_two_classes(loss: Any) -> None:
    require(loss.classes is not None, f"its fast path does not cover the {loss.name} loss")
    require(len(loss.classes) == 2, "its fast path needs exactly two classes")


def is_single_precision(X: Rows) -> bool:
    """Whether scikit-learn computes on these rows in float32."""
    first = X.tocsr()[:1] if scipy.sparse.issparse(X) else np.asarray(take(X, np.arange(1)))
    return bool(first.dtype.kind == "f" and first.dtype.itemsize < 8)
