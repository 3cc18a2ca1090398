"""From a user's arguments to the plan and the problem whose masks are trained."""

import dataclasses
import os
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from genbound._checks import (
    check_count,
    check_delta,
    check_flag,
    check_folder,
    check_function,
    check_number,
)
from genbound._data.digests import fingerprint
from genbound._data.rows import take
from genbound._data.units import Units
from genbound._families.parameters import (
    has_known_lipschitz,
    linear_lipschitz,
    linear_parameters,
    network_weights,
)
from genbound._families.structure import structure_of
from genbound._random import check_seed
from genbound._retraining.execution import one_thread
from genbound._retraining.fits import Fits, Problem
from genbound._retraining.identity import identity
from genbound._retraining.isolation import PROCESS_LOCK
from genbound._retraining.learners import Learner, as_learner, check_square
from genbound._retraining.losses import Loss, Scorer, check_classes
from genbound._retraining.supersample import draw_supersample
from genbound._screening.screen import screened
from genbound._screening.trials import Probe, refuse_drift, refuse_ids
from genbound._types import Array, Progress, Rows

MOST_MASKS = 800  # that are drawn uniformly. Further fits go to the search
MOST_LOSSES = 2**29
_LEAST_FITS, _MOST_FITS = 4, 10**8
_MOST_FLIPS = 100
BRIEF_FITS, _MANY_ROWS = 12, 10_000
_MOST_PROBED = 4  # learners, for drift: it lies in the rows more than in any learner


@dataclasses.dataclass(frozen=True, kw_only=True)
class Plan:
    """The arguments of `measure`, checked."""

    problem: Problem
    units: Units
    shuffle: bool
    fast: bool
    stability: bool
    larger_class: bool
    max_fits: int
    delta: float
    lipschitz: float | None
    n_jobs: int | None = None
    store: str | os.PathLike[str] | None = None
    vc_dimension: int | None = None
    progress: Progress | None = None
    # Without it, ARC is only searched for, and the geometry is that of the losses.
    uses_structure: bool

    @classmethod
    def of(
        cls,
        learner: Any,
        units: Units,
        *,
        n: int | None,
        random_state: int,
        loss: str | Loss | None = None,
        shuffle: bool = True,
        fast: bool = True,
        stability: bool = False,
        larger_class: bool = False,
        max_fits: int = 2000,
        parameters: Callable[[Any], ArrayLike] | None = None,
        lipschitz: float | None = None,
        uses_structure: bool = True,
        **settings: Any,
    ) -> "Plan":
        problem = pose_problem(learner, units, loss, n, shuffle, random_state)
        if units.groups is not None and settings.get("vc_dimension") is not None:
            raise ValueError("vc_dimension counts rows, so it does not go with groups.")
        return cls(
            problem=_with_parameters(problem, parameters, lipschitz) if uses_structure else problem,
            units=units,
            shuffle=bool(shuffle),
            fast=check_flag("fast", fast),
            stability=check_flag("stability", stability),
            larger_class=check_flag("larger_class", larger_class),
            max_fits=check_count("max_fits", max_fits),
            lipschitz=lipschitz,
            uses_structure=uses_structure,
            **settings,
        )

    def __post_init__(self) -> None:
        check_delta(self.delta)
        check_function("progress", self.progress, "of the fits done and the fits planned")
        check_folder("store", self.store)
        check_count("max_fits", self.max_fits, 1 if self.complete else _LEAST_FITS, _MOST_FITS)
        # The search keeps only its best fits.
        held = self.fits if self.complete else min(self.fits, 3 * MOST_MASKS)
        check_size(held, self.problem.sample.n, "max_fits")

    @property
    def n(self) -> int:
        """The pairs of rows, or of groups."""
        return self.problem.sample.pairs

    @property
    def has_groups(self) -> bool:
        return self.units.groups is not None

    @property
    def complete(self) -> bool:
        return self.n < self.max_fits.bit_length()

    @property
    def fits(self) -> int:
        return int(2**self.n) if self.complete else self.max_fits

    @property
    def is_brief(self) -> bool:
        """Whether it has so few fits of so many rows that set-up and checks weigh as much."""
        return self.max_fits <= BRIEF_FITS and 2 * self.problem.sample.n >= _MANY_ROWS

    @property
    def uses_proposers(self) -> bool:
        return (
            self.fast and self.uses_structure and self.vc_dimension is None and not self.has_groups
        )

    @property
    def flips(self) -> int:
        return min(self.fits, _MOST_FLIPS) if self.stability and not self.complete else 0

    @property
    def seed(self) -> int:
        return self.problem.learner.seed


