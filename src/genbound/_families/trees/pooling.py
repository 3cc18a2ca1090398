"""A feature with few values needs no sorted list: a node's rows are counted by rank instead."""

import numpy as np

from genbound._families.trees import records as at
from genbound._families.trees.records import SHIFT, WEIGHT, Items, Limits, Space
from genbound._jit import inlined, lean, popcount
from genbound._types import Array


@inlined
def pool(
    node: Array,
    feature: int,
    size: int,
    limits: Limits,
    items: Items,
    space: Space,
    two: int | None,
) -> int:
    """Pool the rows by rank and slot into further items, and list those. Gives their number."""
    rows, ranks = space.rows[node[at.START] : node[at.END]], space.ranks[:, feature]
    slot, amount, tally = items.slot, items.amount, items.tally
    bins, occupied, of_numbers = space.bins, space.occupied, limits.criterion == at.SQUARES
    slots = limits.slots if two is None else 1  # a tally has both classes
    is_dense, is_marked = len(rows) > 2 * size, False
    if len(space.counts) and len(rows) >= at.LARGE:
        kept, is_dense = (
            space.counts[node[at.START] // at.LARGE, space.first_count[feature] :],
            True,
        )
        for rank in range(size):
            bins[rank] = kept[rank]
    elif of_numbers:
        for row in rows:
            bins[ranks[row]] += tally[row]
            bins[np.uint64(size + ranks[row])] += np.int64(amount[row])
    elif slots > 1:
        for row in rows:
            bins[np.uint64(ranks[row] * slots + slot[row])] += tally[row]
    elif is_dense:
        for row in rows:
            bins[ranks[row]] += tally[row]
    elif size > 64:
        for row in rows:
            rank = ranks[row]
            bins[rank] += tally[row]
            occupied[np.uint64(rank >> 6)] |= 1 << np.int64(rank & 63)
        is_marked = True
    else:
        seen = 0
        for row in rows:
            rank = ranks[row]
            bins[rank] += tally[row]
            seen |= 1 << int(np.int64(rank & 63))
        occupied[0], is_marked = seen, True
    if not (is_dense or is_marked):
        for row in rows:
            occupied[np.uint64(ranks[row] >> 6)] |= 1 << np.int64(ranks[row] & 63)
    count, first = np.uint64(0), np.uint64(len(ranks))
    for word in range((size + 63) >> 6):
        bits = occupied[word] if not is_dense else -1 if size >> 6 > word else (1 << size % 64) - 1
        occupied[word] = 0
        while bits:
            rank = 64 * word + popcount((bits & -bits) - 1)
            bits &= bits - 1
            for each in range(slots):
                own, item = np.uint64(rank * slots + each), first + count
                tally[item] = found = bins[own]
                bins[own], space.entries[count] = 0, rank << SHIFT | np.int64(item)
                count += np.uint64(found != 0)
                if of_numbers:
                    amount[item], bins[size + rank] = bins[size + rank], 0
                elif slots > 1:
                    slot[item], amount[item] = each, found >> WEIGHT
    return int(np.int64(count))


@lean
def count_all(rows: Array, ranks: Array, tally: Array, first_count: Array, counts: Array) -> None:
    for place in range(len(counts)):
        counts[place] = 0
    for row in rows:  # row by row, since a sparse feature would wait on one count again and again
        own, added = ranks[row], tally[row]
        for feature in range(len(own)):
            if first_count[feature] < first_count[feature + 1]:
                counts[np.uint64(first_count[feature] + own[feature])] += added


@inlined
def hand_down_counts(smaller: Array, larger: Array, tally: Array, space: Space) -> None:
    """Only the smaller child is counted. The larger has what is left of its parent's counts."""
    counts, rows = space.counts, space.rows[smaller[at.START] : smaller[at.END]]
    if not len(counts) or larger[at.END] - larger[at.START] < at.LARGE:
        return
    spare, parent = (
        counts[len(counts) - 1],
        counts[min(smaller[at.START], larger[at.START]) // at.LARGE],
    )
    count_all(rows, space.ranks, tally, space.first_count, spare)
    rest, own = counts[larger[at.START] // at.LARGE], counts[smaller[at.START] // at.LARGE]
    # LLVM gives up its vector loop if it finds that two of the arrays are one.
    if (
        larger[at.START] < smaller[at.START]
        or smaller[at.START] // at.LARGE == larger[at.START] // at.LARGE
    ):
        for place in range(len(spare)):
            parent[place] -= spare[place]
    else:
        for place in range(len(spare)):
            rest[place] = parent[place] - spare[place]
    for place in range(len(spare) if len(rows) >= at.LARGE else 0):
        own[place] = spare[place]
