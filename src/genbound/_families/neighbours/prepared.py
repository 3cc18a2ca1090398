"""k nearest neighbours behind any known preparation, which changes distances from mask to mask.

Rows are sorted once, by a distance that bounds every mask's from below; see docs/proofs.md.
"""

import dataclasses
import math
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from genbound._checks import require
from genbound._families.neighbours.lists import nearest_rows
from genbound._families.neighbours.ties import real_answers
from genbound._families.outcomes import of_numbers, of_probabilities, require_one_target
from genbound._families.preparation.blocks import Levels, Numbers, counts_of, has_no_holes
from genbound._families.preparation.prepared import Preparation, Prepared
from genbound._families.protocols import Batch, Batcher
from genbound._retraining.learners import flat_steps
from genbound._types import Array, Rows

_TIE = 1e-13  # of the squared norms, within which brute force may order distances either way
_TIED_ROOM = 8
_BATCH_CELLS = 2**21


def plain_k(model: Any, n: int) -> int:
    """k, if the neighbours are Euclidean and count equally."""
    metric, k = model.metric, model.n_neighbors
    euclidean = metric in ("euclidean", "l2") or (metric == "minkowski" and model.p == 2)
    require(euclidean and not model.metric_params, "its fast path needs Euclidean distances")
    require(model.weights in ("uniform", None), "its fast path needs uniform weights")
    require(isinstance(k, Integral) and 0 < int(k) <= min(n, 255), "n_neighbors is out of range")
    return int(k)


def cost_of(n: int, raw_width: int, width: int) -> float:
    """Of one fit. With many columns the sorted lists rule out few rows."""
    return 0.3 + n / 300 * max(n / 10_000, 1) + (n * n * width / 1.2e6 if raw_width > 16 else 0)


