"""Measure a learner by retraining it on the masks of one supersample."""

import dataclasses
import math
import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from genbound._complexity.rademacher import rademacher
from genbound._complexity.signs import every_mask
from genbound._data.digests import count_repeats
from genbound._data.remarks import remarks_on_data
from genbound._data.rows import as_pandas
from genbound._data.units import Units
from genbound._families.routes import Route, choose_route
from genbound._measure import information
from genbound._measure.budget import FEWEST_FITS, Costs
from genbound._measure.errors import ENOUGH_FITS
from genbound._measure.larger_class import beside_arc, exact_or_searched, planned_fits
from genbound._measure.problems import (
    Plan,
    checked_units,
    describe_run,
    lipschitz_of,
)
from genbound._measure.rows import drift_of, row_fields
from genbound._measure.search.bracket import PAIRS, Bracket, sample_and_search
from genbound._measure.search.witnesses import Witnesses
from genbound._measure.summary import summarise
from genbound._migrations.stores import open_any_store
from genbound._phrases import counted
from genbound._random import stream
from genbound._results.comparison import Comparison
from genbound._results.findings import Drift
from genbound._results.interval import Interval, unproven
from genbound._results.measurement import Measurement
from genbound._results.notes import Note
from genbound._retraining.baseline import best_constant
from genbound._retraining.execution import Retrainer, Tally, one_thread, retraining
from genbound._retraining.fits import Fits
from genbound._retraining.grouped import by_units
from genbound._retraining.losses import Loss
from genbound._retraining.store import Store
from genbound._types import Array, Progress, Rows

_MOST_CHECKED = 8000  # fits, beyond which a fast path gets no more checks: witnesses get real fits
_UNREPEATABLE = Note(
    "Trained twice on the same rows with the same seed, the learner gave different losses. So "
    "nothing here is exact or a bound, and ARC counts that noise as complexity. Draw all random "
    "numbers from the seed, and keep no state from one fit to the next.",
    "caveat",
)


