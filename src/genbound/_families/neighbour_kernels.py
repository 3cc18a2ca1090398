"""Loops over sorted lists of neighbours."""

import numpy as np

from genbound._geometry.search_kernels import next_random
from genbound._jit import compiled
from genbound._types import Array


@compiled
def keep_smallest(table: Array, offsets: Array, values: Array, places: Array) -> None:
    """The least entries of each row of table + offsets, in order. `values` starts at +∞."""
    width = values.shape[1]
    for i in range(len(table)):
        row, kept, where = table[i], values[i], places[i]
        worst = np.inf
        for j in range(len(row)):
            value = row[j] + offsets[j]
            if value < worst:
                at = min(j, width - 1)
                while at > 0 and kept[at - 1] > value:
                    kept[at], where[at] = kept[at - 1], where[at - 1]
                    at -= 1
                kept[at], where[at] = value, j
                worst = kept[width - 1]


@compiled
def vote(
    lists: Array,
    lengths: Array,
    labels: Array,
    used: Array,
    k: int,
    classes: int,
    out: Array,
    sums: Array,
) -> None:
    """Each row's prediction in each lane of `used` (2n, lanes); −1 if a list is too short.

    If `sums` has rows, they get the sum of the voters' labels.
    """
    lanes, one, needed = used.shape[1], np.uint8(1), np.uint8(k)
    taken, most = np.zeros(lanes, np.uint8), np.zeros(lanes, np.uint8)
    votes = np.zeros((classes, lanes), np.uint8)
    for i in range(len(lists)):
        fewest = np.uint8(0)
        for j in lists[i, : lengths[i]]:
            present, tally = used[j], votes[labels[j]]
            for lane in range(lanes):
                counts = present[lane] & (one if taken[lane] < needed else np.uint8(0))
                taken[lane] += counts
                tally[lane] += counts
            fewest = needed
            for lane in range(lanes):
                fewest = min(fewest, taken[lane])
            if fewest == needed:
                break
        winner = out[i]
        for label in range(classes):
            tally, code = votes[label], np.int8(label)
            for lane in range(lanes if len(sums) else 0):
                sums[i, lane] += label * tally[lane]
            for lane in range(lanes):
                winner[lane] = code if tally[lane] > most[lane] else winner[lane]
                most[lane] = max(most[lane], tally[lane])
                tally[lane] = 0
        for lane in range(lanes):
            winner[lane] = winner[lane] if taken[lane] == needed else np.int8(-1)
            taken[lane] = most[lane] = 0


@compiled
def _wins(starts: Array, rows: Array, good: Array, goal: int, used: Array, majority: int) -> bool:
    ayes = noes = 0
    for at in range(starts[goal], starts[goal + 1]):
        if used[rows[at]]:
            ayes += good[at]
            noes += 1 - good[at]
            if ayes == majority or noes == majority:
                break
    return noes < majority


@compiled
def anneal_mask(
    starts: Array,
    rows: Array,
    good: Array,
    reader_starts: Array,
    readers: Array,
    majority: int,
    chances: Array,
    used: Array,
    state: Array,
) -> None:
    """Flip pairs in `used` so that more goals see a majority of good neighbours first."""
    n, goals = len(used) // 2, len(starts) - 1
    won, now = np.zeros(goals, np.bool_), np.zeros(goals, np.bool_)
    for goal in range(goals):
        won[goal] = _wins(starts, rows, good, goal, used, majority)
    for chance in chances:
        for pair in range(n):
            used[pair], used[n + pair] = used[n + pair], used[pair]
            gain = np.int64(0)
            for goal in readers[reader_starts[pair] : reader_starts[pair + 1]]:
                now[goal] = _wins(starts, rows, good, goal, used, majority)
                gain += np.int64(now[goal]) - np.int64(won[goal])
            if gain > 0 or next_random(state, 2**20) < 2**19 * chance**-gain:
                for goal in readers[reader_starts[pair] : reader_starts[pair + 1]]:
                    won[goal] = now[goal]
            else:
                used[pair], used[n + pair] = used[n + pair], used[pair]
