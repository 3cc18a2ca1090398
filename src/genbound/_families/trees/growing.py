"""Growing each mask's trees. Every row descends with the training rows, so no tree is kept."""

import math

import numpy as np

from genbound._families.trees import records as at
from genbound._families.trees.records import LOW, SHIFT, Items, Limits, Ranked, Space
from genbound._families.trees.splitting import (
    EPSILON,
    add_up,
    choose,
    divide,
    divide_list,
    impurity,
)
from genbound._jit import compiled, lean
from genbound._types import Array


@compiled
def grow_forest(
    mask: Array,
    weights: Array,
    seeds: Array,
    limits: Limits,
    data: Ranked,
    sorted_rows: Array,
    items: Items,
    space: Space,
    spare: Array | None,
    sums: Array,
) -> None:
    """Add each tree's output on all 2n rows to `sums`. `weights` are by tree and pair."""
    n, features = len(mask), len(data.ranks)
    most = limits.features if limits.features > 0 else int(limits.share_of_features * features)
    if limits.features < 0:
        most = int(math.sqrt(features) if limits.features == -1 else math.log2(features))
    for tree in range(len(seeds)):
        count, others, whole = 0, n, 0
        for pair in range(n):
            row, other, weight = (
                pair + n * mask[pair],
                pair + n - n * mask[pair],
                weights[tree, pair],
            )
            items.tally[row], items.tally[other] = weight << SHIFT | 1, 0
            items.amount[row] = weight * items.target[row]
            space.rows[count], space.others[others], space.others[pair] = row, row, other
            count, others, whole = count + (weight > 0), others + (weight == 0), whole + weight
        for feature in range(features):
            space.order[feature], place = feature, 0
            own = data.list_of[feature]
            if own >= 0:
                for entry in sorted_rows[own]:
                    space.lists[own, place] = entry
                    place += items.tally[entry & LOW] > LOW
        root = space.nodes[0]
        root[at.START], root[at.END], root[at.FIRST_OTHER], root[at.LAST_OTHER] = (
            0,
            count,
            0,
            others,
        )
        root[at.DEPTH] = root[at.CONSTANTS] = 0
        _grow(seeds[tree], max(most, 1), whole, limits, data, items, space, spare, sums)


@lean
def _grow(
    state: int,
    most: int,
    root_weight: int,
    limits: Limits,
    data: Ranked,
    items: Items,
    space: Space,
    spare: Array | None,
    sums: Array,
) -> None:
    """Depth first, the left child first; under a limit on leaves, the best gain first."""
    nodes, facts, total, left = space.nodes, space.facts, space.total, space.left
    criterion, leaf_weight = limits.criterion, limits.leaf_share * root_weight
    of_numbers = criterion == at.SQUARES
    made, waiting, heaped, splits_left = 1, 1, 0, limits.leaves - 1 if limits.leaves else LOW
    space.pending[0] = 0
    while waiting or heaped:
        if waiting:
            waiting -= 1
            number = space.pending[waiting]
            node, own = nodes[number], facts[number]
            rows = space.rows[node[at.START] : node[at.END]]
            whole, squares = add_up(rows, items, total, of_numbers)
            weight = float(whole >> SHIFT)
            if number == 0:
                own[at.IMPURITY] = impurity(total, total, 0.0, squares, weight, criterion)
            own[at.GAIN], own[at.MEAN], node[at.CHILD], feature = 0, total[0] / weight, -1, -1
            node[at.CONSTANTS] *= not limits.leaves
            if _may_split(node, own, limits) and weight >= 2 * leaf_weight:
                feature, cut, missing_left, state = choose(
                    node, whole, state, most, leaf_weight, limits, data, items, space, spare
                )
            if feature >= 0:
                rule = (
                    data.ranks[feature],
                    cut,
                    data.first_missing[feature] if missing_left else LOW,
                )
                size = divide(rows, *rule, space, spare)
                taken, squares_left = add_up(rows[:size], items, left, of_numbers)
                if of_numbers and 2 * size > len(rows):  # rounded as from the nearer end
                    left[0] = total[0]
                    for place in range(len(rows) - 1, size - 1, -1):
                        left[0] -= items.amount[rows[place]]
                on_left, on_right = float(taken >> SHIFT), float((whole - taken) >> SHIFT)
                first = impurity(left, left, 0.0, squares_left, on_left, criterion)
                second = impurity(total, left, -1.0, squares - squares_left, on_right, criterion)
                gain = own[at.IMPURITY] - on_right / weight * second - on_left / weight * first
                gain *= weight / root_weight
                if gain + EPSILON >= limits.least_gain:
                    own[at.GAIN], node[at.CHILD] = gain, made
                    facts[made, at.IMPURITY], facts[made + 1, at.IMPURITY] = first, second
                    _hand_down(node, size, feature, rule, limits, data, space)
                    made += 2
            if limits.leaves:
                _rise(space.heap, heaped, number, facts)
                heaped += 1
                continue
        else:
            heaped -= 1
            number = _pop(space.heap, heaped, facts)
        child = nodes[number, at.CHILD]
        if child < 0 or not splits_left:
            if limits.leaves:
                rows = space.rows[nodes[number, at.START] : nodes[number, at.END]]
                weight = float(add_up(rows, items, total, False)[0] >> SHIFT)
            _predict(nodes[number], facts[number, at.MEAN], weight, space, sums)
        else:
            space.pending[waiting], space.pending[waiting + 1] = child + 1, child
            waiting, splits_left = waiting + 2, splits_left - 1


