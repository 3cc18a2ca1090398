"""The batcher of trees and forests."""

import math
import re
from numbers import Integral
from typing import Any

import numpy as np
import sklearn
from scipy.special import xlogy

from genbound._arrays import as_bytes
from genbound._checks import require
from genbound._families.outcomes import of_numbers, of_probabilities, require_one_target
from genbound._families.preparation.blocks import has_no_holes
from genbound._families.preparation.prepared import Preparation
from genbound._families.protocols import Batch, Batcher
from genbound._families.structure import structure_of
from genbound._families.trees import records
from genbound._families.trees.ranking import Ranking
from genbound._families.trees.records import Extras, Items, Limits, Space
from genbound._retraining.training_sets import by_size
from genbound._types import Array, Rows

_CRITERIA = {
    "gini": records.GINI,
    "entropy": records.ENTROPY,
    "log_loss": records.ENTROPY,
    "squared_error": records.SQUARES,
}
_UNCHANGED: dict[str, Any] = {
    "splitter": "best",
    "class_weight": None,
    "ccp_alpha": 0,
    "monotonic_cst": None,
}
IS_RECENT = tuple(map(int, re.findall(r"\d+", sklearn.__version__)[:2])) >= (1, 9)
_LARGEST_SEED = 2**31 - 1
_MOST_CELLS = 2**25
_BATCH_WORK = 2**22  # rows × features × trees


