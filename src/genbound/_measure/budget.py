"""The number of fits with which a run ends soon.

The rows are never cut, since a learner on fewer rows is another learner, and can lose where it
would win. No clock is read, so one call gives one result.
"""

import functools
import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from genbound._checks import check_count
from genbound._data.rows import LARGE_CELLS
from genbound._data.units import Units
from genbound._families.protocols import Proposer
from genbound._families.routes import choose_route, first_batcher, proposers_of
from genbound._families.structure import structure_of
from genbound._measure.errors import ENOUGH_FITS
from genbound._measure.fit_costs import cost_of_fit, cost_of_solver, width_of
from genbound._measure.problems import BRIEF_FITS, MOST_LOSSES, Plan
from genbound._measure.search.bracket import PAIRS
from genbound._retraining.execution import one_thread
from genbound._retraining.fits import Problem
from genbound._types import Array

MOST_FITS, MOST_STUDY_FITS, FEWEST_FITS = 2000, 60, 6
_MILLISECONDS = 20_000
_START = 4000  # of a command, with its imports and its report
_MOST_FITS_PER_PAIR = 800  # a search among few masks gains nothing from more
_LARGE_CELLS = 5_000_000  # such a table gets four times as long
_FITS_FOR_DRIFT = 50
_SEARCH_SHARE = 0.6
_CHECKS = 4  # real fits
_WORTH_WORKERS = 15_000


@dataclass(frozen=True)
class Budget:
    fits: int
    milliseconds: tuple[float, ...]  # for each measurement, in the order in which they run
    wants_workers: bool = False  # they save more than their start takes, and fit in memory

    def notes(self, option: str, most: int = MOST_FITS) -> list[str]:
        """`option` is what the reader types in front of a number of fits."""
        if self.fits >= most:
            return []
        more = ENOUGH_FITS if self.fits < ENOUGH_FITS else most
        return [f"To end soon, it chose {self.fits:,} fits. For more, pass {option}{more}."]


@dataclass(frozen=True)
class _Run:
    """What one measurement costs."""

    n: int
    start: float
    each: float  # of the first MOST_FITS fits
    deeper: float | None  # of a later one, where known
    confirmation: float  # of one witness by a real fit
    is_threaded: bool
    is_known: bool  # otherwise these costs are guesses, and limit nothing

    @property
    def most_fits(self) -> int:
        return MOST_LOSSES // (2 * self.n)

    def time(self, fits: Array) -> Array:
        first, witnesses = np.minimum(fits, MOST_FITS), np.minimum(_SEARCH_SHARE * fits, 2 * PAIRS)
        later = (fits - first) * (self.deeper or self.each)
        return np.asarray(self.start + first * self.each + later + witnesses * self.confirmation)


