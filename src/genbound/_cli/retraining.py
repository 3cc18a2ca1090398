"""What the commands that retrain share: their budget, their workers and their result's source."""

import dataclasses
import sys
import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from genbound._cli.first_run import compile_side_by_side
from genbound._cli.options import Work
from genbound._cli.output import learner_output_to_stderr, progress_bar
from genbound._data.units import Units
from genbound._extras import require_extra
from genbound._measure.budget import FEWEST_FITS, MOST_FITS, Budget, Costs
from genbound._phrases import counted
from genbound._retraining.learners import as_learner
from genbound._retraining.store import stored_n
from genbound._screening.screen import screened
from genbound._tables.datasets import Dataset
from genbound._types import Progress

_LONG = 60  # seconds
_FEW_PAIRS = 200  # a problem of this size needs the same loops


def costs_of(
    learners: Collection[Any], units: Units, work: Work, loss: str | None, **options: Any
) -> tuple[Units, Costs]:
    """With the units that count, on which the costs depend."""
    units = screened(units, is_table=not any(as_learner(each, 0).is_pairwise for each in learners))
    fast = not work.black_box
    return units, Costs(learners, units, loss=loss, fast=fast, random_state=work.seed, **options)


def budget_of(
    costs: Costs,
    n: int | None,
    work: Work,
    stores: Sequence[Path],
    fewest: int = FEWEST_FITS,
    *,
    is_deep: bool = False,
) -> tuple[Budget, list[str]]:
    """With a note, if it cut the fits."""
    kept = next(filter(None, map(stored_n, stores)), None)
    if n is None and kept is not None and kept < costs.half:
        raise ValueError(
            f"The store {work.store} holds a run with n = {kept:,}, and these rows allow "
            f"{costs.half:,}. Pass --n {kept} to go on with it, or a new folder to use all rows."
        )
    with learner_output_to_stderr():
        if is_deep and not work.black_box:
            compile_side_by_side(costs.problems(_FEW_PAIRS)[0])
        if work.max_fits is not None:
            return costs.given([n], work.max_fits), []
        budget = costs.deep_budget(n, fewest) if is_deep else costs.budget([n], fewest)
        if (
            kept
            and (files := min(len(list(each.glob("[0-9a-f]*.npz"))) for each in stores))
            > budget.fits
        ):
            budget = costs.given([n], min(files, MOST_FITS))  # they cost nothing now
    return budget, budget.notes("--max-fits ")


def budget_of_runs(
    costs: Costs, sizes: Sequence[int | None], work: Work, most: int
) -> tuple[Budget, list[str]]:
    with learner_output_to_stderr():
        if work.max_fits is not None:
            return costs.given(sizes, work.max_fits), []
        budget = costs.budget(sizes, most=most)
    return budget, budget.notes("--max-fits ", most)


@contextmanager
def running(work: Work, budget: Budget, flag: str = "--n") -> Iterator[dict[str, Any]]:
    """Gives the options that `measure`, `compare` and `study` have in common."""
    advice = f"For a quicker look, {flag} trains on fewer rows, which can change the answer."
    # A single fit may take long, and until it ends there is no pace to go by.
    if sum(budget.milliseconds) > 2000 * _LONG:
        print(f"This may take minutes or more. {advice}", file=sys.stderr)
    with _cluster(work.scheduler), learner_output_to_stderr(), progress_bar("Training") as bar:
        yield {
            "max_fits": budget.fits,
            "fast": not work.black_box,
            "delta": work.delta,
            "random_state": work.seed,
            "n_jobs": -1 if work.n_jobs is None and budget.wants_workers else work.n_jobs,
            "store": work.store,
            "progress": _with_time_left(bar, budget, advice),
        }


def _with_time_left(progress: Progress, budget: Budget, advice: str) -> Progress:
    """In lines, since a log shows no bar. Each measurement counts by its cost."""
    start, due = time.monotonic(), _LONG / 3
    spent = np.cumsum([0, *budget.milliseconds])

    def update(done: int, planned: int) -> None:
        nonlocal due
        progress(done, planned)
        if done and (elapsed := time.monotonic() - start) >= due:
            share = np.interp(done / planned, np.linspace(0, 1, len(spent)), spent / spent[-1])
            if (left := elapsed * (1 - share) / share) >= _LONG:
                minutes = counted(round(left / 60), "minute")
                print(f"About {minutes} left. {advice}", file=sys.stderr)
                due = 2 * elapsed + _LONG

    return update


def with_reading(result: Any, dataset: Dataset, notes: Sequence[str]) -> Any:
    notes = (*dataset.notes, *notes, *result.notes)
    return dataclasses.replace(result, notes=notes, reading=dataset.reading)


@contextmanager
def _cluster(address: str | None) -> Iterator[None]:
    if address is None:
        yield
        return
    require_extra("distributed", "dask")
    import dask
    import joblib
    from distributed import Client

    # A client that cannot connect would leave itself as Dask's scheduler.
    with dask.config.set(scheduler=None):
        try:
            client = Client(address, timeout=10)
        except OSError:
            raise ValueError(
                f"No Dask scheduler answers at {address}. Check --scheduler."
            ) from None
        with client, joblib.parallel_config(backend="dask"):
            yield
