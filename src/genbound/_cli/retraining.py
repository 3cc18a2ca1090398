"""What the commands that retrain share: their budget, their workers and their result's source."""

import dataclasses
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from genbound._cli.budget import MOST_FITS, Budget, Costs, note_on
from genbound._cli.options import Work
from genbound._cli.output import learner_output_to_stderr, progress_bar
from genbound._extras import require_extra
from genbound._retraining.store import stored_n
from genbound._tables.datasets import Dataset
from genbound._types import Progress


def budget_of(
    costs: Costs, n: int | None, work: Work, stores: Sequence[Path]
) -> tuple[Budget, list[str]]:
    """With a note, if the flags left both open. A store keeps its n."""
    kept = next(filter(None, map(stored_n, stores)), None) if n is None else None
    kept = kept if kept is not None and kept <= costs.half else None
    if n is not None or work.max_fits is not None:
        fits = MOST_FITS if work.max_fits is None else work.max_fits
        return costs.given((kept or costs.half) if n is None else n, fits), []
    budget = costs.budget(kept)
    if kept and (files := min(len(list(each.glob("*.npz"))) for each in stores)) > budget.fits:
        budget = costs.given(kept, min(files, MOST_FITS))  # they cost nothing now
    return budget, [note_on(budget, costs.half)]


@contextmanager
def running(work: Work, budget: Budget, runs: int = 1) -> Iterator[dict[str, Any]]:
    """Gives the options that `measure`, `compare` and `study` have in common."""
    with _cluster(work.scheduler), learner_output_to_stderr(), progress_bar("Training") as progress:
        yield {
            "max_fits": budget.fits,
            "fast": not work.black_box,
            "delta": work.delta,
            "random_state": work.seed,
            "n_jobs": -1 if work.n_jobs is None and budget.is_long else work.n_jobs,
            "store": work.store,
            "progress": progress if runs == 1 else _over_runs(progress, runs),
        }


def _over_runs(progress: Progress, runs: int) -> Progress:
    """One bar for measurements that each count from the start."""
    earlier = last = 0

    def update(done: int, planned: int) -> None:
        nonlocal earlier, last
        earlier, last = earlier + last * (done <= last), done
        progress(earlier + done, max(runs * planned, earlier + done))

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
    import joblib
    from distributed import Client

    try:
        client = Client(address, timeout=10)
    except OSError:
        raise ValueError(f"No Dask scheduler answers at {address}. Check --scheduler.") from None
    with client, joblib.parallel_config(backend="dask"):
        yield
