"""Array operations that several layers need."""

import math

import numpy as np
from numpy.typing import ArrayLike

from genbound._types import Array

_NOISE = 1e-12


def distinct_rows(table: Array) -> tuple[Array, Array]:
    """The first position of each distinct row, and each row's place among those.

    The distinct rows come in an order that depends on their contents alone.
    """
    table = np.add(table, table.dtype.type(0), order="C")  # a copy in which −0 is 0
    rows = table.view(np.dtype((np.void, table.shape[1] * table.itemsize))).ravel()
    order = np.argsort(rows, kind="stable")
    # In blocks, where np.unique would hold two more copies of the table.
    is_new = np.ones(len(rows), bool)
    block = max(1, 2**24 // rows.itemsize)
    for start in range(1, len(rows), block):
        run = rows[order[start - 1 : start + block]]
        is_new[start : start + block] = run[1:] != run[:-1]
    place = np.empty(len(rows), np.intp)
    place[order] = np.cumsum(is_new) - 1
    return order[is_new], place


def without_noise(difference: ArrayLike, scale: ArrayLike) -> Array:
    """0 where a difference of numbers of this size is only rounding. Never use it on a bound."""
    return np.where(np.abs(difference) <= _NOISE * np.abs(scale), 0.0, difference)


def as_bytes(masks: Array) -> Array:
    """For compiled loops, which would branch on a Boolean, and mispredict every other one."""
    return np.ascontiguousarray(masks).view(np.uint8)


def aligned_zeros(*shape: int) -> Array:
    """They start at a cache line. A vector that spans two lines takes twice as long to load."""
    cells = np.zeros(math.prod(shape) + 8)
    return cells[-cells.ctypes.data % 64 // 8 :][: len(cells) - 8].reshape(shape)
