"""What the compiled loops pass to each other.

An *item* is a row, or all of a node's rows with one rank and class. An *entry* is an item's number
with a rank above it, so that a sorted list of entries is a feature in order. A *tally* is a weight
with a count of rows below it, so that one addition carries both.
"""

from typing import NamedTuple

from genbound._types import Array

GINI, ENTROPY, SQUARES = range(3)
SHIFT, LOW = 32, 2**32 - 1
# The columns of `Space.nodes`, and of `Space.facts`.
START, END, FIRST_OTHER, LAST_OTHER, DEPTH, CONSTANTS, CHILD = range(7)
IMPURITY, GAIN, MEAN = range(3)


class Limits(NamedTuple):
    criterion: int
    slots: int  # the classes; 1 for numbers
    features: int  # 0 for all, −1 for the root, −2 for the logarithm
    share_of_features: float
    depth: int
    leaves: int  # 0 for no limit
    split_rows: int
    leaf_rows: int
    leaf_share: float
    least_gain: float


class Ranked(NamedTuple):
    """One mask's features."""

    ranks: Array  # (features, 2n)
    values: Array  # feature f has the float32 value values[starts[f] + rank], with NaN last
    starts: Array
    first_missing: Array  # each feature's least rank of NaN
    list_of: Array  # each feature's row in `Space.lists`, or −1 if its ranks are counted instead


class Items(NamedTuple):
    slot: Array
    amount: Array  # the weight; for numbers, times the target
    tally: Array
    target: Array


class Space(NamedTuple):
    """Working memory. Each node owns a stretch of `rows`, of every list and of `others`."""

    rows: Array
    others: Array  # the rows that the tree predicts without training on them
    lists: Array
    entries: Array
    goes_left: Array
    bins: Array
    occupied: Array
    total: Array
    left: Array
    x_log_x: Array
    order: Array  # of the features, as the seeded draws have left it
    constants: Array
    nodes: Array
    facts: Array
    pending: Array
    heap: Array