def checked_units(
    learners: Iterable[Any],
    units: Units,
    loss: str | Loss | None,
    seed: int,
    *,
    shuffle: bool = True,
    advice: str = "",
) -> Units:
    """With copies counted once. It refuses where shuffled rows would give a false figure."""
    algorithms = [as_learner(learner, check_seed(seed)) for learner in learners]
    if not check_flag("shuffle", shuffle):
        if units.times is not None:
            raise ValueError("time lays the rows out itself, so leave out shuffle=False.")
        units = dataclasses.replace(units, independent=True)
    units = screened(units, is_table=not any(each.is_pairwise for each in algorithms))
    with PROCESS_LOCK, one_thread():
        for place, algorithm in enumerate(algorithms):
            probe = _probe(algorithm, structure_of(algorithm.template).measured_loss(loss), units)
            refuse_ids(units, probe)
            if place < _MOST_PROBED:
                refuse_drift(units, probe, advice)
    return units


def _probe(algorithm: Learner, loss: str | Loss | None, units: Units) -> Probe:
    def losses(model: Any, X: Rows, y: Rows) -> Array:
        return Scorer(loss, algorithm, y, units.y)(model, X, y)[0]

    is_rate = loss == "zero_one" or (loss is None and algorithm.task == "classification")
    return Probe(lambda X, y, rows: algorithm.train(X, y, rows, units.y), losses, is_rate)


def pose_problem(
    learner: Any, units: Units, loss: str | Loss | None, n: int | None, shuffle: bool, seed: int
) -> Problem:
    algorithm = as_learner(learner, check_seed(seed))
    sample = draw_supersample(units, n, check_flag("shuffle", shuffle), seed)
    check_square(algorithm, units.X)
    check_classes(algorithm, loss, units.y)
    loss = structure_of(algorithm.template).measured_loss(loss)
    return Problem(algorithm, Scorer(loss, algorithm, sample.y, units.y), sample)


def _with_parameters(
    problem: Problem, parameters: Callable[[Any], ArrayLike] | None, lipschitz: float | None
) -> Problem:
    check_function("parameters", parameters, "from a model to an array")
    if lipschitz is not None:
        check_number("lipschitz", lipschitz)
        if parameters is None:
            raise ValueError(
                "lipschitz needs parameters=, a function from a model to its parameters."
            )
    if parameters is None and has_known_lipschitz(
        problem.learner.template, problem.scorer.name, problem.sample.y
    ):
        parameters = linear_parameters
    elif parameters is None and hasattr(problem.learner.template, "_weights"):
        parameters = network_weights
    return dataclasses.replace(problem, parameters=parameters)


def lipschitz_of(problem: Problem, fits: Fits, given: float | None) -> float | None:
    if problem.parameters is not linear_parameters:
        return given
    # A group's loss changes no faster than that of its steepest row.
    sample, losses = problem.sample, fits.losses if fits.row_losses is None else fits.row_losses
    places = np.arange(2 * sample.n) if sample.groups is None else sample.groups
    rows = np.flatnonzero(places >= sample.pairs)
    estimator, loss = problem.learner.template, problem.scorer.name
    return linear_lipschitz(estimator, loss, take(sample.X, rows), losses[:, rows])


def describe_run(plan: Plan) -> dict[str, object]:
    """All that decides a mask's losses, and so must not change within a store."""
    problem, units = plan.problem, plan.units.given
    X, y = units.X, units.y
    is_own = problem.parameters in (None, linear_parameters, network_weights)
    loss = problem.scorer.custom
    design = {"groups": units.groups, "times": units.times, "copies": plan.units.kept}
    return {name: fingerprint(own, None) for name, own in design.items() if own is not None} | {
        "data": identity([fingerprint(X, y), list(getattr(X, "columns", []))]),
        "seed": problem.learner.seed,
        "learner": identity(problem.learner.template),
        "loss": identity([loss.function, loss.range])
        if type(loss) is Loss
        else problem.scorer.name,
        "state": identity([problem.learner.template, loss and loss.function], changing=True),
        "n": plan.n,
        "shuffle": plan.shuffle,
        "fast": plan.fast,
        "parameters": None if is_own else identity(problem.parameters),
    }


def check_size(fits: int, n: int, name: str) -> None:
    if fits * 2 * n > MOST_LOSSES:
        raise ValueError(
            f"{fits:,} fits scored on {2 * n:,} rows pass the limit of {MOST_LOSSES:,} losses. "
            f"Lower {name} to {MOST_LOSSES // (2 * n):,}, or lower n."
        )
