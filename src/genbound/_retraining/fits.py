"""What is kept of trained models, and the plain way to get it: one fit for each mask."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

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
    batch_size = 1

    def fit(self, masks: Array) -> Fits:
        return concatenate([self._fit_one(mask) for mask in masks])

    def _fit_one(self, mask: Array) -> Fits:
        X, y = self.sample.X, self.sample.y
        rows = self.sample.training_rows(mask)
        model = self.learner.train(take(X, rows), take(y, rows))
        # Copies, because a step such as StandardScaler(copy=False) writes to what it is given.
        every_row = np.arange(2 * self.sample.n)
        losses, predictions = self.scorer(model, take(X, every_row), take(y, every_row))
        return Fits(
            losses=losses[None],
            one_class=np.array([isinstance(model, ConstantClassifier)]),
            predictions=None if predictions is None else predictions[None],
        )
