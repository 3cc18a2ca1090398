"""Splitting one node: which features are tried, which cut wins, and where the rows go."""

import numpy as np

from genbound._families.trees import records as at
from genbound._families.trees.pooling import pool
from genbound._families.trees.real_targets import best_cut_in_order, sort_rows
from genbound._families.trees.records import LOW, SHIFT, Extras, Items, Limits, Ranked, Space
from genbound._families.trees.scanning import (
    SAME,
    best_cut,
    best_cut_of_many,
    best_cut_of_two,
    entropy,
    is_beaten,
)
from genbound._jit import inlined, lean
from genbound._types import Array

EPSILON = float(np.finfo(float).eps)


@inlined
def choose(
    node: Array,
    total: Array,
    state: int,
    features: int,
    most: int,
    leaf_weight: float,
    limits: Limits,
    data: Ranked,
    items: Items,
    space: Space,
    two: int | None,
    many: Array | None,
    extras: Extras | None,
    spare: Array | None,
) -> tuple[int, int, bool, int]:
    """The feature (−1 for none), the last rank on the left, whether NaN goes left, and the seed.

    Features are drawn without replacement by xorshift, and the first of equal cuts wins. Those that
    were constant higher up are still drawn, but not looked at.
    """
    order, start, end = space.order, node[at.START], node[at.END]
    rows, inherited = space.rows[start:end], node[at.CONSTANTS]
    untried, visited, drawn, found = features, 0, 0, 0
    best, chosen, low, high, missing_left = -np.inf, -1, 0, 0, False
    if many is not None:
        many[2, 0] = 0
        for slot in range(len(total)):
            many[0, slot] = total[slot]
            many[2, 0] += many[0, slot] * many[0, slot]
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
        ranks, first_missing = data.ranks[:, feature], data.first_missing[feature]
        if two is not None and len(space.counts) and len(rows) >= at.LARGE and chosen >= 0:
            span = space.first_count[feature : feature + 2]
            counts = space.counts[start // at.LARGE, span[0] : span[1]]
            if len(counts) == first_missing > 0 and is_beaten(counts, values, node[at.TALLY], best):
                untried -= 1
                order[place], order[untried] = order[untried], feature
                continue
        if data.list_of[feature] >= 0:
            entries = space.lists[data.list_of[feature], start:end]
        elif spare is not None:
            entries = space.entries[: end - start]
            sort_rows(rows, ranks, first_missing, entries, spare)
        else:
            entries = space.entries[: pool(node, feature, len(values), limits, items, space, two)]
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
            bounds = node[at.TALLY], limits.leaf_rows, leaf_weight, best
            cut = best, 0, 0, False
            if spare is not None:
                cut = best_cut_in_order(entries, known, values, items, total[0], *bounds, spare)
            if two is not None and best < 0:  # at 0, both sides are pure
                cut = best_cut_of_two(entries, known, values, items.tally, *bounds)
            if many is not None and best < 0:
                cut = best_cut_of_many(entries, known, values, items, many, *bounds)
            if extras is not None:
                sums = total, extras.left, extras.x_log_x, limits.criterion
                cut = best_cut(entries, known, values, items, *sums, *bounds)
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
def divide(rows: Array, ranks: Array, cut: int, first_left: int) -> int:
    """Move the rows of the left child to the front. Ranks from `first_left` on go there too."""
    left, start, span = np.uint64(0), np.uint32(cut + 1), np.uint32(first_left - cut - 1)
    for place in range(len(rows)):
        row = rows[place]
        rows[place] = rows[left]
        rows[left] = row
        left += np.uint64(np.uint32(ranks[row] - start) >= span)
    return int(np.int64(left))


@lean
def divide_list(entries: Array, is_marked: Array, marks_left: bool, held: Array) -> None:
    """Each side stays sorted. It has no branch, since no processor could predict one.

    The unmarked entries move in place, away from the end where the marked ones go.
    """
    size, moved = np.uint64(len(entries)), np.uint64(0)
    if marks_left:
        for place in range(size):
            held[moved] = entry = entries[size - np.uint64(1) - place]
            entries[size - np.uint64(1) - place + moved] = entry
            moved += is_marked[entry & LOW]
        for place in range(moved):
            entries[place] = held[moved - np.uint64(1) - place]
    else:
        for place in range(size):
            held[moved] = entries[place - moved] = entry = entries[place]
            moved += is_marked[entry & LOW]
        for place in range(moved):
            entries[size - moved + place] = held[place]


@inlined
def add_up(rows: Array, items: Items, two: int | None, facts: Array) -> int:
    """Fill in the facts' sums, and give the rows' tally."""
    tally, squares, sums = 0, 0.0, facts[at.SUMS :]
    if two is not None:
        for row in rows:
            tally += items.tally[row]
        sums[1] = tally >> at.SECOND & at.COUNT
        sums[0] = (tally >> at.WEIGHT) - sums[1]
    else:
        for slot in range(len(sums)):
            sums[slot] = 0
        for row in rows:
            sums[items.slot[row]] += items.amount[row]
            tally += items.tally[row]
            squares += items.amount[row] * items.target[row]
    facts[at.SQUARED] = squares
    return tally


@inlined
def set_impurity(facts: Array, tally: int, criterion: int) -> None:
    sums, weight, squares = facts[at.SUMS :], float(tally >> at.WEIGHT), 0.0
    if criterion == at.SQUARES:
        mean = sums[0] / weight
        facts[at.IMPURITY] = facts[at.SQUARED] / weight - mean * mean
    elif criterion == at.ENTROPY:
        facts[at.IMPURITY] = entropy(sums, sums, 0.0, weight)
    else:
        for slot in range(len(sums)):
            squares += sums[slot] * sums[slot]
        facts[at.IMPURITY] = 1 - squares / (weight * weight)
