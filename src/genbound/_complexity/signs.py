"""Monte Carlo over signs: how far a mean of inner maxima can be from the Rademacher complexity."""

import math

import numpy as np

from genbound._types import Array


def sampling_margin(row_ranges: Array, pairs: int, delta: float) -> float:
    """The one-sided error of a mean over `pairs` pairs (σ, −σ), by McDiarmid's inequality.

    Flipping sign i moves a pair's mean maximum by at most the range of row i's loss, over n.
    """
    spread = float(np.linalg.norm(row_ranges)) / len(row_ranges)
    return spread * math.sqrt(-math.log(delta) / (2 * pairs))


def standard_error(values: Array) -> float:
    return float(np.std(values, ddof=1) / math.sqrt(len(values))) if len(values) > 1 else math.nan


def every_mask(n: int) -> Array:
    """All 2ⁿ boolean vectors, as rows."""
    codes = np.arange(2**n, dtype="<u4").view(np.uint8).reshape(-1, 4)
    return np.unpackbits(codes, axis=1, count=n, bitorder="little").view(np.bool_)
