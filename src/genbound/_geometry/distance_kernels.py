"""Distances computed from differences, which lose nothing to cancellation."""

import numpy as np

from genbound._jit import compiled, vectorised
from genbound._types import Array

EUCLIDEAN, MANHATTAN, CHEBYSHEV = range(3)  # places in space.METRICS; the fourth is Hamming
_TILE = 256


@compiled
def fill_distances(points: Array, columns: Array, metric: int, out: Array) -> None:
    """Accumulate into zeroed `out`. `columns` is transposed; Euclidean results are squared."""
    for start in range(0, columns.shape[1], _TILE):
        for i in range(len(points)):
            total = out[i, start : start + _TILE]
            for k in range(len(columns)):
                x, others = points[i, k], columns[k, start : start + _TILE]
                if metric == EUCLIDEAN:
                    for j in range(len(total)):
                        total[j] += (x - others[j]) * (x - others[j])
                elif metric == MANHATTAN:
                    for j in range(len(total)):
                        total[j] += abs(x - others[j])
                elif metric == CHEBYSHEV:
                    for j in range(len(total)):
                        total[j] = max(total[j], abs(x - others[j]))
                else:
                    for j in range(len(total)):
                        total[j] += x != others[j]


@vectorised
def finish_products(points: Array, rows: Array, norms: Array, edge: float, out: Array) -> None:
    """Turn inner products into Euclidean distances, in place.

    A distance is computed again from differences where it is small beside the norms, or where
    rounding could move it across `edge`.
    """
    for i in range(len(rows)):
        for j in range(len(points)):
            size = norms[rows[i]] + norms[j]
            square = size - 2 * out[i, j]
            if square < 1e-3 * size or abs(square - edge * edge) < 1e-10 * size:
                square = 0.0
                for k in range(points.shape[1]):
                    square += (points[rows[i], k] - points[j, k]) ** 2
            out[i, j] = np.sqrt(square)
