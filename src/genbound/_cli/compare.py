"""The `compare` and `study` commands."""

import dataclasses
import re
from functools import partial
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

import genbound
from genbound._cli.options import (
    Design,
    Grouping,
    Model,
    Output,
    Reading,
    Repeated,
    Whole,
    WholeOrNone,
    Work,
)

_SIZES = 4


def compare(
    data: Path | None = None,
    /,
    *,
    target: str | None = None,
    sweep: Repeated = (),
    metric: Repeated = (),
    positive: str | None = None,
    columns: Annotated[bool, Parameter(show_default=False)] = False,
    n: WholeOrNone = None,
    model: Model = Model(),
    design: Design = Design(),
    work: Work = Work(),
    reading: Reading = Reading(),
    output: Output = Output(),
) -> None:
    """Which learner does best on rows that it has not seen?

    Repeat --model for each. Without it, a sweep is of trees, and otherwise four presets compete.

    Parameters
    ----------
    data
        A table, such as CSV, xlsx or Parquet. Without one, scikit-learn's breast cancer data.
    target
        The column to predict.
    sweep
        KEY=V1,V2,... tries each value in each model that has this setting, and MODEL:KEY=V1,V2,...
        in that model alone. Repeat the flag for a grid.
    metric
        One of those that certify takes, such as recall or auc. Repeat the flag for more; the first
        one ranks.
    positive
        The label that recall and its kin speak of, unless that is 1.
    columns
        Rank the columns in place of learners, by how far the loss rises without each.
    n
        Rows, or groups, in each training set; at most half of the data, which is the default.
    """
    from genbound._cli.design import for_learners, units_of
    from genbound._cli.output import check_outputs, learner_output_to_stderr, show
    from genbound._cli.retraining import budget_of, budget_of_runs, costs_of, running, with_reading
    from genbound._cli.sweeps import learners_of, parsed_sweeps
    from genbound._measure.compare_columns import MOST_COLUMN_FITS, column_places
    from genbound._tables.datasets import load_dataset

    check_outputs(data, output)
    sweeps = parsed_sweeps(sweep)
    if columns and (sweeps or metric or design.time or len(model.model) > 1):
        raise ValueError("--columns takes one --model, and no --sweep, --metric or --time.")
    if columns:
        model = dataclasses.replace(model, model=model.model or ("tree",))
    dataset = load_dataset(data, target, reading, unused=design.unused)
    dataset, skipped = for_learners(dataset, model.model or ["tree"], design)
    with learner_output_to_stderr():
        learners = learners_of(model, sweeps, dataset, skipped, metric)
    units = units_of(dataset, design, dataset.X, dataset.y)
    units, costs = costs_of(learners.values(), units, work, model.loss)
    if columns:
        runs = [n] * (len(column_places(units.X, None)) + 1)
        budget, notes = budget_of_runs(costs, runs, work, MOST_COLUMN_FITS)
        call = partial(genbound.compare_columns, next(iter(learners.values())))
    else:
        budget, notes = budget_of(
            costs, n, work, sorted(work.store.glob("*")) if work.store else []
        )
        call = partial(genbound.compare, learners, metrics=metric or None, positive=positive)
    with running(work, budget) as options:
        result = call(units, loss=model.loss, n=n, **options)
    show(with_reading(result, dataset, notes), output, data)


def study(
    data: Path | None = None,
    /,
    *,
    target: str | None = None,
    sizes: str | None = None,
    repeats: Whole = 5,
    sweep: Repeated = (),
    label_noise: str = "0",
    stability: Annotated[bool, Parameter(show_default=False)] = False,
    model: Model = Model(),
    grouping: Grouping = Grouping(),
    work: Work = Work(),
    reading: Reading = Reading(),
    output: Output = Output(),
) -> None:
    """Would more rows help, and what do other settings or noisy labels change?

    Parameters
    ----------
    data
        A table, such as CSV, xlsx or Parquet. Without one, scikit-learn's breast cancer data.
    target
        The column to predict.
    sizes
        N1,N2,...: the numbers of training rows, each at most half of the data. By default four,
        each twice the one before, up to that half.
    repeats
        Draws of the rows at each size.
    sweep
        KEY=V1,V2,..., as in compare. --model may be repeated too.
    label_noise
        P1,P2,...: shares of rows whose label is drawn anew. 1 gives random labels.
    stability
        Also measure how far one flipped pair moves the losses.
    """
    from genbound._cli.design import for_learners, units_of
    from genbound._cli.output import check_outputs, learner_output_to_stderr, show
    from genbound._cli.retraining import budget_of_runs, costs_of, running, with_reading
    from genbound._cli.sweeps import learners_of, parsed_sweeps
    from genbound._measure.budget import MOST_STUDY_FITS
    from genbound._measure.study import check_repeats, check_supersamples
    from genbound._tables.datasets import load_dataset

    check_outputs(data, output)
    check_repeats(repeats)
    sweeps = parsed_sweeps(sweep)
    if not sweeps:
        model = dataclasses.replace(model, model=model.model or ("tree",))
    try:
        levels = [
            float(each.strip("%")) / (100 if "%" in each else 1)
            for each in re.split(r"[,; ]+", label_noise.strip())
        ]
    except ValueError:
        raise ValueError(
            f"--label-noise takes shares, such as 0,0.2,1, not {label_noise!r}."
        ) from None
    if sizes is not None and not re.fullmatch(r"\s*[1-9]\d*(\s*[,; ]\s*[1-9]\d*)*\s*", sizes):
        raise ValueError(f"--sizes takes whole numbers, such as 50,100,1000, not {sizes!r}.")
    design = Design(**vars(grouping))
    dataset = load_dataset(data, target, reading, unused=design.unused)
    dataset, skipped = for_learners(dataset, model.model or ["tree"], design)
    with learner_output_to_stderr():
        learners = learners_of(model, sweeps, dataset, skipped, ())
    units = units_of(dataset, design, dataset.X, dataset.y)
    units, costs = costs_of(learners.values(), units, work, model.loss)
    given = sorted(set(map(int, re.findall(r"\d+", sizes or ""))))
    halves = {max(costs.half // 2**step, min(costs.half, 10)) for step in range(_SIZES)}
    chosen = given or sorted(halves)
    check_supersamples(len(chosen) * repeats * len(set(levels)) * len(learners))
    runs = [n for n in chosen for _ in range(repeats * len(levels))]
    budget, notes = budget_of_runs(costs, runs, work, MOST_STUDY_FITS)
    with running(work, budget, "--sizes") as options:
        options |= {"label_noise": levels, "stability": stability}
        # A lone learner keeps its stores' folders.
        learner = learners if sweeps or len(learners) > 1 else next(iter(learners.values()))
        result = genbound.study(
            learner, units, sizes=chosen, repeats=repeats, loss=model.loss, **options
        )
    show(with_reading(result, dataset, notes), output, data)
