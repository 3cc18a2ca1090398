"""The `measure` command."""

import dataclasses
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import genbound
from genbound._cli.options import Model, Output, Reading, Whole, WholeOrNone
from genbound._extras import require_extra
from genbound._files import write_whole

# Below this many losses, starting workers takes longer than they save.
_WORTH_WORKERS = 2_000_000
_PREPARED_ONCE = "Preprocessing saw all rows once, so what it overfits is not measured."


def measure(
    data: Path | None = None,
    /,
    *,
    target: str | None = None,
    n: WholeOrNone = None,
    max_fits: Whole = 2000,
    delta: float = 0.05,
    seed: Whole = 0,
    n_jobs: WholeOrNone = None,
    store: Path | None = None,
    scheduler: str | None = None,
    stability: bool = False,
    memorized: Path | None = None,
    prepare_once: bool = False,
    black_box: bool = False,
    vc_dimension: WholeOrNone = None,
    model: Model = Model(),
    reading: Reading = Reading(),
    output: Output = Output(),
) -> None:
    """How much does this learner overfit this data, and on which rows?

    Parameters
    ----------
    data
        A CSV, TSV, gzip, xlsx or Parquet file. Without one, scikit-learn's breast cancer data.
    target
        The column to predict.
    n
        Rows in each training set; at most half of the data, which is the default.
    max_fits
        The most trainings to run.
    delta
        The chance that an interval misses.
    seed
        One seed gives one result.
    n_jobs
        Workers; by default every core for a large job. The result does not depend on it.
    store
        A folder that takes each fit as it ends. The same command then resumes a broken run.
    scheduler
        The address of a Dask scheduler whose workers do the training.
    stability
        Also measure how far one flipped pair moves the losses.
    memorized
        Write the rows to this CSV file, the most memorised first.
    prepare_once
        Impute, encode and scale once on all rows, and measure the model alone. The knn, logistic,
        ridge, sgd and stump presets then take their fast paths, which bracket ARC.
    black_box
        Use no fast path.
    vc_dimension
        Declare that the model always comes from one class of at most this VC dimension.
    """
    from genbound._cli.models import build_learner, prepared_once
    from genbound._cli.output import check_outputs, learner_output_to_stderr, progress_bar, show
    from genbound._report.measurement import memorised_csv
    from genbound._tables.datasets import load_dataset

    check_outputs(data, output, memorized)
    name, *others = model.model or ["tree"]
    if others:
        raise ValueError("measure takes one --model.")
    dataset = load_dataset(data, target, reading, supervised=target is not None or name != "box")
    if n_jobs is None and max_fits * (len(dataset.X) if n is None else 2 * n) > _WORTH_WORKERS:
        n_jobs = -1
    with _cluster(scheduler), learner_output_to_stderr(), progress_bar("Training") as progress:
        learner, X, notes = build_learner(name, model, dataset), dataset.X, dataset.notes
        if prepare_once:
            learner, X = prepared_once(learner, dataset)
            notes += (_PREPARED_ONCE,)
        result = genbound.measure(
            learner,
            X,
            dataset.y,
            loss=model.loss,
            n=n,
            max_fits=max_fits,
            fast=not black_box,
            vc_dimension=vc_dimension,
            delta=delta,
            random_state=seed,
            n_jobs=n_jobs,
            store=store,
            stability=stability,
            progress=progress,
        )
    result = dataclasses.replace(
        result,
        row_numbers=dataset.X.index.to_numpy(),
        notes=(*notes, *result.notes),
        reading=dataset.reading,
    )
    show(result, output)
    if memorized is not None:
        write_whole(memorized, memorised_csv(result, dataset.cells))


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
