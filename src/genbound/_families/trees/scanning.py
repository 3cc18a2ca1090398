"""The best cut of one feature at one node.

Sums of whole numbers are exact in any order, so a cut's score has scikit-learn's very bits, and
ties fall as they do there. A cheap test in front spares most cuts the divisions.
"""

import math

import numpy as np

from genbound._families.trees.records import ENTROPY, GINI, LOW, SHIFT, SQUARES, Items
from genbound._jit import lean, popcount
from genbound._types import Array

SAME = np.float32(1e-7)  # values this close cannot be cut apart
_LOG_2 = math.log(2)
# Its score, the ranks on its two sides (−1 if only NaN is on the right), and where NaN goes.
Cut = tuple[float, int, int, bool]


@lean
def count_ranks(
    rows: Array,
    ranks: Array,
    size: int,
    slots: int,
    items: Items,
    bins: Array,
    occupied: Array,
    entries: Array,
) -> int:
    """Pool the rows by rank and slot into further items, and list those. Gives their number."""
    slot, amount, tally = items.slot, items.amount, items.tally
    is_dense = len(rows) > 2 * size
    if slots == 1:
        for row in rows:
            at = np.uint64(2 * ranks[row])
            bins[at] += tally[row]
            bins[at + np.uint64(1)] += np.int64(amount[row])
    else:
        for row in rows:
            bins[np.uint64(ranks[row] * slots + slot[row])] += tally[row]
    if not is_dense and size <= 64:
        seen = 0
        for row in rows:
            seen |= 1 << ranks[row]
        occupied[0] = seen
    elif not is_dense:
        for row in rows:
            occupied[ranks[row] >> 6] |= 1 << (ranks[row] & 63)
    count, first, stride = 0, len(ranks), max(slots, 2)
    for word in range((size + 63) // 64):
        bits = -1 if is_dense else occupied[word]
        occupied[word] = 0
        while bits:
            rank = 64 * word + popcount((bits & -bits) - 1)
            bits &= bits - 1
            if rank >= size:
                break
            for each in range(slots):
                at, item = np.uint64(rank * stride + each), np.uint64(first + count)
                found = bins[at]
                slot[item], tally[item] = each, found
                amount[item] = bins[2 * rank + 1] if slots == 1 else found >> SHIFT
                entries[np.uint64(count)] = rank << SHIFT | np.int64(item)
                count += found != 0
                bins[at] = 0
            if slots == 1:
                bins[2 * rank + 1] = 0
    return count


@lean
def entropy(counts: Array, less: Array, sign: float, weight: float) -> float:
    """Of `counts` + sign·`less`."""
    found = 0.0
    for slot in range(len(counts)):
        count = counts[slot] + sign * less[slot]
        if count > 0:
            found -= count / weight * (math.log(count / weight) / _LOG_2)
    return found


@lean
def best_cut(
    entries: Array,
    known: int,
    values: Array,
    items: Items,
    total: Array,
    left: Array,
    x_log_x: Array,
    whole: int,
    criterion: int,
    leaf_rows: int,
    leaf_weight: float,
    best: float,
) -> Cut:
    """The first cut with the highest score above `best`. Entries from `known` on are NaN."""
    slot, amount, tally = items.slot, items.amount, items.tally
    weight, has_missing = float(whole >> SHIFT), known < len(entries)
    low, high, missing_left = -1, -1, False
    for turn in range(1 + has_missing):
        taken = 0
        for each in range(len(left)):
            left[each] = 0
        for entry in entries[known : len(entries) if turn else known]:
            left[slot[entry & LOW]] += amount[entry & LOW]
            taken += tally[entry & LOW]
        squares_left = squares_right = 0.0
        for each in range(len(left)):
            squares_left += left[each] ** 2
            squares_right += (total[each] - left[each]) ** 2
        bar = _bar(best, weight, criterion)
        for place in range(known if has_missing and not turn else known - 1):
            item = entries[place] & LOW
            own, added = slot[item], amount[item]
            before = left[own]
            left[own] = now = before + added
            taken += tally[item]
            on_left = float(taken >> SHIFT)
            on_right = weight - on_left
            if criterion == ENTROPY:
                near = -x_log_x[int(on_left)] - x_log_x[int(on_right)]
                for each in range(len(left)):
                    near += x_log_x[int(left[each])] + x_log_x[int(total[each] - left[each])]
                if near < bar:
                    continue
            else:
                if criterion == GINI:
                    squares_left += added * (before + now)
                    squares_right -= added * (2 * total[own] - before - now)
                else:
                    squares_left, squares_right = now * now, (total[0] - now) * (total[0] - now)
                if squares_left * on_right + squares_right * on_left < bar * on_left * on_right:
                    continue
            rank, following = entries[place] >> SHIFT, entries[place + 1] >> SHIFT
            count, rest = taken & LOW, (whole - taken) & LOW
            if values[following] <= values[rank] + SAME:
                continue
            if min(count, rest) < leaf_rows or min(on_left, on_right) < leaf_weight:
                continue
            if criterion == SQUARES:
                score = squares_left / on_left + squares_right / on_right
            elif criterion == GINI:
                score = -on_right * (1 - squares_right / (on_right * on_right))
                score -= on_left * (1 - squares_left / (on_left * on_left))
            else:
                score = -on_right * entropy(total, left, -1.0, on_right)
                score -= on_left * entropy(left, left, 0.0, on_left)
            if score > best:
                best, low, high = score, rank, following if place + 1 < known else -1
                missing_left = turn == 1 if has_missing else count > rest
                bar = _bar(best, weight, criterion)
    return best, low, high, missing_left


@lean
def _bar(best: float, weight: float, criterion: int) -> float:
    """What the cheap form of a score must reach, with room for rounding."""
    if criterion == SQUARES:
        return best * (1 - 1e-12)
    return (best + weight if criterion == GINI else best * _LOG_2) - 1e-11 * weight
