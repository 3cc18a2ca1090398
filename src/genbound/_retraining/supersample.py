"""The n pairs of rows from which every training set is drawn."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from genbound._checks import check_count
from genbound._data.containers import as_array
from genbound._data.rows import reordered, take
from genbound._data.units import Units
from genbound._random import stream
from genbound._retraining.training_sets import as_sets
from genbound._types import Array, Rows


@dataclass(frozen=True)
class Supersample:
    """2n rows: S₋, then S₊. Row i and row n + i are a pair.

    With groups, the pairs are of groups. The rows then stand in the order that gives a learner its
    groups pair by pair, and they are trained as sets.
    """

    X: Rows  # perhaps `Reordered`
    y: Rows
    positions: Array  # where each row stands in the user's data
    total: int  # rows in the user's data
    units: Array  # the numbers of the units of S₋, and then of S₊
    groups: Array | None = None  # each row's place in `units`; −1 if it only evens the count

    @property
    def n(self) -> int:
        return len(self.positions) // 2

    @property
    def pairs(self) -> int:
        return len(self.units) // 2

    @property
    def is_real(self) -> Array:
        return np.ones(2 * self.n, bool) if self.groups is None else self.groups >= 0

    @property
    def row_weights(self) -> Array | None:
        """By which each group counts once."""
        if self.groups is None:
            return None
        return np.asarray(self.is_real / np.bincount(self.groups + 1)[self.groups + 1])

    def chosen(self, masks: Array) -> Array:
        """What a trainer of rows gets for these masks of units."""
        if self.groups is None:
            return masks
        return np.asarray(as_sets(masks, self.pairs).take(self.groups, axis=-1) & self.is_real)

    def scored_rows(self, chosen: Array) -> Array:
        """Those whose probabilities are kept: what a mask leaves out, and all rows for a set."""
        if chosen.shape[-1] == self.n:
            return np.asarray(np.arange(self.n) + self.n * ~chosen)
        return np.broadcast_to(np.arange(2 * self.n), chosen.shape)

    def per_input_row(self, values: Array | None, unused: object = np.nan) -> Array:
        """Put one value per supersample row back in the user's order."""
        result = np.full(self.total, unused)
        if values is not None:
            result[self.positions[self.is_real]] = values[self.is_real]
        return result

    @property
    def first_rows(self) -> Array:
        """Of each unit, in the user's data."""
        if self.groups is None:
            return self.positions
        firsts = np.full(len(self.units), self.total)
        np.minimum.at(firsts, self.groups[self.is_real], self.positions[self.is_real])
        return firsts


def draw_supersample(units: Units, n: int | None, shuffle: bool, seed: int) -> Supersample:
    total, noun = len(units), units.noun
    if total < 2:
        raise ValueError(f"There is only one {noun}, so none can be left out.")
    n = total // 2 if n is None else check_count("n", n)
    if 2 * n > total:
        raise ValueError(
            f"n = {n:,} needs {2 * n:,} {noun}s, two for each pair, but there are {total:,}. "
            f"Use an n of at most {total // 2:,}."
        )
    order = stream(seed, "supersample").permutation(total) if shuffle else np.arange(total)
    rows = drawn = order[: 2 * n]
    if units.times is not None:
        rng = stream(seed, "times")
        halves = np.split(units.in_time(drawn, rng), 2)
        rows = drawn = np.concatenate([rng.permutation(half) for half in halves])
    groups = None
    if units.groups is not None:
        rows, groups = _rows_of_groups(units.groups, drawn)
    X, y = reordered(units.X, rows), take(units.y, rows)
    return Supersample(X, y, units.positions[rows], units.given.n_rows, drawn, groups)


def _rows_of_groups(groups: Array, drawn: Array) -> tuple[Array, Array]:
    places = np.full(groups.max() + 1, -1)
    places[drawn] = np.arange(len(drawn))
    rows, n = np.flatnonzero(places[groups] >= 0), len(drawn) // 2
    own = places[groups[rows]]
    order = np.argsort(2 * (own % n) + own // n, kind="stable")
    rows, own = rows[order], own[order]
    if len(rows) % 2:
        rows, own = np.append(rows, rows[-1]), np.append(own, -1)
    return rows.reshape(-1, 2).T.ravel(), own.reshape(-1, 2).T.ravel()


def check_masks(masks: object) -> Array:
    table = as_array(masks, "masks")
    if table.ndim != 2 or table.size == 0:
        raise ValueError(
            f"masks must have one row per training set and one column per pair, not shape "
            f"{table.shape}."
        )
    if pd.isna(table).any():
        raise ValueError("masks has missing cells. Give True or False for every pair.")
    if table.dtype != bool and not ((table == 0) | (table == 1)).all():
        raise ValueError(
            "masks must be boolean: True picks the row of S₊. For signs, pass masks > 0."
        )
    return table.astype(bool)
