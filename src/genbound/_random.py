"""Independent random streams from one seed."""

import zlib

import numpy as np

from genbound._checks import check_count
from genbound._types import Array


def check_seed(random_state: int) -> int:
    return check_count("random_state", random_state, 0, 2**32 - 1)


def stream(seed: int, purpose: str) -> np.random.Generator:
    """A generator that shares nothing with another purpose's, or with the learner's own.

    The bounds need the signs, the masks, the split and the learner's draws to be independent.
    """
    return np.random.default_rng([check_seed(seed), zlib.crc32(purpose.encode())])


def coin_flips(rng: np.random.Generator, count: int, n: int) -> Array:
    return rng.integers(0, 2, size=(count, n), dtype=np.bool_)


def random_signs(rng: np.random.Generator, count: int, n: int) -> Array:
    return np.where(coin_flips(rng, count, n), 1.0, -1.0)