def measure(
    learner: Any,
    X: Rows,
    y: Rows = None,
    *,
    groups: Rows = None,
    time: Rows = None,
    independent: bool = False,
    loss: str | Loss | None = None,
    n: int | None = None,
    shuffle: bool = True,
    max_fits: int | None = None,
    fast: bool = True,
    delta: float = 0.05,
    random_state: int = 0,
    n_jobs: int | None = None,
    store: str | os.PathLike[str] | None = None,
    stability: bool = False,
    larger_class: bool = False,
    parameters: Callable[[Any], ArrayLike] | None = None,
    lipschitz: float | None = None,
    vc_dimension: int | None = None,
    progress: Progress | None = None,
) -> Measurement:
    """How much a learner overfits this data, its ARC, and which rows it memorises.

    The rows are put in n pairs, and the learner is trained again and again on one row of each
    pair. If 2ⁿ ≤ `max_fits` it is trained on every such mask. Otherwise ARC gets a lower
    confidence bound from a search, and an upper end too if the learner belongs to a known family:
    k-NN, linear models, projected SGD, stumps, shallow trees or a compression scheme.
    Work is limited by counts, so one seed gives one result.

    Parameters
    ----------
    learner
        An unfitted scikit-learn estimator, or a function `train(X, y, seed) -> model`.
    X, y
        The data. Rows reach the learner in the form that they came in.
    groups
        One value per row, such as its customer. The pairs are then of groups, and each counts once.
    time
        One date or number per row. S₋ is then the earlier half, and the result has its `drift`.
    independent
        Declares that the rows are independent draws. Otherwise copies count once, and the run is
        refused if the table shows groups, drift, or a figure that rests on an ID.
    loss
        "zero_one" (the default for classifiers), "log", "brier", "squared" (the default for
        regressors), "absolute", or a `Loss`.
    n
        Rows, or groups, in each training set; at most half of the data, which is the default.
    shuffle
        If False, the first n rows are S₋ and the next n are S₊. That implies `independent`.
    max_fits
        The most trainings to measure with. A few more check the learner, a fast path or a store.
        By default, as many as take about 20 s, or 2,000 for a learner of unknown cost. Those beyond
        the first 2,000 all go to the search for ARC.
    fast
        If False, treat every learner as a black box. A declared `vc_dimension` still counts.
    delta
        The chance that an interval misses, for each interval by itself.
    random_state
        The seed of the pairs, the masks, the signs and every estimator that has none.
    n_jobs
        Workers, as in joblib. The result does not depend on it.
    store
        A folder that takes each fit as it ends. The same call then goes on after an interruption.
    stability
        Also measure how far one flipped pair moves the losses, with up to 100 further fits.
    larger_class
        Also measure the class of Foster et al., with further fits: all C(2n, n) up to n = 7, and
        otherwise as many as `max_fits`, up to 20,000.
    parameters, lipschitz
        A function from a trained model to its parameters, and how fast any row's loss can change
        with them in Euclidean distance. Both are known for scikit-learn's plain linear models.
        A network's weights are its parameters. Otherwise the geometry is that of the loss vectors.
    vc_dimension
        Declares that the learner always picks from one class of at most this VC dimension.
    progress
        Called with the number of fits done and the number planned.

    Returns
    -------
    Measurement
        The gap, ARC, and each row's memorisation and suspicion.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> result = gb.measure(DecisionTreeClassifier(), X, y, max_fits=100)
    >>> 0.05 < result.gap.estimate < 0.2, result.typical_arc.status
    (True, 'bracketed')
    """
    units, notes = Units.of(X, y, groups=groups, time=time, independent=independent), []
    units = checked_units([learner], units, loss, random_state, shuffle=shuffle)
    options: dict[str, Any] = {
        "loss": loss,
        "shuffle": shuffle,
        "fast": fast,
        "delta": delta,
        "random_state": random_state,
        "n_jobs": n_jobs,
        "store": store,
        "stability": stability,
        "larger_class": larger_class,
        "parameters": parameters,
        "lipschitz": lipschitz,
        "vc_dimension": vc_dimension,
        "progress": progress,
    }
    if max_fits is None:
        fewest = ENOUGH_FITS if stability or vc_dimension else FEWEST_FITS
        budget = Costs([learner], units, **options).deep_budget(n, fewest)
        max_fits, notes = budget.fits, budget.notes("max_fits=")
    plan = Plan.of(learner, units, n=n, max_fits=max_fits, **options)
    result = assemble(plan, train(plan))
    return dataclasses.replace(result, notes=(*notes, *result.notes))


@dataclasses.dataclass(frozen=True)
class Run:
    route: Route
    tally: Tally
    store: Store | None
    bracket: Bracket
    stability: tuple[Interval, float] | tuple[None, None]
    drift: Drift | None
    larger_class: Interval | Array | None


@contextmanager
def retrainer_of(
    plan: Plan, planned: int, *, any_sets: bool = False
) -> Iterator[tuple[Retrainer, Route, Store | None]]:
    """It takes masks of the plan's units."""
    with one_thread(), ExitStack() as stack:
        store = None
        if plan.store is not None:
            run = describe_run(plan)
            store = stack.enter_context(open_any_store(plan.store, run, plan.units.given))
        route = choose_route(
            plan.problem,
            plan.fast,
            plan.vc_dimension,
            fits=planned if plan.complete else min(planned, _MOST_CHECKED),
            is_brief=plan.is_brief,
            with_bounder=plan.uses_structure and not any_sets,
            any_sets=any_sets,
        )
        if route.bounder is not None:
            route.bounder.set_budget(plan.max_fits)
        trainer = by_units(plan.problem, route.trainer)
        options = plan.n_jobs, plan.progress, store, plan.complete
        yield stack.enter_context(retraining(trainer, planned, *options)), route, store


