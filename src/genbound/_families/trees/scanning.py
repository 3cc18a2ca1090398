"""The best cut of one feature at one node.

Sums of whole numbers are exact in any order, so a cut's score has scikit-learn's very bits, and
ties fall as they do there. A cheap test in front spares most cuts the divisions.
"""

import math

import numpy as np

from genbound._families.trees import records as at
from genbound._families.trees.records import COUNT, LOW, SECOND, SHIFT, WEIGHT, Items
from genbound._jit import inlined, lean
from genbound._types import Array

SAME = np.float32(1e-7)  # values this close cannot be cut apart
_LOG_2 = math.log(2)
_BLOCK, _RANKS = 8, 16
# Its score, the ranks on its two sides (−1 if only NaN is on the right), and where NaN goes.
Cut = tuple[float, int, int, bool]


@lean
def entropy(counts: Array, less: Array, sign: float, weight: float) -> float:
    """Of `counts` + sign·`less`."""
    found = 0.0
    for slot in range(len(counts)):
        count = counts[slot] + sign * less[slot]
        if count > 0:
            found -= count / weight * (math.log(count / weight) / _LOG_2)
    return found


@inlined
def gini(squares_left: float, squares_right: float, on_left: float, on_right: float) -> float:
    right = on_right * (1 - squares_right / (on_right * on_right))
    return -right - on_left * (1 - squares_left / (on_left * on_left))


@inlined
def _squares(second: int, weight: int) -> float:
    """Of two classes' weights. numba's power of a whole number is a loop."""
    return float(second * second + (weight - second) * (weight - second))


@inlined
def _is_allowed(taken: int, whole: int, leaf_rows: int, leaf_weight: float) -> bool:
    if leaf_rows == 1 and not leaf_weight:
        return True
    has_rows = min(taken & COUNT, (whole - taken) & COUNT) >= leaf_rows
    return has_rows and min(taken, whole - taken) >> WEIGHT >= leaf_weight


@inlined
def best_cut_of_two(
    entries: Array,
    known: int,
    values: Array,
    tally: Array,
    whole: int,
    leaf_rows: int,
    leaf_weight: float,
    best: float,
) -> Cut:
    """As `best_cut`, for two classes under Gini's impurity.

    With s of the S in the second class and w of the weight W on the left, the score rises with
    lead²/(w(W − w)), where lead = sW − Sw. A block of entries is skipped if no order of them helps.
    """
    weight, second, has_missing = whole >> WEIGHT, whole >> SECOND & COUNT, known < len(entries)
    low, high, missing_left = -1, -1, False
    offset = second * (weight - second) - 1e-11 * weight * weight
    bar = best * weight / 2 + offset
    for turn in range(1 + has_missing):
        taken, place = 0, np.uint64(0)
        for each in range(known, len(entries) if turn else known):
            taken += tally[entries[each] & LOW]
        end = np.uint64(known if has_missing and not turn else known - 1)
        while place < end:
            stop = min(place + np.uint64(_BLOCK), end)
            if stop < end:
                block = 0
                for each in range(_BLOCK):
                    block += tally[entries[place + np.uint64(each)] & LOW]
                before, after = taken >> WEIGHT, (taken + block) >> WEIGHT
                lead = (taken >> SECOND & COUNT) * weight - second * before
                ones = block >> SECOND & COUNT
                most = max(lead + ones * (weight - second), (after - before - ones) * second - lead)
                if float(most) * most < bar * min(
                    before * (weight - before), after * (weight - after)
                ):
                    taken, place = taken + block, stop
                    continue
            while place < stop:
                taken += tally[entries[place] & LOW]
                place += np.uint64(1)
                on_left, ones = taken >> WEIGHT, taken >> SECOND & COUNT
                on_right, lead = weight - on_left, ones * weight - second * on_left
                if float(lead) * lead < bar * (on_left * on_right):
                    continue
                rank, following = entries[place - np.uint64(1)] >> SHIFT, entries[place] >> SHIFT
                is_tied = values[following & LOW] <= values[rank & LOW] + SAME
                if is_tied or not _is_allowed(taken, whole, leaf_rows, leaf_weight):
                    continue
                squares = _squares(ones, on_left), _squares(second - ones, on_right)
                score = gini(*squares, float(on_left), float(on_right))
                if score > best:
                    best, low, high = score, rank, following if np.int64(place) < known else -1
                    missing_left = turn == 1 if has_missing else 2 * (taken & COUNT) > whole & COUNT
                    bar = best * weight / 2 + offset
    return best, low, high, missing_left


@inlined
def is_beaten(counts: Array, values: Array, whole: int, best: float) -> bool:
    """Whether a feature with these tallies by rank varies, yet has no cut near `best`.

    The score is convex in the two classes' weights on the left, so it is largest at a corner.
    """
    weight, second = whole >> WEIGHT, whole >> SECOND & COUNT
    bar = best * weight / 2 + second * (weight - second) - 1e-11 * weight * weight
    start = 0
    while not counts[start]:
        start += 1
    taken = counts[start]
    if (
        taken == whole
        or not values[start + 1] > values[start] + SAME
        or _may_reach(taken, whole, bar)
    ):
        return False
    for first in range(start + 1, len(counts), _RANKS):
        if not _may_reach_with(taken, whole - taken, whole, bar):
            break
        own, block = counts[first : first + _RANKS], 0
        for rank in range(len(own)):
            block += own[rank]
        if not (_may_reach_with(taken, block, whole, bar) or _may_reach(taken + block, whole, bar)):
            taken += block
            continue
        for rank in range(len(own)):
            taken += own[rank]
            if _may_reach(taken, whole, bar):
                return False
    return True


