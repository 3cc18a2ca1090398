"""Loops for linear models, with the masks as vector lanes."""

import math

import numpy as np

from genbound._jit import compiled, fused, prefer_wide_vectors, vectorised
from genbound._types import Array

_LANES = 32
_LOG2_E, _LN2_HIGH, _LN2_LOW = 1 / math.log(2), 2977044471 / 2**32, 1.9082149292705877e-10
_ROUNDER = 1.5 * 2**52 + 1023  # added to x, it leaves the exponent of 2^round(x) in the low bits
_TAYLOR = tuple(1 / math.factorial(power) for power in range(12, -1, -1))


@vectorised
def solve_packed(matrices: Array, right: Array, pivots: Array) -> None:
    """Overwrite `right` (p, lanes) with the solutions, and `pivots` with Cholesky's pivots.

    Row i(i + 1)/2 + j of `matrices` holds entry (i, j) of every lane's matrix, for j ≤ i.
    """
    p, count = right.shape
    factor = np.zeros((p * (p + 1) // 2, _LANES))
    x = np.zeros((p, _LANES))
    total = np.zeros(_LANES)
    for first in range(0, count, _LANES):
        lanes = min(_LANES, count - first)
        for i in range(p):
            row = i * (i + 1) // 2
            for j in range(i + 1):
                other = j * (j + 1) // 2
                for lane in range(lanes):
                    total[lane] = matrices[row + j, first + lane]
                for k in range(j):
                    for lane in range(lanes):
                        total[lane] -= factor[row + k, lane] * factor[other + k, lane]
                for lane in range(lanes if j < i else 0):
                    factor[row + j, lane] = total[lane] * factor[other + j, lane]
            for lane in range(lanes):
                pivots[i, first + lane] = total[lane]
                factor[row + i, lane] = 1 / np.sqrt(total[lane])  # kept inverted
                total[lane] = right[i, first + lane]
            for k in range(i):
                for lane in range(lanes):
                    total[lane] -= factor[row + k, lane] * x[k, lane]
            for lane in range(lanes):
                x[i, lane] = total[lane] * factor[row + i, lane]
        for i in range(p - 1, -1, -1):
            row = i * (i + 1) // 2
            for lane in range(lanes):
                total[lane] = x[i, lane] * factor[row + i, lane]
                right[i, first + lane] = total[lane]
            for k in range(i):
                for lane in range(lanes):
                    x[k, lane] -= factor[row + k, lane] * total[lane]


@fused
def quick_exp(z: float) -> float:
    """eᶻ to the last bits for |z| ≤ 40, in arithmetic alone, so that loops over it vectorise."""
    z = z if z > -40 else -40.0
    z = z if z < 40 else 40.0
    rounded = np.float64(z * _LOG2_E + _ROUNDER)
    halvings = rounded - _ROUNDER
    rest, e = z - halvings * _LN2_HIGH - halvings * _LN2_LOW, _TAYLOR[0]
    for power in range(1, len(_TAYLOR)):
        e = e * rest + _TAYLOR[power]
    return float(e * np.int64(rounded.view(np.int64) << 52).view(np.float64))


@vectorised
def descend_lanes(
    rows: Array,
    targets: Array,
    order: Array,
    plus: Array,
    shift: Array,
    stretch: Array,
    loss: int,
    knee: float,
    keep: float,
    step_size: float,
    radius: float,
    theta: Array,
) -> None:
    """Projected SGD with one row per step, for each lane of `plus` (n, lanes) and `theta`.

    A lane's target is (y − shift)·stretch. The number of columns is a multiple of 4, so that one
    pass can update four coordinates and add them to the next step's score.
    """
    n, lanes = plus.shape
    scores, squares = np.zeros(lanes), np.zeros(lanes)
    shrink, push = np.zeros(lanes), np.zeros(lanes)
    for step in range(len(order)):
        i, following = order[step], order[min(step + 1, len(order) - 1)]
        a, b, c, d = rows[i], rows[n + i], rows[following], rows[n + following]
        square_a = square_b = 0.0
        for k in range(len(a)):
            square_a += a[k] * a[k]
            square_b += b[k] * b[k]
        now, soon, target_a, target_b = plus[i], plus[following], targets[i], targets[n + i]
        for lane in range(lanes):
            target = ((target_b if now[lane] > 0 else target_a) - shift[lane]) * stretch[lane]
            target, score = min(max(target, -1.0), 1.0), scores[lane]
            if loss == 0:
                slope = -target / (1 + quick_exp(target * score))
            elif loss == 1:
                slope = -target * min(max(1 - target * score, 0.0), 1.0)
            else:
                slope = min(max(score - target, -knee), knee)
            push[lane] = -step_size * slope
        for lane in range(lanes):
            weight, row_square = push[lane], square_b if now[lane] > 0 else square_a
            square = (
                keep * (keep * squares[lane] + 2 * weight * scores[lane]) + weight**2 * row_square
            )
            factor = radius / np.sqrt(max(square, radius * radius))
            shrink[lane], push[lane] = keep * factor, weight * factor
            squares[lane], scores[lane] = square * factor * factor, 0.0
        for k in range(0, len(a), 4):
            t0, t1, t2, t3 = theta[k], theta[k + 1], theta[k + 2], theta[k + 3]
            a0, a1, a2, a3 = a[k], a[k + 1], a[k + 2], a[k + 3]
            b0, b1, b2, b3 = b[k], b[k + 1], b[k + 2], b[k + 3]
            c0, c1, c2, c3 = c[k], c[k + 1], c[k + 2], c[k + 3]
            d0, d1, d2, d3 = d[k], d[k + 1], d[k + 2], d[k + 3]
            for lane in range(lanes):
                s, w, p, q = shrink[lane], push[lane], now[lane] > 0, soon[lane] > 0
                u0 = s * t0[lane] + w * (b0 if p else a0)
                u1 = s * t1[lane] + w * (b1 if p else a1)
                u2 = s * t2[lane] + w * (b2 if p else a2)
                u3 = s * t3[lane] + w * (b3 if p else a3)
                t0[lane], t1[lane], t2[lane], t3[lane] = u0, u1, u2, u3
                scores[lane] += (u0 * (d0 if q else c0) + u1 * (d1 if q else c1)) + (
                    u2 * (d2 if q else c2) + u3 * (d3 if q else c3)
                )


@compiled
def sparse_grams(starts: Array, columns: Array, values: Array, width: int, sets: Array) -> Array:
    """Each training set's Gram matrix of CSR rows, packed as `solve_packed` reads it."""
    grams = np.zeros((len(sets), width * (width + 1) // 2))
    for place in range(len(sets)):
        for row in range(sets.shape[1]):
            if not sets[place, row]:
                continue
            own, cells = columns[starts[row] : starts[row + 1]], values[starts[row] :]
            for i in range(len(own)):
                line, value = grams[place, own[i] * (own[i] + 1) // 2 :], cells[i]
                for j in range(i + 1):
                    line[own[j]] += value * cells[j]
    return grams


@vectorised
def logistic_loss(scores: Array, labels: Array, used: Array, losses: Array) -> None:
    """Add the used rows' losses to `losses`, and overwrite the scores with their slopes.

    `scores` and `used` are (2, pairs, lanes). One exponential serves a pair, unless some lane uses
    both of its rows.
    """
    prefer_wide_vectors()
    _, pairs, lanes = scores.shape
    product, seconds = np.ones(lanes), np.zeros(lanes)
    for i in range(pairs):
        minus, plus, has_minus, has_plus = scores[0, i], scores[1, i], used[0, i], used[1, i]
        minus_sign, plus_sign, both = 2.0 * labels[0, i] - 1, 2.0 * labels[1, i] - 1, 0
        for lane in range(lanes):
            is_minus, is_plus = has_minus[lane], has_plus[lane]
            first, seconds[lane] = minus[lane], plus[lane]
            sign, weight = minus_sign if is_minus else plus_sign, float(is_minus | is_plus)
            excess, factor, wrong = _logistic(sign * (first if is_minus else seconds[lane]), weight)
            losses[lane] += excess
            product[lane] *= factor
            minus[lane] = -sign * wrong * is_minus
            plus[lane] = -sign * wrong - minus[lane]
            both |= is_minus & is_plus
        for lane in range(lanes if both else 0):
            weight = float(has_minus[lane] & has_plus[lane])
            excess, factor, wrong = _logistic(plus_sign * seconds[lane], weight)
            losses[lane] += excess
            product[lane] *= factor
            plus[lane] -= plus_sign * wrong
        if i % 64 == 63 or i == pairs - 1:  # one logarithm serves many rows
            for lane in range(lanes):
                losses[lane] += np.log(product[lane])
                product[lane] = 1


@vectorised
def _logistic(margin: float, weight: float) -> tuple[float, float, float]:
    """The loss as a + log(b), and the probability of the wrong class; nothing at a weight of 0."""
    small = quick_exp(-abs(margin))
    wrong = (small if margin > 0 else 1.0) / (1 + small)
    return weight * max(-margin, 0.0), 1 + weight * small, weight * wrong


@vectorised
def sparse_product(
    starts: Array, columns: Array, values: Array, by_column: Array, by_row: Array, backward: bool
) -> None:
    """Add CSR rows times `by_column` to `by_row` or, backward, their transpose times `by_row`."""
    prefer_wide_vectors()
    for i in range(len(by_row)):
        own, place, end = by_row[i], np.int64(starts[i]), np.int64(starts[i + 1])
        while place + 4 <= end:  # four cells share each load of the row's lanes
            a, b = by_column[columns[place]], by_column[columns[place + 1]]
            c, d = by_column[columns[place + 2]], by_column[columns[place + 3]]
            p, q, r, s = values[place], values[place + 1], values[place + 2], values[place + 3]
            for lane in range(len(own) if backward else 0):
                slope = own[lane]
                a[lane] += p * slope
                b[lane] += q * slope
                c[lane] += r * slope
                d[lane] += s * slope
            for lane in range(0 if backward else len(own)):
                own[lane] += p * a[lane] + q * b[lane] + r * c[lane] + s * d[lane]
            place += 4
        for rest in range(place, end):
            a, p = by_column[columns[rest]], values[rest]
            source, target = (own, a) if backward else (a, own)
            for lane in range(len(own)):
                target[lane] += p * source[lane]
