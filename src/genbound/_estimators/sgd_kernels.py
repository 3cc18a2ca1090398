"""The compiled loop of projected SGD."""

import numpy as np

from genbound._jit import compiled, vectorised
from genbound._types import Array

LOSSES = ("logistic", "smoothed_hinge", "squared", "huber")


@compiled
def slope(loss: int, score: float, target: float, knee: float) -> float:
    """The derivative of the training loss in the score."""
    if loss == 0:
        return -target / (1 + np.exp(target * score))  # type: ignore[no-any-return]
    if loss == 1:
        return -target * min(max(1 - target * score, 0.0), 1.0)
    if loss == 2:
        return score - target
    return min(max(score - target, -knee), knee)


@vectorised
def descend(
    rows: Array,
    scales: Array,
    targets: Array,
    batches: Array,
    constant: float,
    loss: int,
    knee: float,
    penalty: float,
    step_size: float,
    radius: float,
    theta: Array,
) -> None:
    """Update `theta` in place. Row i is scales[i]·rows[i], followed by the constant."""
    d = rows.shape[1]
    weights = np.empty(batches.shape[1])
    for step in range(len(batches)):
        batch = batches[step]
        for place in range(len(batch)):
            i = batch[place]
            score = np.float64(0)
            for k in range(d):
                score += theta[k] * rows[i, k]
            score = np.float64(scales[i] * score + constant * theta[d])
            weights[place] = -step_size * slope(loss, score, targets[i], knee) / len(batch)
        keep = 1 - step_size * penalty
        square = np.float64(0)
        for place in range(len(batch)):
            i = batch[place]
            weight = weights[place] * scales[i]
            theta[d] = keep * theta[d] + weights[place] * constant
            square = np.float64(theta[d] * theta[d])
            for k in range(d):
                theta[k] = keep * theta[k] + weight * rows[i, k]
                square += theta[k] * theta[k]
            keep = 1.0
        if square > radius * radius:
            shrink = radius / np.sqrt(square)
            for k in range(d + 1):
                theta[k] *= shrink