def train(plan: Plan) -> Run:
    with retrainer_of(plan, plan.fits + plan.flips) as (retrainer, route, store):
        found = (
            _exact(retrainer, plan) if plan.complete else sample_and_search(retrainer, plan, route)
        )
        masks, fits, drift = found.masks, found.fits, None
        stability = _stability(retrainer, masks, fits, plan) if plan.stability else (None, None)
        tally = retrainer.finish(masks, fits)
        if plan.units.times is not None:
            past = retrainer.run(np.zeros((1, plan.n), bool))
            drift = drift_of(past, masks, fits, complete=plan.complete)
    larger = None
    if plan.larger_class:
        more, progress, before = planned_fits(plan, found), plan.progress, tally.fits
        if progress:
            plan = dataclasses.replace(
                plan, progress=lambda done, _: progress(before + done, before + more)
            )
        with retrainer_of(plan, more, any_sets=True) as (retrainer, _, _):
            larger = exact_or_searched(retrainer, plan, found)
        tally = dataclasses.replace(tally, fits=before + more)
    return Run(route, tally, store, found, stability, drift, larger)


def _exact(retrainer: Retrainer, plan: Plan) -> Bracket:
    problem, n = plan.problem, plan.n
    masks, keeps = every_mask(n), problem.parameters is not None
    fits = retrainer.run(masks, keep_parameters=keeps, with_probabilities=True)
    witnesses = Witnesses(n, PAIRS, stream(plan.seed, "signs"))
    witnesses.offer(masks, fits.losses)
    arc = rademacher(fits.losses[:, n:], delta=plan.delta, random_state=plan.seed)
    return Bracket(masks, fits, arc, witnesses)


def assemble(plan: Plan, run: Run) -> Measurement:
    problem, units, bounder = plan.problem, plan.units, run.route.bounder
    fits, witnesses = run.bracket.fits, run.bracket.witnesses
    if problem.scorer.name != "zero_one":
        fits = dataclasses.replace(fits, predictions=None)  # they do not determine the loss
    if plan.has_groups:  # these are by row
        fits = dataclasses.replace(fits, predictions=None, probabilities=None)
    with one_thread():
        found = summarise(
            run.bracket.masks,
            fits,
            run.bracket.arc,
            complete=plan.complete,
            loss_range=problem.scorer.range,
            lipschitz=lipschitz_of(problem, fits, plan.lipschitz),
            delta=plan.delta,
            seed=plan.seed,
            is_squared=problem.scorer.name == "squared",
            is_rate=problem.scorer.name == "zero_one",
            are_real=witnesses.were_real,
        )
        rng = stream(plan.seed, "classical")
        classical = None if bounder is None else bounder.classical(plan.delta, rng)
    baseline, guess = best_constant(problem.scorer, problem.sample.row_weights)
    given = units.given
    repeats = count_repeats(given.X, given.y)
    largest, mean = run.stability
    formulas = (
        () if bounder is None or run.bracket.contradicted else bounder.comparisons(plan.delta)
    )
    if bounder is not None and len(problem.one_class_masks()):
        formulas = [_despite_one_class(row) for row in formulas]
    larger = None
    if run.larger_class is not None:
        larger = beside_arc(run.larger_class, run.bracket, found.arc, plan)
    path, path_reason = run.route.path(run.tally)
    result = dataclasses.replace(
        found,
        n_fits=run.tally.fits,
        search_curve=tuple(witnesses.curve),
        signs=witnesses.signs.astype(int),  # a narrower type would overflow in signs @ losses
        witnesses=witnesses.masks,
        classical=classical,
        path=path,
        path_reason=path_reason,
        baseline=baseline,
        _best_guess=guess,
        drift=run.drift,
        larger_class=larger,
        comparisons=(*found.comparisons, *formulas),
        information=dataclasses.replace(found.information, stability=largest, stability_mean=mean),
        learner=str(problem.learner),
        loss=problem.scorer.name,
        loss_definition=problem.scorer.definition,
        n_repeated_rows=repeats,
        n_one_class_fits=run.tally.one_class,
        notes=(*notes_on_table(units, repeats), *_notes(plan, run), *found.notes),
        _labels=None if problem.scorer.classes is None else np.asarray(given.y).flatten(),
        _rows=given.X.copy(deep=False) if isinstance(given.X, pd.DataFrame) else as_pandas(given.X),
        **row_fields(problem, run.bracket.masks, run.bracket.fits),
        **table_fields(units),
    )
    return result if run.tally.is_repeatable else _as_estimates(result)


