"""Cuts for targets that are not whole numbers.

Their sums depend on the order of the rows, and in a small node that rounding breaks the ties
between features. So the rows take the path that they take in scikit-learn: an introsort with a
three-way partition, which is not stable, and a partition from both ends.
"""

import math

from genbound._families.trees.records import LOW, SHIFT, WEIGHT, Items
from genbound._families.trees.scanning import SAME, Cut
from genbound._jit import lean
from genbound._types import Array


@lean
def sort_rows(rows: Array, ranks: Array, first_missing: int, entries: Array, stack: Array) -> None:
    """Fill `entries`, with NaN last. Equal values must have equal ranks."""
    for place in range(len(rows)):
        entries[place] = ranks[rows[place]] << SHIFT | rows[place]
    place, known = 0, len(rows)
    while place < known:
        if entries[known - 1] >> SHIFT < first_missing:
            if entries[place] >> SHIFT < first_missing:
                place += 1
                continue
            entries[place], entries[known - 1] = entries[known - 1], entries[place]
        known -= 1
    stack[0], stack[1], stack[2], top = 0, known, 2 * int(math.log2(max(known, 1))), 3
    while top:
        top -= 3
        start, end, depth = stack[top], stack[top + 1], stack[top + 2]
        while end - start > 15 and depth > 0:
            depth -= 1
            less, more = _three_ways(entries[start:end])
            stack[top], stack[top + 1], stack[top + 2] = start, start + less, depth
            top, start = top + 3, start + more
        if end - start > 15:
            _heapsort(entries[start:end])
        for place in range(start + 1, end):
            entry, at = entries[place], place
            while at > start and entries[at - 1] > entry | LOW:
                entries[at], at = entries[at - 1], at - 1
            entries[at] = entry


@lean
def _three_ways(part: Array) -> tuple[int, int]:
    a, b, c = part[0] >> SHIFT, part[len(part) // 2] >> SHIFT, part[len(part) - 1] >> SHIFT
    pivot = max(min(a, b), min(max(a, b), c))
    less, place, more = 0, 0, len(part)
    while place < more:
        entry = part[place]
        if entry >> SHIFT > pivot:
            more -= 1
            part[place], part[more] = part[more], entry
            continue
        if entry >> SHIFT < pivot:
            part[place], part[less] = part[less], entry
            less += 1
        place += 1
    return less, more


@lean
def _heapsort(part: Array) -> None:
    size = len(part)
    for turn in range(size + size // 2 - 1, 0, -1):
        node, end = max(turn - size, 0), min(turn, size)
        if turn < size:
            part[0], part[end] = part[end], part[0]
        while True:
            largest = node
            for child in range(2 * node + 1, min(2 * node + 3, end)):
                largest = child if part[child] > part[largest] | LOW else largest
            if largest == node:
                break
            part[node], part[largest], node = part[largest], part[node], largest


@lean
def best_cut_in_order(
    entries: Array,
    known: int,
    values: Array,
    items: Items,
    total: float,
    whole: int,
    leaf_rows: int,
    leaf_weight: float,
    best: float,
    spare: Array,
) -> Cut:
    """As `best_cut`. It leaves NaN in front, where the second search wants it."""
    size, missing = len(entries), len(entries) - known
    low, high, missing_left = -1, -1, False
    for turn in range(1 + (missing > 0)):
        if turn:
            for place in range(size):
                spare[(place + missing) % size] = entries[place]
            for place in range(size):
                entries[place] = spare[place]
        done, left, taken = 0, 0.0, 0
        for place in range(1 + turn * missing, size if turn or not missing else known + 1):
            rank, following = entries[place - 1] >> SHIFT, entries[place] >> SHIFT
            if values[following] <= values[rank] + SAME or min(place, size - place) < leaf_rows:
                continue
            if place - done <= size - place:  # from whichever end is nearer
                for entry in entries[done:place]:
                    left, taken = left + items.amount[entry & LOW], taken + items.tally[entry & LOW]
            else:
                left, taken = total, whole
                for back in range(size - 1, place - 1, -1):
                    row = entries[back] & LOW
                    left, taken = left - items.amount[row], taken - items.tally[row]
            done, on_left, on_right = place, taken >> WEIGHT, (whole - taken) >> WEIGHT
            score = left * left / on_left + (total - left) * (total - left) / on_right
            if score > best and min(on_left, on_right) >= leaf_weight:
                best, low, high = score, rank, -1 if place == known and not turn else following
                missing_left = turn == 1 if missing else place > size - place
    return best, low, high, missing_left


@lean
def divide_from_both_ends(rows: Array, ranks: Array, cut: int, first_left: int) -> int:
    place, end = 0, len(rows)
    while place < end:
        if not cut < ranks[rows[place]] < first_left:
            place += 1
        else:
            end -= 1
            rows[place], rows[end] = rows[end], rows[place]
    return end