@lean
def _may_split(node: Array, facts: Array, limits: Limits) -> bool:
    is_large = node[at.END] - node[at.START] >= limits.split_rows
    return bool(is_large and node[at.DEPTH] < limits.depth and facts[at.IMPURITY] > EPSILON)


@lean
def _hand_down(
    node: Array,
    size: int,
    feature: int,
    rule: tuple[Array, int, int],
    limits: Limits,
    data: Ranked,
    space: Space,
) -> None:
    """Give the two children their stretches of the lists and of the other rows."""
    child, start, end = node[at.CHILD], node[at.START], node[at.END]
    first, second = space.nodes[child], space.nodes[child + 1]
    for field in range(at.CHILD):
        first[field] = second[field] = node[field] + (field == at.DEPTH)
    first[at.END] = second[at.START] = start + size
    others = space.others[node[at.FIRST_OTHER] : node[at.LAST_OTHER]]
    middle = node[at.FIRST_OTHER] + divide(others, *rule, space, None)
    first[at.LAST_OTHER] = second[at.FIRST_OTHER] = middle
    facts = space.facts
    if _may_split(first, facts[child], limits) or _may_split(second, facts[child + 1], limits):
        for own in data.list_of[: len(data.list_of) if len(space.lists) else 0]:
            if own >= 0 and (own != data.list_of[feature] or rule[2] < LOW):
                divide_list(space.lists[own, start:end], space.goes_left, space.entries)


@lean
def _predict(node: Array, mean: float, weight: float, space: Space, sums: Array) -> None:
    for slot in range(len(sums)):
        share, out = mean if len(sums) == 1 else space.total[slot] / weight, sums[slot]
        if share:
            for row in space.rows[node[at.START] : node[at.END]]:
                out[row] += share
            for row in space.others[node[at.FIRST_OTHER] : node[at.LAST_OTHER]]:
                out[row] += share


@lean
def _rise(heap: Array, place: int, number: int, facts: Array) -> None:
    while place and facts[heap[(place - 1) // 2], at.GAIN] < facts[number, at.GAIN]:
        heap[place], place = heap[(place - 1) // 2], (place - 1) // 2
    heap[place] = number


@lean
def _pop(heap: Array, size: int, facts: Array) -> int:
    """Bottom-up, and to the right on a tie: equal gains then leave as from a C++ heap."""
    top, place = heap[0], 0
    while 2 * place + 1 < size:
        child = 2 * place + 1
        if child + 1 < size and facts[heap[child + 1], at.GAIN] >= facts[heap[child], at.GAIN]:
            child += 1
        heap[place], place = heap[child], child
    _rise(heap, place, heap[size], facts)
    return int(top)


@compiled
def rank_rows(
    levels: Array, sources: Array, rank_of_level: Array, data: Ranked, lists: Array
) -> None:
    """Fill the ranks of the features with a source, and sort those with a list by counting."""
    for feature in range(len(data.ranks)):
        if sources[feature] < 0:
            continue
        own = rank_of_level[data.starts[feature] : data.starts[feature + 1]]
        ranks, source = data.ranks[feature], levels[sources[feature]]
        for row in range(len(ranks)):
            ranks[row] = own[source[row]]
        if data.list_of[feature] >= 0:
            places, entries = np.zeros(len(own) + 1, np.int64), lists[data.list_of[feature]]
            for rank in ranks:
                places[rank + 1] += 1
            for rank in range(len(own)):
                places[rank + 1] += places[rank]
            for row in range(len(ranks)):
                entries[places[ranks[row]]] = ranks[row] << SHIFT | row
                places[ranks[row]] += 1
