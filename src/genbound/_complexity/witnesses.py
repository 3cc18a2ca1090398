"""A lower confidence bound on ARC from trained models, however they were found."""

import dataclasses

import numpy as np

from genbound._complexity.rademacher import rademacher
from genbound._complexity.signs import sampling_margin, standard_error
from genbound._random import random_signs
from genbound._results.interval import Interval, unproven
from genbound._types import Array

# Up to here the trained models serve fresh signs almost as well as the searched ones, and fresh
# signs cost no fits, so the sampling margin all but vanishes.
_POOL_LIMIT = 64


class Witnesses:
    """Sign vectors fixed in advance, in pairs (σ, −σ), and the best trained model for each."""

    def __init__(self, n: int, pairs: int, rng: np.random.Generator) -> None:
        half = random_signs(rng, pairs, n)
        self.signs = np.vstack([half, -half])
        self.values = np.full(2 * pairs, -np.inf)
        self.masks = self.signs < 0
        self._pool: list[Array] = []

    def offer(self, masks: Array, losses: Array) -> Array:
        """Take models with their losses on S₊. Returns every model's value for every σ."""
        n = masks.shape[1]
        scores = np.vstack(
            [losses[start : start + 256] @ self.signs.T / n for start in range(0, len(masks), 256)]
        )
        best = scores.max(axis=0)
        better = best > self.values
        self.values[better] = best[better]
        self.masks[better] = masks[scores.argmax(axis=0)[better]]
        if n <= _POOL_LIMIT:
            self._pool.append(losses)
        return scores

    def lower_bound(self, loss_range: float | None, delta: float, seed: int) -> Interval:
        """No witness exceeds the true maximum, so a bound on the mean of maxima carries over."""
        pairs, n = len(self.signs) // 2, self.signs.shape[1]
        values = pair_means(self.values)
        method = f"the best trained model for each of {pairs:,} pairs of sign vectors"
        if loss_range is None:
            return unproven(values.mean(), method, standard_error(values))
        share = delta / 2 if self._pool else delta
        margin = sampling_margin(np.full(n, loss_range), pairs, share)
        found = Interval(
            lower=max(float(values.mean()) - margin, 0.0),
            upper=loss_range / 2,
            estimate=float(values.mean()),
            standard_error=standard_error(values),
            delta=delta,
            method=method,
            status="lower_bound",
        )
        if self._pool:
            pooled = rademacher(np.vstack(self._pool), delta=share, random_state=seed)
            if pooled.lower > found.lower:
                found = dataclasses.replace(
                    found, lower=pooled.lower, method=f"the models trained, on {pooled.method}"
                )
                if pooled.estimate > found.estimate:
                    found = dataclasses.replace(
                        found, estimate=pooled.estimate, standard_error=pooled.standard_error
                    )
        return found


def pair_means(values: Array) -> Array:
    return np.asarray(values.reshape(2, -1).mean(axis=0))
