"""What is kept of trained models, and the plain way to get it: one fit for each mask."""

import dataclasses
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import ArrayLike

from genbound._retraining.learners import ConstantClassifier, Learner
from genbound._retraining.losses import Scorer
from genbound._retraining.rows import take
from genbound._retraining.supersample import Supersample
from genbound._types import Array


@dataclass(frozen=True)
class Fits:
    """One row per mask in each array."""

    losses: Array  # on all 2n rows
    one_class: Array  # whether the training set held a single class
    predictions: Array | None = None  # class numbers on all 2n rows
    parameters: Array | None = None  # may stop before the last mask, to save memory

    def arrays(self) -> dict[str, Array]:
        named = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        return {name: array for name, array in named.items() if array is not None}


def concatenate(parts: Sequence[Fits]) -> Fits:
    """Join batches. What some model lacks is dropped for all."""
    joined = {}
    for name, first in parts[0].arrays().items():
        arrays = [getattr(part, name) for part in parts]
        if all(array is not None and array.shape[1:] == first.shape[1:] for array in arrays):
            joined[name] = np.concatenate(arrays)
    return Fits(**joined)


class Trainer(Protocol):
    """Trains on masks of one supersample. It is sent to workers, so it must pickle."""

    @property
    def batch_size(self) -> int: ...

    def fit(self, masks: Array) -> Fits: ...


@dataclass(frozen=True)
class Problem:
    """A learner, a loss and a supersample: all that fixes the 2ⁿ loss vectors."""

    learner: Learner
    scorer: Scorer
    sample: Supersample
    parameters: Callable[[Any], ArrayLike] | None = None
    batch_size = 1

    def fit(self, masks: Array) -> Fits:
        return concatenate([self._fit_one(mask) for mask in masks])

    def _fit_one(self, mask: Array) -> Fits:
        X, y = self.sample.X, self.sample.y
        rows = self.sample.training_rows(mask)
        model = self.learner.train(take(X, rows), take(y, rows), y)
        # Copies, because a step such as StandardScaler(copy=False) writes to what it is given.
        every_row = np.arange(2 * self.sample.n)
        losses, predictions = self.scorer(model, take(X, every_row), take(y, every_row))
        one_class = isinstance(model, ConstantClassifier)
        point = None
        if self.parameters is not None and not one_class:
            point = np.asarray(self.parameters(model)).reshape(1, -1)
            if point.dtype.kind not in "biuf" or not point.size or not np.isfinite(point).all():
                raise ValueError("parameters(model) must give an array of finite numbers.")
        return Fits(
            losses=losses[None],
            one_class=np.array([one_class]),
            predictions=None if predictions is None else predictions[None],
            parameters=point,
        )
