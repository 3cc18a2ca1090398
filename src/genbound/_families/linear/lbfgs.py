"""L-BFGS for many problems in step, with the constants of SciPy's L-BFGS-B.

The line search is that of Moré and Thuente (1994). Taking scikit-learn's very steps, and stopping
where it stops, gives its models and not merely the minimiser that they approach.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from genbound._jit import compiled, vectorised
from genbound._types import Array

_MEMORY = 10
_DECREASE, _CURVATURE, _NARROW = 1e-3, 0.9, 0.1
_EPSILON = float(np.finfo(float).eps)
_MOST_TRIALS = 20
RUNNING, CONVERGED, FAILED = range(3)
# A lane's numbers. The line search's two ends and its start are each a step, value and slope.
_BEST, _OTHER, _START = 0, 3, 6
_STEP, _LOW, _HIGH, _WIDTH, _EARLIER, _BRACKETED, _SETTLED, _TRIALS, _STEPS, _PAIRS = range(9, 19)


class Descent(NamedTuple):
    tolerance: float
    most_steps: int
    nudge: float = 0.0  # about how far from 0 it starts

    def lanes(self, count: int, size: int) -> tuple[Array, Array, Array, Array]:
        """The points, states, vectors and status with which `advance` starts."""
        points = np.tile(self.nudge * np.sin(np.arange(1.0, size + 1) ** 2), (count, 1))
        vectors = np.zeros((count, 3 + 2 * _MEMORY, size))
        return points, np.zeros((count, 19)), vectors, np.zeros(count, np.int64)


def minimise(
    objective: Callable[[Array, Array], tuple[Array, Array]],
    count: int,
    size: int,
    descent: Descent,
) -> tuple[Array, Array]:
    """The points reached, and `steps_taken`. `objective(points, lanes)` gives f and ∇f."""
    points, states, vectors, status = descent.lanes(count, size)
    while len(lanes := np.flatnonzero(status == RUNNING)):
        found = objective(points[lanes], lanes)
        advance(lanes, *found, points, states, vectors, status, *descent[:2])
    return points, steps_taken(states, status)


def steps_taken(states: Array, status: Array) -> Array:
    """NaN for a lane that failed."""
    return np.where(status == FAILED, np.nan, states[:, _STEPS])


@compiled
def advance(
    lanes: Array,
    values: Array,
    gradients: Array,
    points: Array,
    states: Array,
    vectors: Array,
    status: Array,
    tolerance: float,
    most_steps: int,
) -> None:
    for place in range(len(lanes)):
        lane, value, gradient = lanes[place], values[place], gradients[place]
        point, state, own = points[lane], states[lane], vectors[lane]
        origin, earlier, direction, history = own[0], own[1], own[2], own[3:]
        slope, is_first = _dot(gradient, direction), state[_TRIALS] == 0
        if is_first or not _needs_another_step(state, value, slope):
            before, largest = state[_START + 1], 0.0
            for j in range(len(point)):
                largest = max(largest, abs(gradient[j]))
            state[_STEPS] += not is_first
            is_flat = not is_first and before - value <= 64 * _EPSILON * max(before, value, 1.0)
            if state[_STEPS] >= most_steps or largest <= tolerance or is_flat:
                status[lane] = FAILED if state[_STEPS] >= most_steps else CONVERGED
                continue
            if slope - state[_START + 2] > -_EPSILON * state[_START + 2]:
                slot = 2 * (int(state[_PAIRS]) % _MEMORY)
                for j in range(len(point)):
                    history[slot, j] = state[_STEP] * direction[j]
                    history[slot + 1, j] = gradient[j] - earlier[j]
                state[_PAIRS] += 1
            for j in range(len(point)):
                origin[j], earlier[j], direction[j] = point[j], gradient[j], -gradient[j]
            _bend(direction, history, int(state[_PAIRS]))
            slope = _dot(gradient, direction)
            for end in (_BEST, _OTHER, _START):
                state[end], state[end + 1], state[end + 2] = 0.0, value, slope
            state[_STEP] = 1 / math.sqrt(-slope) if is_first else 1.0
            state[_HIGH], state[_WIDTH], state[_EARLIER] = 5 * state[_STEP], 1e10, 2e10
            state[_LOW] = state[_BRACKETED] = state[_SETTLED] = state[_TRIALS] = 0
        state[_TRIALS] += 1
        if state[_TRIALS] > _MOST_TRIALS or not (state[_START + 2] < 0 < state[_STEP] < 1e10):
            status[lane] = FAILED
            continue
        for j in range(len(point)):
            point[j] = origin[j] + state[_STEP] * direction[j]


@vectorised
def _dot(a: Array, b: Array) -> float:
    total = 0.0
    for j in range(len(a)):
        total += a[j] * b[j]
    return total


@compiled
def _bend(direction: Array, history: Array, pairs: int) -> None:
    """Multiply by the inverse Hessian that the latest steps and changes of gradient suggest."""
    shares, kept = np.zeros(_MEMORY), min(pairs, _MEMORY)
    for turn in range(2 * kept):
        age = turn if turn < kept else 2 * kept - 1 - turn
        slot = 2 * ((pairs - 1 - age) % _MEMORY)
        step, change, scale = history[slot], history[slot + 1], 1.0
        if turn < kept:
            shares[age] = _dot(step, direction) / _dot(step, change)
            along, amount = change, -shares[age]
        else:
            along, amount = step, shares[age] - _dot(change, direction) / _dot(step, change)
        if turn == kept - 1:
            slot = 2 * ((pairs - 1) % _MEMORY)
            newest = history[slot + 1]
            scale = _dot(history[slot], newest) / _dot(newest, newest)
        for j in range(len(direction)):
            direction[j] = (direction[j] + amount * along[j]) * scale


@compiled
def _needs_another_step(state: Array, value: float, slope: float) -> bool:
    """False if the step meets the strong Wolfe conditions. Otherwise it sets the next one."""
    step, needed = state[_STEP], _DECREASE * state[_START + 2]
    # A step that only rounding makes look worse is the last one, and ends at the minimum.
    is_lower = value <= state[_START + 1] + step * needed + 32 * _EPSILON
    if is_lower and abs(slope) <= -_CURVATURE * state[_START + 2]:
        return False
    low, high = state[_LOW], state[_HIGH]
    if state[_BRACKETED] and (not low < step < high or high - low <= _NARROW * high):
        state[_TRIALS] = _MOST_TRIALS  # rounding would decide
        return True
    state[_SETTLED] += is_lower and slope >= 0
    # Until a step has done well enough, the search minimises the value less the decrease it needs.
    tilt = needed if not (state[_SETTLED] or is_lower) and value <= state[_BEST + 1] else 0.0
    best, other = state[_BEST], state[_OTHER]
    first = best, state[_BEST + 1] - best * tilt, state[_BEST + 2] - tilt
    second = other, state[_OTHER + 1] - other * tilt, state[_OTHER + 2] - tilt
    trial = step, value - step * tilt, slope - tilt
    following = _next_step(first, second, trial, state[_BRACKETED] > 0, low, high)
    is_worse, has_turned = trial[1] > first[1], trial[2] * first[2] < 0
    for field in range(3 * (has_turned and not is_worse)):
        state[_OTHER + field] = state[_BEST + field]
    end = _OTHER if is_worse else _BEST
    state[end], state[end + 1], state[end + 2] = step, value, slope
    state[_BRACKETED] += is_worse or has_turned
    best, other = state[_BEST], state[_OTHER]
    if state[_BRACKETED]:
        if abs(other - best) >= 0.66 * state[_EARLIER]:
            following = (best + other) / 2
        state[_EARLIER], state[_WIDTH] = state[_WIDTH], abs(other - best)
        state[_LOW], state[_HIGH] = min(best, other), max(best, other)
    else:
        state[_LOW] = following + 1.1 * (following - best)
        state[_HIGH] = following + 4 * (following - best)
    state[_STEP] = following
    return True


_End = tuple[float, float, float]


@compiled
def _next_step(
    best: _End, other: _End, trial: _End, bracketed: bool, low: float, high: float
) -> float:
    step, span, limit = trial[0], trial[0] - best[0], high if trial[0] > best[0] else low
    cubic = _cubic_minimum(best, trial)
    if trial[1] > best[1]:
        quadratic = best[0] + span * best[2] / ((best[1] - trial[1]) / span + best[2]) / 2
        return cubic if abs(cubic - best[0]) < abs(quadratic - best[0]) else (cubic + quadratic) / 2
    secant = step - span * trial[2] / (trial[2] - best[2])
    if trial[2] * best[2] < 0:
        return cubic if abs(cubic - step) > abs(secant - step) else secant
    if abs(trial[2]) >= abs(best[2]):
        return _cubic_minimum(other, trial) if bracketed else limit
    cubic = cubic if (cubic - step) * span > 0 else limit
    if not bracketed:
        return min(max(cubic if abs(cubic - step) > abs(secant - step) else secant, low), high)
    nearer, farthest = cubic if abs(cubic - step) < abs(secant - step) else secant, other[0] - step
    return nearer if abs(nearer - step) < 0.66 * abs(farthest) else step + 0.66 * farthest


@compiled
def _cubic_minimum(a: _End, b: _End) -> float:
    """Of the cubic through two values and slopes; NaN if it has none."""
    bend = 3 * (a[1] - b[1]) / (b[0] - a[0]) + a[2] + b[2]
    root = np.sqrt(bend * bend - a[2] * b[2]) * (1 if b[0] > a[0] else -1)
    return float(a[0] + (b[0] - a[0]) * (root - a[2] + bend) / (2 * root - a[2] + b[2]))
