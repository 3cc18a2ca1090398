"""What the search can take from the features themselves, if they are a table of numbers."""

import numpy as np
import scipy.linalg

from genbound._data.rows import LARGE_CELLS, Reordered, count_cells
from genbound._families.requirements import dense_features
from genbound._retraining.fits import Problem
from genbound._types import Array

_MOST_MOMENTS = 256


def labelled_table(problem: Problem) -> Array | None:
    """A classifier's features, moved so that a constant column is 0. None for groups."""
    X = problem.sample.X
    is_large = isinstance(X, Reordered) or count_cells(X) > LARGE_CELLS
    if problem.scorer.classes is None or problem.sample.groups is not None or is_large:
        return None
    try:
        table = dense_features(X)
    except NotImplementedError:
        return None
    return table - table[0] if table.size and np.abs(table).max() < 1e100 else None


def standardised(table: Array) -> Array:
    return np.asarray((table - table.mean(axis=0)) / np.maximum(table.std(axis=0), 1e-100))


def moment_directions(problem: Problem) -> Array:
    """Orthonormal columns that span how flips move each class's size, sums and sums of squares."""
    table, n = labelled_table(problem), problem.sample.pairs
    if table is not None:
        classes, table = len(problem.scorer.classes), standardised(table)
        for powers in (1, 2), (1,):
            if classes * (1 + len(powers) * table.shape[1]) <= min(n // 2, _MOST_MOMENTS):
                terms = np.column_stack([np.ones(2 * n), *(table**power for power in powers)])
                terms = np.hstack(
                    [terms * (problem.scorer.codes == c)[:, None] for c in range(classes)]
                )
                return np.asarray(scipy.linalg.orth(terms[n:] - terms[:n]), np.float32)
    return np.zeros((n, 0), np.float32)
