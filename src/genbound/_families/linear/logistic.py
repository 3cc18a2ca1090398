"""Logistic regression with any number of classes, on bare rows or behind known preparation."""

import dataclasses
import math
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import expit, softmax

from genbound._arrays import aligned_zeros, as_bytes
from genbound._checks import require
from genbound._families.linear.design import Design
from genbound._families.outcomes import leaders, of_probabilities, require_one_target
from genbound._families.preparation.blocks import has_no_holes
from genbound._families.preparation.prepared import Preparation
from genbound._families.protocols import Batch, Batcher
from genbound._retraining.learners import flat_steps
from genbound._types import Array, Rows

if TYPE_CHECKING:
    from genbound._families.linear.lbfgs import Descent

_CLOSE_CALL = 1e-7
# L-BFGS can magnify rounding tenfold in five steps. A longer run is repeated from a nudged start.
_STEADY_STEPS, _MOST_STEPS, _NUDGE, _LEEWAY, _OFF_THE_LINE = 50, 200, 1e-13, 10, 1e-4
_BLOCK_CELLS, _VECTOR = 2**14, 8
_BATCH_CELLS = 2**22
_BATCH_MILLISECONDS = 200


def require_plain_l2(logistic: Any) -> None:
    is_l2 = getattr(logistic, "penalty", "l2") in ("l2", "deprecated") and not logistic.l1_ratio
    finite = isinstance(logistic.C, Real) and 0 < float(logistic.C) < math.inf
    require(is_l2 and finite, "its fast path needs an L2 penalty")
    require(logistic.class_weight is None, "its fast path does not reproduce class_weight")


