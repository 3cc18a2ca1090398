"""Logistic regression with many classes, on one training set, which then stays in the cache."""

import numpy as np

from genbound._families.linear.kernels import quick_exp
from genbound._families.linear.lbfgs import RUNNING, Descent, advance, steps_taken
from genbound._jit import compiled, prefer_wide_vectors, vectorised
from genbound._types import Array

_BLOCK_CELLS = 2**13
_ROWS = 64  # a block has a multiple of these


def minimiser(
    features: Array, labels: Array, classes: int, C: float, descent: Descent
) -> tuple[Array, float]:
    """The weights (classes, features) at which L-BFGS stops, and `steps_taken`.

    `features` is (features, rows). The last is that of the intercept, which has no penalty.
    """
    width, n = features.shape
    size = _ROWS * int(np.clip(_BLOCK_CELLS // (width + classes) // _ROWS, 2, -(-n // _ROWS) + 1))
    padded = np.zeros((width, -(-n // size) * size))
    padded[:, :n] = features
    wanted = (labels == np.arange(classes)[:, None]) @ features.T
    blocks = np.ascontiguousarray(padded.reshape(width, -1, size).transpose(1, 0, 2))
    points, states, vectors, status = descent.lanes(1, classes * width)
    _descend(blocks, n, wanted, 1 / C, points, states, vectors, status, *descent[:2])
    return points.reshape(classes, width), steps_taken(states, status)[0]


@compiled
def _descend(
    blocks: Array,
    n: int,
    wanted: Array,
    penalty: float,
    points: Array,
    states: Array,
    vectors: Array,
    status: Array,
    tolerance: float,
    most_steps: int,
) -> None:
    """`wanted` has each class's sum of rows. The padding has scores of 0, and no slope."""
    (classes, width), size = wanted.shape, blocks.shape[2]
    lanes, values, gradients = np.zeros(1, np.int64), np.zeros(1), np.zeros((1, wanted.size))
    weights, slopes = points.reshape(classes, width), gradients.reshape(classes, width)
    scores, part, spare = np.empty((classes, size)), np.empty((classes, width)), np.empty((2, size))
    while status[0] == RUNNING:
        value = (n - len(blocks) * size) * np.log(classes)
        for label in range(classes):
            for feature in range(width):
                weight = weights[label, feature]
                pull = penalty * weight * (feature < width - 1)
                value += weight * (pull / 2 - wanted[label, feature])
                slopes[label, feature] = (pull - wanted[label, feature]) / n
        for place in range(len(blocks)):
            np.dot(weights, blocks[place], scores)
            value += _to_shares(scores, spare[0], spare[1])
            np.dot(scores, blocks[place].T, part)
            for label in range(classes):
                for feature in range(width):
                    slopes[label, feature] += part[label, feature] / n
        values[0] = value / n
        advance(lanes, values, gradients, points, states, vectors, status, tolerance, most_steps)


@vectorised
def _to_shares(scores: Array, top: Array, total: Array) -> float:
    """Overwrite the scores with their softmax, and give the sum of the rows' log-sum-exp."""
    prefer_wide_vectors()
    classes, size = scores.shape
    for row in range(size):
        top[row], total[row] = -np.inf, 0.0
    for label in range(classes):
        own = scores[label]
        for row in range(size):
            top[row] = own[row] if own[row] > top[row] else top[row]
    for label in range(classes):
        own = scores[label]
        for row in range(size):
            own[row] = quick_exp(own[row] - top[row])
            total[row] += own[row]
    found = 0.0
    for row in range(size):
        found += top[row]
        top[row] = 1 / total[row]
    for label in range(classes):
        own = scores[label]
        for row in range(size):
            own[row] *= top[row]
    for first in range(0, size, _ROWS):  # one logarithm serves many rows
        product, sums = 1.0, total[first : first + _ROWS]
        for row in range(_ROWS):
            product *= sums[row]
        found += np.log(product)
    return found