@inlined
def _may_reach(taken: int, whole: int, bar: float) -> bool:
    weight, on_left = whole >> WEIGHT, taken >> WEIGHT
    lead = (taken >> SECOND & COUNT) * weight - (whole >> SECOND & COUNT) * on_left
    return (on_left < weight) & (float(lead) * lead >= bar * (on_left * (weight - on_left)))


@inlined
def _may_reach_with(taken: int, block: int, whole: int, bar: float) -> bool:
    """With the rows of either class in that block."""
    ones = block >> SECOND & COUNT
    seconds, firsts = ones << WEIGHT | ones << SECOND, (block >> WEIGHT) - ones << WEIGHT
    return _may_reach(taken + seconds, whole, bar) | _may_reach(taken + firsts, whole, bar)


@inlined
def best_cut_of_many(
    entries: Array,
    known: int,
    values: Array,
    items: Items,
    counts: Array,
    whole: int,
    leaf_rows: int,
    leaf_weight: float,
    best: float,
) -> Cut:
    """As `best_cut`, for more classes under Gini's impurity. `counts` has the node's, and room."""
    slot, tally, total, left = items.slot, items.tally, counts[0], counts[1]
    weight, has_missing = whole >> WEIGHT, known < len(entries)
    low, high, missing_left = -1, -1, False
    for turn in range(1 + has_missing):
        for each in range(known, len(entries) if turn else known):
            left[slot[entries[each] & LOW]] += tally[entries[each] & LOW] >> WEIGHT
        taken, squares_left, squares_right = 0, 0, 0
        for each in range(known, len(entries) if turn else known):
            taken += tally[entries[each] & LOW]
        for each in range(len(left) if turn else 0):
            squares_left += left[each] * left[each]
            squares_right += (total[each] - left[each]) * (total[each] - left[each])
        squares_right += 0 if turn else counts[2, 0]
        bar = best + weight - 1e-11 * weight
        for place in range(np.uint64(known if has_missing and not turn else known - 1)):
            item = np.uint64(entries[place] & LOW)
            own, added = slot[item], tally[item] >> WEIGHT
            taken += tally[item]
            both = 2 * left[own] + added
            left[own] += added
            squares_left += added * both
            squares_right += added * (both - 2 * total[own])
            on_left = float(taken >> WEIGHT)
            on_right = weight - on_left
            if squares_left * on_right + squares_right * on_left < bar * on_left * on_right:
                continue
            rank, following = entries[place] >> SHIFT, entries[place + np.uint64(1)] >> SHIFT
            is_tied = values[following & LOW] <= values[rank & LOW] + SAME
            if is_tied or not _is_allowed(taken, whole, leaf_rows, leaf_weight):
                continue
            score = gini(float(squares_left), float(squares_right), on_left, on_right)
            if score > best:
                best, low, high = score, rank, following if np.int64(place) + 1 < known else -1
                missing_left = turn == 1 if has_missing else 2 * (taken & COUNT) > whole & COUNT
                bar = best + weight - 1e-11 * weight
        for each in range(len(left)):
            left[each] = 0
    return best, low, high, missing_left


@inlined
def best_cut(
    entries: Array,
    known: int,
    values: Array,
    items: Items,
    total: Array,
    left: Array,
    x_log_x: Array,
    criterion: int,
    whole: int,
    leaf_rows: int,
    leaf_weight: float,
    best: float,
) -> Cut:
    """The first cut with the highest score above `best`. Entries from `known` on are NaN.

    This one is for entropy and for squared errors.
    """
    slot, amount, tally = items.slot, items.amount, items.tally
    weight, has_missing = float(whole >> WEIGHT), known < len(entries)
    low, high, missing_left = -1, -1, False
    for turn in range(1 + has_missing):
        taken, squares_left, squares_right = 0, 0.0, 0.0
        for each in range(len(left)):
            left[each] = 0
        for each in range(known, len(entries) if turn else known):
            left[slot[entries[each] & LOW]] += amount[entries[each] & LOW]
            taken += tally[entries[each] & LOW]
        bar = _bar(best, weight, criterion)
        for place in range(known if has_missing and not turn else known - 1):
            item = entries[place] & LOW
            own, added = slot[item], amount[item]
            left[own] = now = left[own] + added
            taken += tally[item]
            on_left = float(taken >> WEIGHT)
            on_right = weight - on_left
            if criterion == at.ENTROPY:
                near = -x_log_x[int(on_left) & LOW] - x_log_x[int(on_right) & LOW]
                for each in range(len(left)):
                    near += x_log_x[int(left[each]) & LOW]
                    near += x_log_x[int(total[each] - left[each]) & LOW]
                if near < bar:
                    continue
            else:
                squares_left, squares_right = now * now, (total[0] - now) * (total[0] - now)
                if squares_left * on_right + squares_right * on_left < bar * on_left * on_right:
                    continue
            rank, following = entries[place] >> SHIFT, entries[place + 1] >> SHIFT
            is_tied = values[following & LOW] <= values[rank & LOW] + SAME
            if is_tied or not _is_allowed(taken, whole, leaf_rows, leaf_weight):
                continue
            if criterion == at.SQUARES:
                score = squares_left / on_left + squares_right / on_right
            else:
                score = -on_right * entropy(total, left, -1.0, on_right)
                score -= on_left * entropy(left, left, 0.0, on_left)
            if score > best:
                best, low, high = score, rank, following if place + 1 < known else -1
                missing_left = turn == 1 if has_missing else 2 * (taken & COUNT) > whole & COUNT
                bar = _bar(best, weight, criterion)
    return best, low, high, missing_left


@inlined
def _bar(best: float, weight: float, criterion: int) -> float:
    """What the cheap form of a score must reach, with room for rounding."""
    if criterion == at.SQUARES:
        return best * (1 - 1e-12)
    return best * _LOG_2 - 1e-11 * weight