class Costs:
    """Of measuring all these learners on one table. The options are those of `Plan.of`."""

    def __init__(self, learners: Iterable[Any], units: Units, **options: Any) -> None:
        self._learners, self._units = list(learners), units
        self._options = {"delta": 0.05, "random_state": 0, **options, "max_fits": FEWEST_FITS}
        self.half = max(len(units) // 2, 1)
        self._runs_at = functools.cache(
            lambda size, checked: [self._run(each, size, checked) for each in self._learners]
        )
        self._proposers: dict[tuple[int, int | None], list[Proposer]] = {}
        self._width = width_of(units.X)
        self._cells = units.n_rows * self._width.raw
        is_large = self._cells > _LARGE_CELLS
        self._allowed = _MILLISECONDS * (4 if is_large else 1) * min(len(self._learners), 2)

    def budget(
        self, sizes: Sequence[int | None], fewest: int = FEWEST_FITS, most: int = MOST_FITS
    ) -> Budget:
        """For one run at each of these sizes."""
        if self._units.times is not None:  # 20 masks for each learner, or no drift can be shown
            fewest = min(max(fewest, _FITS_FOR_DRIFT * len(self._learners)), most)
        # A batcher counts only if real fits bear it out. Where even its word leaves no more than
        # the fewest fits, those checks would take long and change nothing.
        for checked in (False, True):
            runs = self._runs(sizes, checked)
            most = min(most, *(run.most_fits for run in runs))
            counts = np.arange(1, most + 1)
            times = sum((run.time(counts) for run in runs if run.is_known), np.zeros(most))
            room = int(np.count_nonzero(times <= self._allowed))
            if room <= fewest:
                break
        return self._budget(runs, most if room == most else _two_digits(max(room, fewest)))

    def deep_budget(self, size: int | None, fewest: int) -> Budget:
        """For a single run, whose search for ARC gets all the time that is left."""
        budget = self.budget([size], fewest)
        if budget.fits < MOST_FITS:
            return budget
        (run,) = self._runs([size], checked=True)
        if not run.is_known or run.deeper is None:
            return budget
        more = max(self._allowed - _START - budget.milliseconds[0], 0) / run.deeper
        fits = _two_digits(min(MOST_FITS + more, _MOST_FITS_PER_PAIR * run.n))
        return self._budget([run], fits) if fits > MOST_FITS else budget

    def problems(self, size: int | None) -> list[Problem]:
        return [self._plan(learner, size).problem for learner in self._learners]

    def _plan(self, learner: Any, size: int | None) -> Plan:
        # A size that is too large is refused by the run, which can say why.
        n = self.half if size is None else min(check_count("n", size), self.half)
        return Plan.of(learner, self._units, n=n, **self._options)

    def given(self, sizes: Sequence[int | None], fits: int) -> Budget:
        return self._budget(self._runs(sizes, checked=False), fits)

    def _runs(self, sizes: Sequence[int | None], checked: bool) -> list[_Run]:
        return [run for size in sizes for run in self._runs_at(size, checked)]

    def _run(self, learner: Any, size: int | None, checked: bool) -> _Run:
        plan, batched, doubt = self._plan(learner, size), None, 0.0
        real, prepared, is_known = cost_of_fit(plan.problem, self._width)
        # Its checks alone would take the time, so no batcher need be built.
        is_brief = plan.is_brief and (_CHECKS + _SEARCH_SHARE * BRIEF_FITS) * real > self._allowed
        with one_thread():
            if is_fast := plan.fast and plan.vc_dimension is None and not is_brief:
                batched = getattr(first_batcher(plan.problem), "cost", None)
            if batched is not None and checked:
                route = choose_route(plan.problem, True, with_bounder=False)
                batched, doubt = route.cost, route.doubt
                if batched is None or doubt:
                    solver = cost_of_solver(plan.problem, self._width.encoded)
                    real, prepared = max(real, solver), max(prepared, solver)
            if (key := (id(learner), size)) not in self._proposers:  # a walk's cost takes a walk
                is_guided = plan.uses_proposers and not is_brief
                self._proposers[key] = proposers_of(plan.problem) if is_guided else []
            proposers = self._proposers[key]
            # Two threads share a walk. The search then spends most of its fits there.
            walks = [
                each.cost / (2 if each.releases_gil else 1) for each in proposers if each.walks
            ]
        n = plan.problem.sample.n  # rows, also with groups
        is_known |= batched is not None
        if batched is None and is_fast and structure_of(plan.problem.learner.template).earlier:
            batched = prepared
        each = real if batched is None else batched + doubt * real
        each += 0.5 + n / 700  # its share of the search
        each += max((each.cost for each in proposers if not each.walks), default=0)
        first = each + _SEARCH_SHARE * max(min(walks, default=0) - each, 0)
        return _Run(
            n=n,
            start=_CHECKS * real + n / 8,  # with sorting and the summary
            each=first,
            confirmation=0 if batched is None else real,
            deeper=(min(walks) or None) if walks else each,
            is_threaded=any(each.releases_gil for each in proposers),
            is_known=is_known,
        )

    def _budget(self, runs: Sequence[_Run], fits: int) -> Budget:
        times = [float(run.time(np.array(fits))) for run in runs]
        for_workers = [
            run.time(np.array(min(fits, MOST_FITS) if run.is_threaded else fits)) for run in runs
        ]
        is_long = float(sum(for_workers)) > _WORTH_WORKERS
        # Each worker holds about five copies of the table.
        return Budget(fits, tuple(times), is_long and self._cells <= LARGE_CELLS)


def _two_digits(value: float) -> int:
    step = 10 ** max(int(math.log10(value)) - 1, 0)
    return int(value // step * step)
