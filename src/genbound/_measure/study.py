"""Measure over several supersamples, sizes, learners and levels of noise."""

import dataclasses
import itertools
import math
import os
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from genbound._checks import MOST_PAIRS, check_count, check_delta, check_number
from genbound._data.digests import count_repeats
from genbound._data.rows import take
from genbound._data.task import Task, is_one_column, task_of_loss, task_of_targets
from genbound._data.units import Units
from genbound._measure import pooling
from genbound._measure.budget import MOST_STUDY_FITS, Costs
from genbound._measure.measure import notes_on_table, table_fields
from genbound._measure.problems import checked_units
from genbound._measure.study_summary import summary_of
from genbound._measure.sweep import Draw, Trial, sweep
from genbound._phrases import counted
from genbound._random import stream
from genbound._results.notes import Note, kind_of
from genbound._results.study import Study
from genbound._retraining.learners import as_learner, check_square, take_columns
from genbound._retraining.losses import check_classes
from genbound._types import Array, Rows

_MOST_SUPERSAMPLES = 10_000
_IN_TIME = " to measure or compare, in place of a study,"
_COLUMNS = [
    "n",
    "repeat",
    "n_fits",
    "train_loss",
    "test_loss",
    "gap",
    "arc",
    "arc_lower",
    "arc_upper",
    "arc_status",
    "classical",
    "f_cmi",
    "e_cmi",
    "loss_difference",
    "f_cmi_permuted",
    "dimension_lower",
    "dimension_upper",
    "typical_arc",
    "test_loss_error",
    "gap_error",
    "name",
    "label_noise",
    "search_status",
    "typical_arc_lower",
    "typical_arc_upper",
    "cmi",
    "stability",
    "stability_mean",
    "larger_class",
    "dimension",
    "space",
    "loss_width",
    *pooling.COLUMNS,
]


def study(
    learner: Any,
    X: Rows,
    y: Rows = None,
    *,
    sizes: Sequence[int],
    groups: Rows = None,
    independent: bool = False,
    label_noise: Sequence[float] = (0,),
    repeats: int = 5,
    delta: float = 0.05,
    random_state: int = 0,
    store: str | os.PathLike[str] | None = None,
    **options: Any,
) -> Study:
    """How do the losses, the gap and ARC change with n, the learner and noise in the labels?

    Parameters
    ----------
    learner
        As in `measure`, or a mapping of names to learners, which all get the same rows and masks.
    X, y
        The data, from which supersamples take disjoint rows while those last. Or X is a function
        `generate(count, rng)` that gives `(X, y)` with that many new rows.
    sizes
        The values of n.
    groups, independent
        As in `measure`. With groups, the sizes count groups.
    label_noise
        Shares of rows whose label is drawn anew: a class uniformly, or a number from another row.
        So 1 gives random labels. It is drawn once for each supersample, for both halves.
    repeats
        Supersamples of each size, at most 10,000.
    delta, random_state, store
        As in `measure`. Each supersample has a folder of its own in the store.
    options
        Passed on to `measure`, such as `loss`, `max_fits` or `stability`. `progress` counts the
        fits of all supersamples together.

    Returns
    -------
    Study
        One row for each learner, level of noise and supersample, and their means by size.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> found = gb.study(DecisionTreeClassifier(), X, y, sizes=[10, 80], repeats=2, max_fits=20)
    >>> found.table.groupby("n")["test_loss"].mean().is_monotonic_decreasing
    True
    """
    check_delta(delta)
    # The upper limit is checked here, before a function makes that many rows.
    given = [check_count("each size", n) for n in np.atleast_1d(np.asarray(sizes)).tolist()]
    sizes = sorted({check_count("each size", n, most=MOST_PAIRS) for n in given})
    repeats = check_repeats(repeats)
    if not sizes or {"n", "shuffle"} & options.keys():
        raise ValueError("Give at least one n in sizes, and leave out n and shuffle.")
    if "time" in options or (callable(X) and groups is not None):
        raise ValueError("A study shuffles a table's rows or groups. For time, use measure.")
    learners, levels = _named(learner), _checked_noise(label_noise)
    check_supersamples((count := len(sizes) * repeats * len(levels)) * len(learners))
    algorithms = [as_learner(each, random_state) for each in learners.values()]
    about_table: dict[str, Any] = {}
    if callable(X):
        draws, notes, rows_reused = _generated(X, sizes, repeats, random_state), [], False
    else:
        units, loss = Units.of(X, y, groups=groups, independent=independent), options.get("loss")
        units = checked_units(learners.values(), units, loss, random_state, advice=_IN_TIME)
        notes, about_table = _reuse_notes(units, sizes, repeats), table_fields(units)
        rows_reused = bool(notes)
        if len({algorithm.is_pairwise for algorithm in algorithms}) > 1:
            raise ValueError(
                "Some of these learners take a precomputed matrix and some take features, so one X "
                "cannot serve them all. Study them apart."
            )
        for algorithm in algorithms:
            check_square(algorithm, units.X)
            check_classes(algorithm, loss, units.y)
        notes += notes_on_table(units, count_repeats(units.X, units.y))
        draws = _drawn(units, sizes, repeats, random_state, algorithms[0].is_pairwise)
    if options.get("max_fits", 0) is None:
        if callable(X):
            units = next(_generated(X, sizes[-1:], 1, random_state))[0].units
        costs = Costs(learners.values(), units, random_state=random_state, **options)
        budget = costs.budget(sizes * repeats * len(levels), most=MOST_STUDY_FITS)
        options["max_fits"] = budget.fits
        notes += budget.notes("max_fits=", MOST_STUDY_FITS)
    task = (
        algorithms[0].task if algorithms[0].task != "other" else task_of_loss(options.get("loss"))
    )
    noisy = (_with_noise(*draw, level, task) for draw in draws for level in levels)
    trials = sweep(
        learners, noisy, count, {}, store=store, delta=delta, uses_structure=True, **options
    )
    notes += [note for trial in trials for note in trial.notes if kind_of(note) == "caveat"]
    curves = [
        _pooled([t for t in trials if (t.row["name"], t.row["label_noise"]) == key], notes)
        for key in itertools.product(learners, levels)
    ]
    rows, last = pd.DataFrame([trial.row for curve in curves for trial in curve]), curves[0][-1].row
    few_masks, arc_rate = bool(rows["few_masks"].any()), math.nan
    if not few_masks:
        arc_rate, about_arc = _arc_rate(rows)
        notes += about_arc if len(curves) == 1 else about_arc[:1]
    return Study(
        table=rows[_COLUMNS].copy(),
        summary=pd.concat([summary_of(curve, delta) for curve in curves], ignore_index=True),
        arc_rate=arc_rate if len(curves) == 1 else math.nan,
        rows_reused=rows_reused,
        few_masks=few_masks,
        learner=_description(last) if len(learners) == 1 else counted(len(learners), "learner"),
        loss=last["loss"],
        delta=float(delta),
        random_state=int(random_state),
        notes=tuple(dict.fromkeys(notes)),
        baseline=last["baseline"],
        **about_table,
    )