class LogisticBatcher(Batcher):
    name = "logistic regression"
    takes_pipelines, checks = True, 2

    def __init__(self, estimator: Any, X: Rows, y: Rows, loss: Any) -> None:
        super().__init__(estimator, X, y, loss)
        *earlier, model = flat_steps(estimator)
        require_plain_l2(model)
        require(model.solver == "lbfgs", "its fast path follows the lbfgs solver")
        classes = require_one_target(model, loss)
        self._model, self._outputs = model, 1 if classes == 2 else classes
        self._preparation = prepared = Preparation(earlier, X, exact=False)
        require(prepared.dtype.kind != "f" or prepared.dtype.itemsize == 8, "it is in float32")
        if classes == 2:
            self._design = Design(prepared)
            cells = 2 * self.n + self._design.size * prepared.width
            self.batch_size = int(
                np.clip(_BATCH_CELLS // cells, 1, min(128, 16 * prepared.batch_size))
            )
            self.batch_size -= self.batch_size % 32 * (self.batch_size > 32)
            self.cost = 0.2 + self.n * (prepared.raw_width + 10) / 6000
        else:
            require(all(map(has_no_holes, prepared.layout)), "some cells stay missing")
            self.cost = 0.5 + self.n * classes * (prepared.width + 10) / 30_000
            self.batch_size = int(
                np.clip(_BATCH_MILLISECONDS // self.cost, 2, prepared.batch_size + 1)
            )
        self._has_parameters = not earlier and classes == 2
        # Earlier releases stored the exact minimiser's losses, and then those of unsteady runs.
        self.revision = 1 + self._has_parameters

    def solve(self, sets: Array) -> tuple[Array, Array]:
        """The scores (sets, outputs, 2n), which are near a real fit's, and where there are none."""
        scores, doubtful, _ = self._descend(sets, int(self._model.max_iter), math.inf)
        return scores, doubtful

    def fit_sets(self, sets: Array) -> Batch:
        most_steps = min(int(self._model.max_iter), _MOST_STEPS)
        scores, doubtful, points = self._descend(sets, most_steps, _STEADY_STEPS)

        def probabilities() -> Array:
            if self._outputs == 1:
                return np.asarray(expit(np.concatenate([-scores, scores], axis=1)))
            return np.asarray(softmax(scores, axis=1))

        if self.loss.name == "zero_one":
            winners, is_close = leaders(scores, _CLOSE_CALL)
            scored = self.loss.of_classes(winners)
            batch = Batch(*scored, doubtful=doubtful | is_close, probabilities=probabilities)
        else:
            batch = of_probabilities(self.loss, probabilities(), doubtful)
        return dataclasses.replace(batch, parameters=points if self._has_parameters else None)

    def _has_drifted(self, scores: Array, drift: Array) -> Array:
        """Whether a real fit could differ, given how far a nudged run ended from this one.

        Rounding grows along one direction above all, so a real fit lies on about the same line.
        """
        sizes = np.sqrt(np.square(drift).mean(axis=(1, 2)))
        if self.loss.name != "zero_one":
            return np.asarray(sizes > _CLOSE_CALL)
        lower, upper = (leaders(scores + side * _LEEWAY * drift)[0] for side in (-1, 1))
        return np.asarray((lower != upper).any(axis=1) | (sizes > _OFF_THE_LINE))

    def _descend(
        self, sets: Array, most_steps: int, steady: float
    ) -> tuple[Array, Array, Array | None]:
        """The scores, the sets in doubt, and two classes' parameters.

        A descent of more than `steady` steps is repeated from a nudged start.
        """
        from genbound._families.linear.lbfgs import Descent

        descent = Descent(float(self._model.tol), most_steps)
        if self._outputs > 1:
            return *self._descend_each(sets, descent, steady), None
        scores, steps, points = self._descend_together(sets, descent)
        doubtful = np.isnan(steps)
        if (is_long := steps > steady).any():
            again = self._descend_together(sets[is_long], descent._replace(nudge=_NUDGE))[0]
            doubtful[is_long] = self._has_drifted(scores[is_long], again - scores[is_long])
        return scores, doubtful, points

    def _descend_together(self, sets: Array, descent: "Descent") -> tuple[Array, Array, Array]:
        """The scores, the steps taken (NaN if it failed), and the parameters."""
        from genbound._families.linear.lbfgs import minimise

        prepared, model = self._preparation.of(sets), self._model
        maps = self._design.maps(prepared)
        maps[:, -1, -1] = bool(model.fit_intercept)
        objective = _Objective(self._design, self.loss.codes, sets, maps, model.C)
        points, steps = minimise(objective, len(sets), maps.shape[2], descent)
        steps[prepared.doubtful] = np.nan
        points[np.isnan(steps)] = 0
        return self._design.scores(maps @ points[..., None]), steps, points

    def _descend_each(self, sets: Array, descent: "Descent", steady: float) -> tuple[Array, Array]:
        """A class that a set lacks has a score of −∞."""
        from genbound._families.linear.many_classes import Minimiser

        prepared, C = self._preparation.of(sets), float(self._model.C)
        scores, doubtful = (
            np.zeros((len(sets), self._outputs, 2 * self.n)),
            np.ones(len(sets), bool),
        )
        ones = np.full((1, 2 * self.n), float(self._model.fit_intercept))
        for place, rows in enumerate(map(np.flatnonzero, sets)):
            is_seen = np.bincount(codes := self.loss.codes[rows], minlength=self._outputs) > 0
            if is_seen.sum() <= 2 or prepared.doubtful[place]:  # two get a model with one score
                continue
            features = np.concatenate([prepared.matrix(place).T, ones])
            minimise = Minimiser(features.take(rows, axis=1), (is_seen.cumsum() - 1)[codes], C)
            weights, steps = minimise(descent)
            if np.isnan(steps):
                continue
            scores[place, is_seen] = own = weights @ features
            scores[place, ~is_seen], doubtful[place] = -np.inf, False
            if steps > steady:
                again, steps = minimise(descent._replace(nudge=_NUDGE))
                doubtful[place] = (
                    np.isnan(steps)
                    or self._has_drifted(own[None], ((again - weights) @ features)[None])[0]
                )
        return scores, doubtful


class _Objective:
    """The mean penalised loss and its gradient, for the training sets that are still running."""

    def __init__(self, design: Design, labels: Array, sets: Array, maps: Array, C: float) -> None:
        self._design, self._labels, self._sizes = design, labels.reshape(2, -1), sets.sum(axis=1)
        self._all_used, self._all_maps = as_bytes(sets.T).reshape(2, -1, len(sets)), maps
        self._penalty = 1 / float(C)
        self._keep(np.arange(len(sets)))

    def _keep(self, lanes: Array) -> None:
        """Some lanes are repeated, to fill the last vector."""
        self._maps = self._all_maps[lanes]
        self._used = self._all_used.take(np.resize(lanes, len(lanes) + -len(lanes) % _VECTOR), 2)

    def __call__(self, points: Array, lanes: Array) -> tuple[Array, Array]:
        if len(lanes) < len(self._maps):
            self._keep(lanes)
        count, width = len(lanes), self._used.shape[2]
        shared, slopes = aligned_zeros(2, self._design.size, width)
        shared[:, :count] = (self._maps @ points[..., None])[..., 0].T
        losses, size = np.zeros(width), max(_BLOCK_CELLS // width, 64)
        for start in range(0, self._labels.shape[1], size):
            self._add_pairs(slice(start, start + size), shared, losses, slopes)
        losses = losses[:count]
        gradients = (np.ascontiguousarray(slopes.T[:count])[:, None] @ self._maps)[:, 0]
        gradients[:, :-1] += self._penalty * points[:, :-1]
        losses += self._penalty / 2 * np.square(points[:, :-1]).sum(axis=1)
        sizes = self._sizes[lanes]
        return losses / sizes, gradients / sizes[:, None]

    def _add_pairs(self, pairs: slice, weights: Array, losses: Array, slopes: Array) -> None:
        """Add these pairs' losses, and their slopes in the weights of the basis."""
        from genbound._families.linear.kernels import logistic_loss, sparse_product

        n, sparse = self._labels.shape[1], self._design.sparse
        basis = self._design.basis.reshape(2, n, -1)[:, pairs]
        labels, used = self._labels[:, pairs].copy(), self._used[:, pairs].copy()
        if sparse is None:
            scores = basis @ weights
        else:
            scores = aligned_zeros(*labels.shape, weights.shape[1])
            halves = [(sparse[0][first + pairs.start :], *sparse[1:]) for first in (0, n)]
            for rows, own in zip(halves, scores, strict=True):
                sparse_product(*rows, weights, own, False)
        logistic_loss(scores, labels, used, losses)
        for half, own in enumerate(scores):
            if sparse is None:
                slopes += basis[half].T @ own
            else:
                sparse_product(*halves[half], slopes, own, True)