class PreparedNeighbours(Batcher):
    name = "nearest neighbours"
    takes_pipelines, checks = True, 2

    def __init__(self, estimator: Any, X: Rows, y: Rows, loss: Any) -> None:
        super().__init__(estimator, X, y, loss)
        *earlier, self._model = flat_steps(estimator)
        self._k, self._slots = plain_k(self._model, self.n), require_one_target(self._model, loss)
        self._preparation = prepared = Preparation(earlier, X)
        require(all(map(has_no_holes, prepared.layout)), "some cells stay missing")
        require(prepared.dtype.kind != "f" or prepared.dtype.itemsize == 8, "it is in float32")
        # Masks that take every row of S₋ or of S₊ average to about what all masks do.
        both = prepared.of(np.repeat([[False], [True]], self.n, axis=1))
        self._units, self._fills, reference = [], [], [np.zeros((1, 2 * self.n))]
        for block in both.blocks:
            if isinstance(block, Numbers):
                raw, slopes = block.cells.values, np.nan_to_num(block.slopes(2), nan=1, posinf=1)
                self._units.append(unit := np.abs(slopes).min(axis=0))
                fill = np.nanmedian(raw, axis=1) if block.fill is None else _raw_fill(block).mean(0)
                self._fills.append(fill := np.nan_to_num(fill))
                reference.append(np.nan_to_num(raw - fill[:, None]) * unit[:, None])
            elif block.is_plain:
                reference.append(block.levels == np.arange(block.table.shape[2])[:, None])
        raw = np.vstack(reference[1:] or reference)
        self._extent = max(float(np.abs(raw).max()), 1e-100)
        require(self._extent < 1e150, "the features are too large")
        # Single precision is twice as fast, and the floors allow for its rounding.
        self._points = np.ascontiguousarray(raw.T / self._extent, np.float32)
        cells = 2 * self.n * (self._slots + prepared.width // 8)
        self.batch_size = int(np.clip(_BATCH_CELLS // cells, 1, prepared.batch_size))
        self.cost = cost_of(self.n, prepared.raw_width, prepared.width)

    @cached_property
    def _sorted(self) -> tuple[Array, Array]:
        """Each row's nearest rows, and floors under their distances."""
        points, features = self._points, self._points.shape[1]
        width = 3 * self._k + int(6 * math.sqrt(self._k)) + (60 if features > 10 else 20)
        lists, squares = nearest_rows(points, np.arange(2 * self.n), width)
        norms = np.einsum("ij,ij->i", points, points, dtype=float)[:, None]
        error = (features + 4) * 2.0**-22 * (4 * norms + 2 * squares) + 1e-36
        return lists, self._extent * np.sqrt(np.maximum(squares - error, 0))

    def _distortion(self, prepared: Prepared, sets: Array) -> tuple[Array, Array]:
        """Each mask's least stretch of the sorted distances, and how far its rows have drifted."""
        stretch, squares = np.full(len(sets), np.inf), np.zeros((len(sets), 2 * self.n))
        numbers = [block for block in prepared.blocks if isinstance(block, Numbers)]
        for block, unit, fill in zip(numbers, self._units, self._fills, strict=True):
            stretch = np.minimum(stretch, (np.abs(block.slopes(len(sets))) / unit).min(axis=1))
            if block.fill is not None:
                holed = block.cells.has_missing
                shifts = ((_raw_fill(block) - fill) * unit)[:, holed]
                squares += shifts**2 @ block.cells.missing[holed]
        for levels in (b for b in prepared.blocks if isinstance(b, Levels) and b.is_plain):
            stretch = np.minimum(stretch, 1)
            is_unseen = counts_of(levels.levels, levels.table.shape[2], sets) == 0
            if is_unseen.any():
                squares += is_unseen.take(levels.levels, axis=1)
        return np.where(np.isinf(stretch), 0, stretch * (1 - 1e-9)), np.sqrt(squares)

    def fit_sets(self, sets: Array) -> Batch:
        sums, doubtful, loose = self._votes(sets, self.loss.name == "zero_one")
        if self.loss.classes is None:
            return of_numbers(self.loss, sums[:, 0], doubtful)

        def shares() -> Array:
            if loose.any():
                sums[loose] = self._votes(sets[loose], False)[0]
            return sums

        batch = of_probabilities(self.loss, sums, doubtful)
        return dataclasses.replace(batch, probabilities=shares)

    def _votes(self, sets: Array, by_lead: bool) -> tuple[Array, Array, Array]:
        """The mean votes, the masks in doubt, and those in which only the winners are sure."""
        from genbound._families.neighbours.kernels import nearest_under_mask, tally_votes

        n, k, loss = self.n, self._k, self.loss
        prepared, sums = self._preparation.of(sets), np.zeros((len(sets), self._slots, 2 * n))
        loose = np.zeros(len(sets), bool)
        prepared.doubtful[:] |= sets.sum(axis=1) < k
        for levels in (block for block in prepared.blocks if isinstance(block, Levels)):
            prepared.doubtful[:] |= np.isnan(levels.table).any(axis=(1, 2))
        stretches, drifts = self._distortion(prepared, sets)
        found = np.empty((2 * n, k + _TIED_ROOM), np.int32), np.empty(2 * n, np.int32)
        is_number = loss.classes is None
        slots = np.zeros(2 * n, np.intp) if is_number else loss.codes
        amounts = np.ascontiguousarray(loss.targets[:, 0]) if is_number else np.ones(2 * n)
        targets, method = (amounts, "predict") if is_number else (slots, "predict_proba")
        for place in np.flatnonzero(~prepared.doubtful).tolist():
            used, out = np.ascontiguousarray(sets[place]), sums[place]
            features = np.ascontiguousarray(matrix := prepared.matrix(place))
            drift = drifts[place] + drifts[place].max(where=used, initial=0)
            slack = _TIE * np.einsum("ij,ij->i", features, features) + 1e-300
            bounds = *self._sorted, stretches[place], drift, slack
            rows = np.arange(2 * n)
            if nearest_under_mask(features, used, *bounds, *found, k, n // 4 + 2**20 // n):
                in_doubt, loose[place] = tally_votes(*found, k, slots, amounts, by_lead, out)
                rows = rows[in_doubt]
                out /= k
            if len(rows):
                X = self._preparation.as_passed(matrix)
                answers = real_answers(self._model, X, targets, used, rows, method)
                out[:, rows] = 0
                out[np.ix_(np.unique(slots[used]), rows)] = answers.T
        return sums, prepared.doubtful, loose


def _raw_fill(block: Numbers) -> Array:
    """The raw values that missing cells stand for."""
    assert block.fill is not None
    origin = block.of(np.zeros((block.width, 1)))[..., 0]
    return np.asarray((block.fill - origin) / block.slopes(len(block.fill)))
