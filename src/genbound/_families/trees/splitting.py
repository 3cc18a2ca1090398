"""Splitting one node: which features are tried, which cut wins, and where the rows go."""

import numpy as np

from genbound._families.trees import records as at
from genbound._families.trees.real_targets import (
    best_cut_in_order,
    partition_from_both_ends,
    sort_rows,
)
from genbound._families.trees.records import LOW, SHIFT, Items, Limits, Ranked, Space
from genbound._families.trees.scanning import SAME, best_cut, count_ranks, entropy
from genbound._jit import lean
from genbound._types import Array

EPSILON = float(np.finfo(float).eps)


@lean
def choose(
    node: Array,
    whole: int,
    state: int,
    most: int,
    leaf_weight: float,
    limits: Limits,
    data: Ranked,
    items: Items,
    space: Space,
    spare: Array | None,
) -> tuple[int, int, bool, int]:
    """The feature (−1 for none), the last rank on the left, whether NaN goes left, and the seed.

    Features are drawn without replacement by xorshift, and the first of equal cuts wins. Those that
    were constant higher up are still drawn, but not looked at. `spare` is for real targets.
    """
    order, start, end = space.order, node[at.START], node[at.END]
    rows, inherited = space.rows[start:end], node[at.CONSTANTS]
    untried, visited, drawn, found = len(data.ranks), 0, 0, 0
    best, chosen, low, high, missing_left = -np.inf, -1, 0, 0, False
    while untried > inherited + found and (visited < most or visited <= found + drawn):
        visited += 1
        state ^= (state << 13) & LOW
        state ^= state >> 17
        state ^= (state << 5) & LOW
        place = drawn + np.int64(np.uint32(state & LOW >> 1) % np.uint32(untried - found - drawn))
        if place < inherited:
            order[drawn], order[place] = order[place], order[drawn]
            drawn += 1
            continue
        place += found
        feature = order[place]
        values = data.values[data.starts[feature] : data.starts[feature + 1]]
        ranks, first_missing = data.ranks[feature], data.first_missing[feature]
        if data.list_of[feature] >= 0:
            entries = space.lists[data.list_of[feature], start:end]
        elif spare is not None:
            entries = space.entries[: end - start]
            sort_rows(rows, ranks, first_missing, entries, spare)
        else:
            pools = items, space.bins, space.occupied, space.entries
            entries = space.entries[: count_ranks(rows, ranks, len(values), limits.slots, *pools)]
        known = len(entries)
        while known and entries[known - 1] >> SHIFT >= first_missing:
            known -= 1
        least, greatest = values[entries[0] >> SHIFT], values[entries[len(entries) - 1] >> SHIFT]
        if not known or greatest <= least + SAME:
            order[place], order[inherited + found] = order[inherited + found], feature
            found += 1
        else:
            untried -= 1
            order[place], order[untried] = order[untried], feature
            bounds = limits.leaf_rows, leaf_weight, best
            if spare is None:
                sums = space.total, space.left, space.x_log_x, whole, limits.criterion
                cut = best_cut(entries, known, values, items, *sums, *bounds)
            else:
                total = space.total[0]
                cut = best_cut_in_order(entries, known, values, items, total, whole, *bounds, spare)
            if cut[0] > best:
                chosen, (best, low, high, missing_left) = feature, cut
        if spare is not None:
            for each in range(len(rows)):
                rows[each] = entries[each] & LOW
    for each in range(inherited):
        order[each] = space.constants[each]
    for each in range(inherited, inherited + found):
        space.constants[each] = order[each]
    node[at.CONSTANTS] = inherited + found
    if chosen < 0 or high < 0:
        return chosen, data.first_missing[chosen] - 1, missing_left, state
    values = data.values[data.starts[chosen] :]
    threshold = np.float64(values[low]) / 2 + np.float64(values[high]) / 2
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if values[middle] <= threshold else (low, middle)
    return chosen, low, missing_left, state


@lean
def divide(
    rows: Array, ranks: Array, cut: int, first_left: int, space: Space, spare: Array | None
) -> int:
    """Move the rows of the left child to the front. Ranks from `first_left` on go there too."""
    goes_left, held = space.goes_left, space.entries
    if spare is not None:
        for row in rows:
            goes_left[row] = (ranks[row] <= cut) | (ranks[row] >= first_left)
        return partition_from_both_ends(rows, goes_left)
    left = right = np.uint64(0)
    for row in rows:
        goes = np.uint64((ranks[row] <= cut) | (ranks[row] >= first_left))
        rows[left], held[right], goes_left[row] = row, row, goes
        left, right = left + goes, right + (goes ^ np.uint64(1))
    for place in range(right):
        rows[left + place] = held[place]
    return int(np.int64(left))


@lean
def divide_list(entries: Array, goes_left: Array, held: Array) -> None:
    """Each side stays sorted. It has no branch, since no processor could predict one."""
    left = right = np.uint64(0)
    for entry in entries:
        goes = np.uint64(goes_left[entry & LOW])
        entries[left] = held[right] = entry
        left, right = left + goes, right + (goes ^ np.uint64(1))
    for place in range(right):
        entries[left + place] = held[place]


@lean
def add_up(rows: Array, items: Items, sums: Array, of_numbers: bool) -> tuple[int, float]:
    """Fill `sums` by slot. Gives the rows' tally and, for numbers, their sum of squares."""
    for slot in range(len(sums)):
        sums[slot] = 0
    tally, squares = 0, 0.0
    for row in rows:
        sums[items.slot[row]] += items.amount[row]
        tally += items.tally[row]
        if of_numbers:
            squares += items.amount[row] * items.target[row]
    return tally, squares


@lean
def impurity(
    sums: Array, less: Array, sign: float, squares: float, weight: float, criterion: int
) -> float:
    """Of `sums` + sign·`less`."""
    if criterion == at.SQUARES:
        mean = (sums[0] + sign * less[0]) / weight
        return float(squares / weight - mean * mean)
    if criterion == at.ENTROPY:
        return entropy(sums, less, sign, weight)
    for slot in range(len(sums)):
        squares += (sums[slot] + sign * less[slot]) ** 2
    return 1 - squares / (weight * weight)