def check_supersamples(count: int) -> None:
    if count > _MOST_SUPERSAMPLES:
        raise ValueError(
            f"That makes {count:,} supersamples, and the limit is {_MOST_SUPERSAMPLES:,}. Lower "
            "repeats (--repeats), or give fewer sizes (--sizes)."
        )


def _named(learner: Any) -> dict[str | None, Any]:
    if not isinstance(learner, Mapping):
        return {None: learner}
    if not (learner and all(isinstance(name, str) and name for name in learner)):
        raise ValueError("Several learners need names, as in {'tree': a_tree}.")
    return dict(learner.items())


def _checked_noise(label_noise: object) -> list[float]:
    levels = np.atleast_1d(np.asarray(label_noise, object)).tolist()
    if not levels or any(check_number("label_noise", level) > 1 for level in levels):
        raise ValueError(f"label_noise takes shares from 0 to 1, not {label_noise!r}.")
    return sorted(set(map(float, levels)))


def _description(row: dict[str, Any]) -> str:
    return str(row["learner"].replace(f"random_state={row['random_state']}", "random_state=…"))


def _pooled(curve: list[Trial], notes: list[str]) -> list[Trial]:
    """With Theorem 7's figures, and with a name for a lone learner. It adds to the notes."""
    figures, about = pooling.pooled_figures(curve)
    notes += about
    name = curve[0].row["name"] or _description(curve[0].row).rpartition("→ ")[2].partition("(")[0]
    return [
        dataclasses.replace(trial, row=trial.row | own | {"name": name})
        for trial, own in zip(curve, figures, strict=True)
    ]