def _despite_one_class(row: Comparison) -> Comparison:
    if not row.is_bound:
        return row
    note = "Some mask picks a single class, and the formula does not cover its constant model."
    return dataclasses.replace(row, status="unmet", note=note)


def _as_estimates(result: Measurement) -> Measurement:
    """Without one model for each mask, Θ̂ is not defined, and nothing about it is proven."""

    def estimate(value: Interval) -> Interval:
        method = f"{value.method}, of a learner that does not repeat itself"
        return unproven(value.estimate, method, value.standard_error or math.nan)

    comparisons = tuple(
        dataclasses.replace(row, status="estimate") if row.is_bound else row
        for row in result.comparisons
    )
    measures = {
        name: estimate(own)
        for name, own in vars(result.information).items()
        if isinstance(own, Interval)
    }
    return dataclasses.replace(
        result,
        information=dataclasses.replace(result.information, **measures),  # type: ignore[arg-type]
        larger_class=result.larger_class and estimate(result.larger_class),
        arc=estimate(result.arc),
        gap=estimate(result.gap),
        typical_arc=result.typical_arc and estimate(result.typical_arc),
        comparisons=comparisons,
        notes=(_UNREPEATABLE, *result.notes),
    )


def _stability(
    retrainer: Retrainer, masks: Array, fits: Fits, plan: Plan
) -> tuple[Interval, float]:
    if plan.complete:
        return information.exact_stability(masks, fits.losses)
    rng, flips = stream(plan.seed, "flips"), plan.flips
    bases = rng.integers(len(masks), size=flips)
    flipped = masks[bases]
    flipped[np.arange(flips), rng.integers(masks.shape[1], size=flips)] ^= True
    return information.stability(fits.losses[bases], retrainer.run(flipped).losses)


def table_fields(units: Units) -> dict[str, Any]:
    """Those that measurements, rankings and studies share."""
    leaks = units.findings.leaks if units.findings else ()
    return {"unit": units.noun, "n_copies": units.n_copies, "leaks": leaks or None}


def notes_on_table(units: Units, repeats: int) -> list[str]:
    notes = [
        *(units.findings.sentences if units.findings else ()),
        *remarks_on_data(units.X, units.y),
    ]
    if repeats and not units.n_copies and units.groups is None:
        notes.append(
            f"The data has {counted(repeats, 'repeated row')}. Repeats were kept; a left-out row "
            "whose copy was trained on looks easier than a new row."
        )
    return notes


def _notes(plan: Plan, run: Run) -> tuple[str, ...]:
    problem = plan.problem
    family, tally = run.route.bounder, run.tally
    notes = [family.caveat] if family and family.caveat else []
    if family is not None and run.bracket.contradicted:
        notes = [
            f"Trained models contradict the upper end of ARC from the structure of {family.name}, "
            "so it was dropped. An assumption of that path does not hold for this learner."
        ]
    if family is not None and not tally.one_class and len(problem.one_class_masks()):
        notes.append(
            "Some mask picks a single class. ARC counts that constant model, which a classical "
            "class may not hold."
        )
    is_missing = run.bracket.fits.probabilities is None and problem.scorer.classes is not None
    if is_missing and run.store and not run.store.contents.has_probabilities:
        notes.append("The store holds no probabilities, so suspicion is the left-out loss.")
    if unused := len(plan.units) - 2 * plan.n:
        left = counted(unused, plan.units.noun)
        notes.append(Note(f"The pairs leave {left} of the data unused.", "detail"))
    if tally.one_class:
        notes.append(
            f"In {tally.one_class:,} of {counted(tally.fits, 'fit')} the training set "
            "held one class, so the model predicts that class."
        )
        if problem.parameters is not None:
            notes.append(
                Note(
                    "Such a model has no parameters, so the geometry is that of the losses.",
                    "detail",
                )
            )
    return tuple(notes)