class Trees(Batcher):
    takes_pipelines, checks = True, 2

    def __init__(self, estimator: Any, X: Rows, y: Rows, loss: Any) -> None:
        super().__init__(estimator, X, y, loss)
        earlier, model = (structure := structure_of(estimator)).earlier, structure.last
        self.name = "random forests" if hasattr(model, "n_estimators") else "decision trees"
        require_plain_tree(model)
        self._model = model
        self._limits = limits_of(model, self.n, require_one_target(model, loss))
        require(self.n * getattr(model, "n_estimators", 1) <= _MOST_CELLS, "it has too many trees")
        self._weights, self._seeds = draws(model, self.n)
        require(self._weights[0].sum() <= records.COUNT, "there are too many rows")
        self._targets = np.ones(2 * self.n) if loss.classes is not None else loss.targets[:, 0]
        heaviest = float(np.abs(self._targets).max()) ** 2 * 2 * self._weights[0].sum()
        self._in_order = bool((self._targets % 1).any() or heaviest >= 2**53)
        self._preparation = prepared = Preparation(earlier, X)
        self.X = None  # or every worker would get this copy too
        require(not (self._in_order and prepared.is_sparse), "sparse rows are summed differently")
        # Earlier versions differ here, in ways that a check of two fits could miss.
        is_plain = not self._in_order and all(map(has_no_holes, prepared.layout))
        require(is_plain or IS_RECENT, "missing cells and real targets need scikit-learn 1.9")
        tried = _tried(self._limits, prepared.width)
        self._ranking = Ranking(
            prepared.layout, tried, in_order=self._in_order, slots=self._limits.slots
        )
        require(2 * self.n * self._limits.slots <= _MOST_CELLS, "there are too many classes")
        work = self.n * (tried + self._limits.slots) * len(self._seeds)
        self.batch_size = int(np.clip(_BATCH_WORK // work, 1, prepared.batch_size))
        shape = self.n, prepared.raw_width, self._limits.slots
        is_forest = hasattr(model, "n_estimators")
        self.cost = cost_of_forest(len(self._seeds), *shape) if is_forest else cost_of_tree(*shape)

    def fit_sets(self, sets: Array) -> Batch:
        from genbound._families.trees.growing import grow_forests

        prepared, groups, slots = self._preparation.of(sets), by_size(sets), self._limits.slots
        tables, sums = self._ranking.of(prepared), np.zeros((len(sets), slots, 2 * self.n))
        memory, first = self._memory(max(groups)), groups[min(groups)][0]
        memory += self._optional_memory(max(groups))
        for size, places in groups.items():  # the draws and the limits follow the size
            weights = self._weights if size == self.n else draws(self._model, size)[0]
            if weights[0].sum() > records.COUNT:
                prepared.doubtful[places] = True
                continue
            forest = weights, self._seeds, limits_of(self._model, size, slots)
            grow_forests(as_bytes(sets), places, first, *forest, tables, sums, *memory)
        if len(self._seeds) > 1:
            sums /= len(self._seeds)
        if self.loss.classes is None:
            return of_numbers(self.loss, sums[:, 0], prepared.doubtful)
        return of_probabilities(self.loss, sums, prepared.doubtful)

    def _memory(self, n: int) -> tuple[Any, ...]:
        """For training sets of up to n rows."""
        total, slots, sizes = 2 * self.n, self._limits.slots, self._ranking.sizes
        slot = np.zeros(total + n + slots + 1, np.uint32)
        if self.loss.classes is not None:
            slot[:total] = self.loss.codes
        first_count = np.r_[0, np.where(self._ranking.listed, 0, sizes).cumsum()]
        keeps_counts = (
            self._limits.criterion == records.GINI_OF_TWO
            and 2 * _tried(self._limits, len(sizes)) > len(sizes)
            and 0 < first_count[-1] <= min(2 * records.LARGE * len(sizes), _MOST_CELLS * 16 // n)
        )
        space = Space(
            rows=np.empty(n + 1, np.uint32),
            others=np.empty(total + 1, np.uint32),
            ranks=np.empty((total, len(sizes)), np.uint16 if sizes.max() < 2**16 else np.uint32),
            sorted_rows=np.empty((self._ranking.listed.sum(), total), np.int64),
            picked=np.empty(total + 1, np.uint32),
            picked_lists=np.empty((self._ranking.listed.sum(), n + 1), np.int64),
            lists=np.empty((self._ranking.listed.sum(), n + 1), np.int64),
            entries=np.empty(2 * n + 1, np.int64),
            is_marked=np.zeros(total, np.uint8),
            bins=np.zeros(sizes.max() * max(slots, 2), np.int64),
            occupied=np.zeros(sizes.max() // 64 + 1, np.int64),
            counts=np.empty(
                (n // records.LARGE + 2 if keeps_counts else 0, first_count[-1]), np.int64
            ),
            first_count=first_count,
            order=np.empty(len(sizes), np.int64),
            constants=np.empty(len(sizes), np.int64),
            nodes=np.empty((2 * n + 1, records.TALLY + 1), np.int64),
            facts=np.empty((2 * n + 1, records.SUMS + slots)),
            pending=np.empty(n + 2, np.int64),
            heap=np.empty(n + 2, np.int64),
        )
        items = Items(
            slot, np.empty(len(slot)), np.empty(len(slot), np.int64), self._targets.copy()
        )
        return items, space

    def _optional_memory(self, n: int) -> tuple[Any, ...]:
        """The arguments of `grow_forests` that are None unless this learner needs them."""
        criterion, slots, extras = self._limits.criterion, self._limits.slots, None
        if criterion in (records.ENTROPY, records.SQUARES) and not self._in_order:
            weights = np.arange(max(self._weights[0].sum(), n) + 1)
            extras = Extras(np.empty(slots), xlogy(weights, weights))
        return (
            2 if criterion == records.GINI_OF_TWO else None,
            np.zeros((3, slots), np.int64) if criterion == records.GINI else None,
            extras,
            np.empty(n + 400, np.int64) if self._in_order else None,
        )


def require_plain_tree(model: Any) -> None:
    for key, value in _UNCHANGED.items():
        is_kept = np.array_equal(getattr(model, key, value), value)
        require(is_kept, f"its fast path does not reproduce {key}")
    require(model.criterion in _CRITERIA, f"its fast path lacks {model.criterion}")
    require(isinstance(model.random_state, Integral), "its seed is no number")


def cost_of_tree(n: int, features: int, classes: int) -> float:
    """Of one batched fit, in milliseconds. A regressor has one class."""
    return 0.1 + _cuts(n, classes) * math.sqrt(features * min(features, 10 + features / 8)) / 7000


def cost_of_forest(trees: int, n: int, features: int, classes: int) -> float:
    tried = math.sqrt(features) if classes > 1 else features
    return trees / 100 * (2 + _cuts(n, classes) * (tried + 2) / 150)


def _cuts(n: int, classes: int) -> float:
    return float(n * max(n / 1500, 1) ** 0.15 * {1: 3, 2: 1}.get(classes, 1.5))


def limits_of(model: Any, n: int, slots: int) -> Limits:
    def rows(limit: float) -> int:
        return int(limit) if isinstance(limit, Integral) else math.ceil(limit * n)

    features = {"sqrt": -1, "log2": -2, None: 1.0}.get(model.max_features, model.max_features)
    is_count = isinstance(features, Integral)
    return Limits(
        criterion=records.GINI_OF_TWO
        if (model.criterion, slots) == ("gini", 2)
        else _CRITERIA[model.criterion],
        slots=slots,
        features=int(features) if is_count else 0,
        share_of_features=0.0 if is_count else float(features),
        depth=int(model.max_depth or n),
        leaves=int(model.max_leaf_nodes or 0),
        split_rows=max(rows(model.min_samples_split), 2 * rows(model.min_samples_leaf)),
        leaf_rows=rows(model.min_samples_leaf),
        leaf_share=float(model.min_weight_fraction_leaf),
        least_gain=float(model.min_impurity_decrease),
    )


def _tried(limits: Limits, features: int) -> int:
    """About how many features a node tries."""
    some = limits.features if limits.features > 0 else limits.share_of_features * features
    return max(1, int(math.sqrt(features) if limits.features < 0 else min(some, features)))


def draws(model: Any, n: int) -> tuple[Array, Array]:
    """Each tree's weight for each of n training rows, and its seed. Any n rows share them."""
    generator = np.random.RandomState(model.random_state)
    trees = getattr(model, "n_estimators", 0)
    seeds = [generator.randint(_LARGEST_SEED) for _ in range(trees)] or [model.random_state]
    size = getattr(model, "max_samples", None) or n
    size = size if isinstance(size, Integral) else max(int(size * n), 1)
    weights, states = np.ones((len(seeds), n), np.int64), []
    for own, seed in zip(weights, seeds, strict=True):
        generator.seed(seed)
        states.append(generator.randint(_LARGEST_SEED) or 1)
        if getattr(model, "bootstrap", False):
            generator.seed(seed)
            own[:] = np.bincount(generator.randint(0, n, size), minlength=n)
    return weights, np.array(states, np.int64)
