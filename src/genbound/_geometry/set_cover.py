"""The fewest sets that cover all elements: a cover, and a proven lower end."""

import math
import warnings
from dataclasses import dataclass
from typing import Literal

import numpy as np
import scipy.sparse
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse.csgraph import connected_components

from genbound._geometry.effort import Effort
from genbound._geometry.reductions import Reduced
from genbound._geometry.search_kernels import shrink_cover
from genbound._types import Array

Proof = Literal["packing", "dual", "solver"]

# Memberships up to which the exact solver is worth its time.
EXACT_LIMIT = 60_000
_COUNTED_EXACT_LIMIT = 1000
_WINDOW = 1500
_WORK_PER_ROUND = 2e7


@dataclass(frozen=True)
class SetCover:
    chosen: Array
    lower: int
    proof: Proof


def cover_sets(members: scipy.sparse.csr_array, start: Array, effort: Effort) -> SetCover:
    """`members` has a row for each set and a column for each element; `start` is some cover."""
    if members.nnz > EXACT_LIMIT:
        whole = _Search(members, start)
        for _ in effort.rounds():
            whole.improve(effort)
            if not whole.is_open:
                break
        return SetCover(whole.chosen, whole.lower, whole.proof)
    reduced = Reduced(members)
    groups = _independent_groups(reduced.members)
    parts = [_Search(_without_empty_columns(reduced.members[group]), None) for group in groups]
    for number in effort.rounds():
        waiting = [part for part in parts if part.is_open]
        if not waiting:
            break
        for place, part in enumerate(waiting):
            part.improve(effort)
            if part.is_open and (number or part.members.nnz < 1500):
                part.solve(effort if place + 1 == len(waiting) else effort.share(0.5))
    picked = [group[part.chosen] for group, part in zip(groups, parts, strict=True)]
    chosen = reduced.restore(np.concatenate([np.empty(0, int), *picked]))
    by_dual = parts and all(part.proof == "dual" for part in parts)
    lower = reduced.paid + sum(part.lower for part in parts)
    return SetCover(min(chosen, start, key=len), lower, "dual" if by_dual else "solver")


def _independent_groups(members: scipy.sparse.csr_array) -> list[Array]:
    """Groups of sets that share no element with other groups, the smallest first."""
    if not members.nnz:
        return []
    count, group = connected_components(members @ members.T, directed=False)
    return sorted((np.flatnonzero(group == number) for number in range(count)), key=len)


def _without_empty_columns(members: scipy.sparse.csr_array) -> scipy.sparse.csr_array:
    return members[:, np.unique(members.indices)]


class _Search:
    def __init__(self, members: scipy.sparse.csr_array, start: Array | None) -> None:
        self.members = members.astype(float)
        self.holders = self.members.T.tocsr()
        if start is None:
            sizes = scipy.sparse.diags_array(np.diff(members.indptr).astype(float))
            start = np.unique((self.holders @ sizes).argmax(axis=1))
        self.chosen = start.astype(np.int32)
        self.lower = 1
        self.proof: Proof = "dual"
        self._state = np.ones(1, np.uint64)
        self._rng = np.random.default_rng(0)
        self._primal, self._dual = np.zeros(members.shape[0]), np.zeros(members.shape[1])

    @property
    def is_open(self) -> bool:
        return self.lower < len(self.chosen)

    def improve(self, effort: Effort) -> None:
        self._raise_dual()
        elements = self.members.shape[1]
        if elements <= 2 * _WINDOW:
            self.chosen = self._shrunk(self.members, self.chosen, self.lower)
            return
        # On a large problem the search's gaps scatter and never close, so it takes one region at
        # a time. Points that are near in space have near numbers.
        for first in range(-int(self._rng.integers(_WINDOW)), elements, _WINDOW):
            if not (effort.left and self.is_open):
                break
            near = np.isin(self.chosen, self.holders[max(first, 0) : first + _WINDOW].indices)
            bare = np.flatnonzero(self.members[self.chosen[~near]].sum(axis=0) == 0)
            if len(bare):
                sets = np.union1d(self.holders[bare].indices, self.chosen[near])
                start = np.searchsorted(sets, self.chosen[near])
                found = sets[self._shrunk(self.members[sets][:, bare], start, 1)]
                self.chosen = np.concatenate([self.chosen[~near], found])

    def _shrunk(self, members: scipy.sparse.csr_array, start: Array, goal: int) -> Array:
        holders = members.T.tocsr()
        sets, elements = members.shape
        steps = min(
            200 * elements, int(_WORK_PER_ROUND * sets * elements / members.nnz**2) + 2 * len(start)
        )
        best = start.astype(np.int32)
        weights = np.full(elements, 30, np.int64)
        size = shrink_cover(*csr(members), *csr(holders), best, weights, goal, steps, self._state)
        return best[:size]

    def _raise_dual(self) -> None:
        """Weights on the elements under which no set weighs more than 1 sum to a lower end.

        They come from primal–dual steps on the linear relaxation, and are then scaled to hold.
        """
        primal_step, dual_step = 1 / np.diff(self.members.indptr), 1 / np.diff(self.holders.indptr)
        x, y = self._primal, self._dual
        for _ in range(int(np.clip(1e8 / self.members.nnz, 10, 150))):
            previous, y = y, np.maximum(y + dual_step * (1 - self.holders @ x), 0)
            x = np.maximum(x + primal_step * (self.members @ (2 * y - previous) - 1), 0)
        self._primal, self._dual = x, y
        load = (self.members @ y)[self.holders.indices]
        heaviest = np.maximum.reduceat(load, self.holders.indptr[:-1])
        self._prove(float((y / np.maximum(heaviest, 1e-12)).sum()), "dual")

    def solve(self, effort: Effort) -> None:
        """Branch and cut, looking only for covers smaller than the one in hand."""
        counted = effort.deadline is None
        if not effort.left or (counted and self.members.nnz > _COUNTED_EXACT_LIMIT):
            return
        limit = {"node_limit": 20} if counted else {"time_limit": effort.left}
        with warnings.catch_warnings():
            # SciPy passes HiGHS's objective_bound on, and warns that it does.
            warnings.filterwarnings("ignore", "Unrecognized options")
            result = milp(
                np.ones(self.members.shape[0]),
                constraints=LinearConstraint(self.holders, lb=1),
                integrality=1,
                bounds=Bounds(0, 1),
                options={"objective_bound": len(self.chosen) - 0.99, "mip_rel_gap": 0, **limit},
            )
        if result.x is not None:
            found = np.flatnonzero(result.x > 0.5).astype(np.int32)
            if len(found) < len(self.chosen) and self.members[found].sum(axis=0).all():
                self.chosen = found
        if result.status == 2:  # infeasible: nothing is smaller
            self._prove(len(self.chosen), "solver")
        elif (bound := result.get("mip_dual_bound")) is not None and math.isfinite(bound):
            self._prove(min(bound, len(self.chosen)), "solver")

    def _prove(self, bound: float, proof: Proof) -> None:
        whole = math.ceil(bound - 1e-4)
        if whole > self.lower:
            self.lower, self.proof = whole, proof


def csr(matrix: scipy.sparse.csr_array) -> tuple[Array, Array]:
    """Row starts and column numbers in the one type for which the kernels are compiled."""
    return matrix.indptr.astype(np.int32, copy=False), matrix.indices.astype(np.int32, copy=False)