def _with_noise(draw: Draw, pool: Rows, rows: Array, level: float, task: Task) -> Draw:
    """Its labels are those `rows` of the `pool`. A higher level changes the same rows, and more."""
    if not level:
        return draw
    if not is_one_column(y := draw.units.y):
        raise ValueError("label_noise needs one target for each row.")
    rng, donors = stream(draw.seed, "label noise"), np.arange(len(pool))
    if (task_of_targets(pool) if task == "other" else task) == "classification":
        donors = np.unique(pd.factorize(np.ravel(pool))[0], return_index=True)[1]
    is_changed = rng.random(len(rows)) < level
    noisy = take(pool, np.where(is_changed, rng.choice(donors, len(rows)), rows))
    if isinstance(y, pd.Series | pd.DataFrame):
        noisy = noisy.set_axis(y.index)
    return dataclasses.replace(
        draw,
        units=dataclasses.replace(draw.units, y=noisy),
        label_noise=level,
        title=f"{draw.title}, with noise {level:g}",
        folder=f"{draw.folder}-noise{level!r}",
    )


def check_repeats(repeats: int) -> int:
    if (repeats := check_count("repeats", repeats)) > _MOST_SUPERSAMPLES:
        raise ValueError(f"repeats must be at most {_MOST_SUPERSAMPLES:,}, not {repeats:,}.")
    return repeats


def _reuse_notes(units: Units, sizes: list[int], repeats: int) -> list[str]:
    if 2 * sizes[-1] > (total := len(units)):
        raise ValueError(
            f"n = {sizes[-1]:,} needs twice as many {units.noun}s, but there are {total:,}. "
            "Use smaller sizes."
        )
    if crowded := [f"{n:,}" for n in sizes if 2 * n * repeats > total]:
        return [
            f"Rows are reused among the supersamples at n = {', '.join(crowded)}. The errors allow "
            "for that, so more repeats narrow them little."
        ]
    if 2 * sum(sizes) * repeats > total:
        return ["Rows are reused from one size to another, though not within a size."]
    return []


def _drawn(
    units: Units, sizes: list[int], repeats: int, seed: int, pairwise: bool
) -> Iterator[tuple[Draw, Rows, Array]]:
    """Disjoint rows while those last, each with all labels and its own places among them."""
    unused = np.zeros(0, int)
    for n in sizes:
        if len(unused) < 2 * n * repeats:
            unused = unused[:0]
        for repeat in range(repeats):
            if len(unused) < 2 * n:
                unused = stream(seed, f"rows {n} {repeat}").permutation(len(units))
            chosen, unused = np.split(unused, [2 * n])
            rows = chosen
            if units.groups is not None:
                rows = units.rows_of(chosen)
                chosen = pd.unique(units.groups[rows])  # as the part numbers them
            part = units.take(rows)
            if pairwise:
                part = dataclasses.replace(part, X=take_columns(part.X, rows))
            yield _draw(part, chosen, repeat, repeats, seed), units.y, rows


def _generated(
    generate: Any, sizes: list[int], repeats: int, seed: int
) -> Iterator[tuple[Draw, Rows, Array]]:
    count = 0
    for n, repeat in itertools.product(sizes, range(repeats)):
        data = generate(2 * n, stream(seed, f"rows {n} {repeat}"))
        units = Units.of(*data) if isinstance(data, tuple) else Units.of(data, None)
        draw = _draw(units, count + np.arange(2 * n), repeat, repeats, seed)
        yield draw, units.y, np.arange(units.n_rows)
        count += 2 * n


def _draw(units: Units, positions: Array, repeat: int, repeats: int, seed: int) -> Draw:
    n = len(positions) // 2
    return Draw(
        units,
        positions,
        n,
        seed=int(stream(seed, f"seed {n} {repeat}").integers(2**31)),
        repeat=repeat,
        title=f"Supersample {repeat + 1} of {repeats} at n = {n:,}",
        folder=f"n{n}-{repeat}",
    )


def _arc_rate(rows: pd.DataFrame) -> tuple[float, list[str]]:
    """The slope of ln ARC against ln n, with notes on how ARC was found."""
    notes: list[str] = []
    if (rows["arc_status"] != "exact").any():
        said = "Where ARC is not exact, its estimate is the best found, and tends to be too low."
        notes.append(Note(said, "detail"))
    if rows["arc_status"].nunique() > 1:
        notes.append(
            "ARC was found in different ways (see arc_status), and a searched figure is lower than "
            "a solved one. So its change with n is not the learner's alone, and no rate is given."
        )
        return math.nan, notes
    arc = rows.groupby("n")["arc"].mean()
    if len(arc) < 2 or not (arc > 0).all():
        return math.nan, notes
    if unfinished := rows["search_status"].isin(["rising", "too_short"]).sum():
        said = (
            f"The search for ARC had not levelled off on {unfinished:,} of {len(rows):,} "
            "supersamples. A rate in n would describe the search and not the learner, so none is "
            "given."
        )
        return math.nan, [*notes, Note(said, "detail")]
    return float(np.polyfit(np.log(arc.index), np.log(arc), 1)[0]), notes
