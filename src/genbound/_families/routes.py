"""Choosing a learner's batcher and bounder, and saying afterwards what did the work."""

import contextlib
import dataclasses
import warnings
from dataclasses import dataclass
from typing import Any

from sklearn.base import clone

from genbound._data.rows import copied, count_cells
from genbound._families.batched import GivesWay, checked_trainer, trials
from genbound._families.counting import DeclaredClass
from genbound._families.preparation import any_learner
from genbound._families.protocols import Batcher, Bounder, Proposer
from genbound._families.structure import FAMILIES, structure_of
from genbound._retraining.execution import Tally
from genbound._retraining.fits import Problem, Trainer

_MANY_CELLS = 2**22
_TOO_FEW = "so few fits gain nothing from a fast path"


@dataclass(frozen=True)
class Route:
    trainer: Trainer
    bounder: Bounder | None = None
    name: str | None = None  # of the fast path, if there is one
    reason: str | None = None  # why no batcher serves the learner
    cost: float | None = None  # of a batched fit, in milliseconds
    doubt: float = 0.0  # the share of the trial masks that it left to real fits

    def path(self, tally: Tally) -> tuple[str, str | None]:
        """A result's `path` and `path_reason`, once the fits are done."""
        name, reason, trained = self.name, self.reason, tally.fits - tally.one_class
        if tally.refitted:
            reason = f"the fast path was in doubt on {tally.refitted:,} of {trained:,} masks"
        if name is None or 0 < trained == tally.refitted:
            path = f"real fits, bounded by {self.bounder.name}" if self.bounder else "black box"
            return path, reason
        if self.bounder and self.bounder.name != name:
            name += f" and {self.bounder.name}"
        return f"{name}, with some real fits" if tally.refitted else name, reason


def choose_route(
    problem: Problem,
    fast: bool,
    vc_dimension: int | None = None,
    *,
    fits: int = 0,
    is_brief: bool = False,
    with_bounder: bool = True,
    any_sets: bool = False,
) -> Route:
    """The first batcher and the first bounder that accept the learner, for a run of `fits`.

    With `any_sets`, the batcher must also take training sets that are not masks.
    """
    template, sample = problem.learner.template, problem.sample
    if sample.groups is not None:  # a bounder's proof is about pairs of rows
        any_sets, with_bounder = True, False
    if vc_dimension is not None:
        declared = DeclaredClass(template, sample.X, sample.y, problem.scorer, vc_dimension)
        return Route(problem, declared, reason="a declared VC dimension turns the fast paths off")
    if not fast:
        return Route(problem, reason="the fast paths are turned off")
    with warnings.catch_warnings(action="ignore"):  # the fits that count will show them
        route = _by_families(problem, fits, is_brief, with_bounder, any_sets)
        if route.name is None and structure_of(template).earlier and not is_brief:
            with contextlib.suppress(Exception):
                checks = max(2, fits // 50)  # each costs less than one of this path's fits
                tried = trials(problem, 14 + checks, any_sets)
                trainer = any_learner.prepared_fits(problem, tried, checks)
                route = dataclasses.replace(route, trainer=trainer, name=any_learner.NAME)
    return route


def _by_families(
    problem: Problem, fits: int, is_brief: bool, with_bounder: bool, any_sets: bool
) -> Route:
    structure = structure_of(problem.learner.template)
    kind, route, bounder, reasons = type(structure.last).__name__, Route(problem), None, []
    for candidate in structure.families:
        batches = route.name is None and issubclass(candidate, Batcher)
        if batches and is_brief and count_cells(problem.sample.X) > _MANY_CELLS:
            batches = False  # its copies of the table would fill the memory
            reasons.append(_TOO_FEW)
        bounds = with_bounder and bounder is None and issubclass(candidate, Bounder)
        if not (batches or bounds):
            continue
        if structure.earlier and not candidate.takes_pipelines:
            reasons.append(f"the steps before {kind} learn from each training set")
            continue
        if any_sets and batches and candidate.fit_sets is Batcher.fit_sets:
            reasons.append(f"{kind} is known, but its fast path needs one row of each pair")
            continue
        family = None
        try:
            family = _instance_of(candidate, problem)
            if batches and is_brief and family.cost is None:  # it saves little of each fit
                batches = False
                reasons.append(_TOO_FEW)
            # One that only bounds is checked too.
            if isinstance(family, Batcher) and (batches or bounds):
                trainer = checked_trainer(problem, family, fits, any_sets)
                if batches:
                    route = Route(trainer, name=family.name, cost=family.cost, doubt=trainer.doubt)
        except GivesWay as reason:
            reasons.append(f"{kind} is known, but {reason}")
        except Exception as error:  # if the learner is at fault, a real fit will say so
            if isinstance(error, NotImplementedError):
                reasons.append(f"{kind} is known, but {error}")
            else:
                reasons.append(f"the fast path for {kind} failed with {type(error).__name__}")
            if isinstance(family, Bounder):  # the learner is not what it seemed
                reasons = reasons[-1:]
                break
            continue
        if bounds and isinstance(family, Bounder):
            bounder = family
            bounder.rounds = bounder.rounds or 1  # it may have a proposer's default
    why = reasons[0] if reasons else _why_unknown(problem, structure.last)
    return dataclasses.replace(route, bounder=bounder, reason=None if route.name else why)


def first_batcher(problem: Problem) -> Batcher | None:
    """The first that accepts the learner, before any check."""
    structure = structure_of(problem.learner.template)
    for candidate in structure.families:
        if issubclass(candidate, Batcher) and (candidate.takes_pipelines or not structure.earlier):
            with contextlib.suppress(Exception), warnings.catch_warnings(action="ignore"):
                batcher: Batcher = _instance_of(candidate, problem)
                return batcher
    return None


def proposers_of(problem: Problem) -> list[Proposer]:
    """All that accept the learner."""
    structure, found = structure_of(problem.learner.template), []
    for candidate in structure.families:
        if issubclass(candidate, Proposer) and (candidate.takes_pipelines or not structure.earlier):
            with contextlib.suppress(Exception), warnings.catch_warnings(action="ignore"):
                proposer = _instance_of(candidate, problem)
                # In a class with two roles, these may be the other role's.
                proposer.cost = proposer.cost or 0.0
                if isinstance(proposer, Bounder):
                    proposer.rounds = None  # type: ignore[assignment]
                found.append(proposer)
    return found


def _instance_of(family: Any, problem: Problem) -> Any:
    """It gets copies, since it may be foreign code."""
    template, sample = problem.learner.template, problem.sample
    structure = structure_of(template)
    estimator = clone(template if structure.earlier else structure.last)
    return family(estimator, copied(sample.X), copied(sample.y), problem.scorer)


def _why_unknown(problem: Problem, last: Any) -> str:
    if not problem.learner.is_estimator:
        return "nothing is known about a function"
    if type(last) in FAMILIES:
        return f"no batcher is known for {type(last).__name__}"
    if isinstance(last, tuple(FAMILIES)):
        return f"{type(last).__name__} is a subclass, which may train differently"
    return f"no family is known for {type(last).__name__}"
