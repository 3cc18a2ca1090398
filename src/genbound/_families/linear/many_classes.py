"""Logistic regression with many classes, on one training set, which then stays in the cache."""

import numpy as np

from genbound._arrays import aligned_zeros
from genbound._families.linear.kernels import quick_exp
from genbound._families.linear.lbfgs import RUNNING, Descent, advance, steps_taken
from genbound._jit import compiled, prefer_wide_vectors, vectorised
from genbound._types import Array

_NARROW = 64  # features, up to which plain loops beat BLAS
_ROWS, _MOST_ROWS = 64, 256  # a block has a multiple of the first


class Minimiser:
    """For one training set. `features` is (features, rows), and ends with the intercept's."""

    def __init__(self, features: Array, labels: Array, C: float) -> None:
        (self._used, n), classes = features.shape, int(labels.max()) + 1
        count, width = -(-n // _MOST_ROWS), -(-self._used // 4) * 4
        size = -(-n // (count * _ROWS)) * _ROWS
        padded = np.zeros((width, count * size))
        padded[-self._used :, :n] = features
        wanted = (labels == np.arange(classes)[:, None]) @ padded[:, :n].T
        blocks = aligned_zeros(count, width, size)
        blocks[:] = padded.reshape(width, count, size).transpose(1, 0, 2)
        self._problem = blocks, n, wanted, 1 / C, aligned_zeros(classes + 1 + classes % 2, size)

    def __call__(self, descent: Descent) -> tuple[Array, float]:
        """The weights (classes, features) at which L-BFGS stops, and `steps_taken`."""
        wanted = self._problem[2]
        points, states, vectors, status = descent.lanes(1, wanted.size)
        weights = points.reshape(wanted.shape)
        weights[:, : -self._used] = 0
        _descend(*self._problem, points, states, vectors, status, *descent[:2])
        return weights[:, -self._used :], steps_taken(states, status)[0]


@compiled
def _descend(
    blocks: Array,
    n: int,
    wanted: Array,
    penalty: float,
    memory: Array,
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
    scores, spare, part = memory[:classes], memory[-1], np.empty((classes + classes % 2, width))
    while status[0] == RUNNING:
        value = (n - len(blocks) * size) * np.log(classes)
        for label in range(classes):
            for feature in range(width):
                weight = weights[label, feature]
                pull = penalty * weight * (feature < width - 1)
                value += weight * (pull / 2 - wanted[label, feature])
                slopes[label, feature] = (pull - wanted[label, feature]) / n
        for place in range(len(blocks)):
            if width <= _NARROW:
                _scores(weights, blocks[place], memory)
                value += _to_shares(scores, spare)
                _slopes(memory, blocks[place], part)
            else:
                np.dot(weights, blocks[place], scores)
                value += _to_shares(scores, spare)
                np.dot(scores, blocks[place].T, part[:classes])
            for label in range(classes):
                for feature in range(width):
                    slopes[label, feature] += part[label, feature] * (1 / n)
        values[0] = value / n
        advance(lanes, values, gradients, points, states, vectors, status, tolerance, most_steps)


@vectorised
def _scores(weights: Array, block: Array, scores: Array) -> None:
    """Two classes and four features at a time, which spares loads. An odd class is done twice."""
    prefer_wide_vectors()
    for label in range(0, len(weights), 2):
        one, two = scores[label], scores[label + 1]
        u, v = weights[label], weights[min(label + 1, len(weights) - 1)]
        for k in range(0, len(block), 4):
            a, b, c, d = block[k], block[k + 1], block[k + 2], block[k + 3]
            ua, ub, uc, ud = u[k], u[k + 1], u[k + 2], u[k + 3]
            va, vb, vc, vd = v[k], v[k + 1], v[k + 2], v[k + 3]
            for row in range(len(one)):
                xa, xb, xc, xd = a[row], b[row], c[row], d[row]
                one[row] = (one[row] if k else 0.0) + ua * xa + ub * xb + uc * xc + ud * xd
                two[row] = (two[row] if k else 0.0) + va * xa + vb * xb + vc * xc + vd * xd


@vectorised
def _slopes(shares: Array, block: Array, slopes: Array) -> None:
    prefer_wide_vectors()
    for label in range(0, len(slopes), 2):
        one, two, u, v = shares[label], shares[label + 1], slopes[label], slopes[label + 1]
        for k in range(0, len(block), 4):
            a, b, c, d = block[k], block[k + 1], block[k + 2], block[k + 3]
            ua = ub = uc = ud = va = vb = vc = vd = 0.0
            for row in range(len(one)):
                xa, xb, xc, xd, p, q = a[row], b[row], c[row], d[row], one[row], two[row]
                ua, ub, uc, ud = ua + p * xa, ub + p * xb, uc + p * xc, ud + p * xd
                va, vb, vc, vd = va + q * xa, vb + q * xb, vc + q * xc, vd + q * xd
            u[k], u[k + 1], u[k + 2], u[k + 3] = ua, ub, uc, ud
            v[k], v[k + 1], v[k + 2], v[k + 3] = va, vb, vc, vd


@vectorised
def _to_shares(scores: Array, spare: Array) -> float:
    """Overwrite the scores with their softmax, and give the sum of the rows' log-sum-exp."""
    prefer_wide_vectors()
    classes, size = scores.shape
    found = 0.0
    for row in range(size):
        spare[row] = scores[0, row]
    for label in range(1, classes):
        own = scores[label]
        for row in range(size):
            spare[row] = own[row] if own[row] > spare[row] else spare[row]
    for label in range(classes):
        own = scores[label]
        for row in range(size):
            own[row] = quick_exp(own[row] - spare[row])
    for row in range(size):
        found += spare[row]
        spare[row] = scores[0, row]
    for label in range(1, classes):
        own = scores[label]
        for row in range(size):
            spare[row] += own[row]
    for first in range(0, size, _ROWS):  # one logarithm serves many rows
        product, sums = 1.0, spare[first : first + _ROWS]
        for row in range(_ROWS):
            product *= sums[row]
            sums[row] = 1 / sums[row]
        found += np.log(product)
    for label in range(classes):
        own = scores[label]
        for row in range(size):
            own[row] *= spare[row]
    return found
