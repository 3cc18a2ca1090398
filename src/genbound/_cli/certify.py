"""The `certify` command."""

import dataclasses
import pickle
from pathlib import Path
from typing import Literal

import genbound
from genbound._cli.options import Model, Output, Reading, Whole, WholeOrNone
from genbound._files import write_whole

_WORTH_WORKERS = 50_000  # cells
_PRESET_FOR = {"sgd": "sgd", "vc": "stump", "compression": "svm"}


def certify(
    data: Path | None = None,
    /,
    *,
    target: str | None = None,
    method: Literal["auto", "holdout", "progressive", "refit", "sgd", "compression", "vc"] = "auto",
    delta: float = 0.05,
    seed: Whole = 0,
    holdout: float = 0.35,
    loss_cap: float | None = None,
    target_range: tuple[float, float] | None = None,
    unlabelled: Path | None = None,
    n_jobs: WholeOrNone = None,
    vc_dimension: WholeOrNone = None,
    trained_elsewhere: bool = False,
    save: Path | None = None,
    model: Model = Model(),
    reading: Reading = Reading(),
    output: Output = Output(),
) -> None:
    """What error can I promise for this model?

    Parameters
    ----------
    data
        A CSV, TSV, gzip, xlsx or Parquet file. Without one, scikit-learn's breast cancer data.
    target
        The column to predict. The box preset needs none.
    method
        auto takes the model's own method if it has one, and otherwise a hold-out. progressive
        averages models that use nearly every row. refit ships the model of all rows.
    delta
        The chance that the bound fails. Several --model flags share it equally.
    seed
        Choose it before you see a result.
    holdout
        The share of rows to hold out.
    loss_cap
        Count any larger squared or absolute loss as this much.
    target_range
        LOW HIGH: clip predictions and targets to this range, chosen without a look at the rows.
    unlabelled
        A file of further rows without a target, for --method refit.
    n_jobs
        Workers for --method progressive; by default every core for a large table.
    vc_dimension
        Declare that the model always comes from one class of at most this VC dimension.
    trained_elsewhere
        Declare that the model's frozen steps were trained on other rows.
    save
        Write the certified model to this file, as a pickle.
    """
    from genbound._cli.models import build_learner
    from genbound._cli.output import check_outputs, learner_output_to_stderr, progress_bar, show
    from genbound._results.certificate import Assumption
    from genbound._tables.datasets import load_dataset, load_like

    check_outputs(data, output, save)
    if loss_cap is not None or target_range is not None:
        model = dataclasses.replace(model, loss=model.loss or "squared")
    names = model.model or (_PRESET_FOR.get(method, "tree"),)
    dataset = load_dataset(
        data, target, reading, supervised=target is not None or names != ("box",)
    )
    further = None
    if unlabelled is not None:
        check_outputs(unlabelled, output, save)
        further = load_like(unlabelled, dataset.reading, Reading(), with_target=False)
    with learner_output_to_stderr(), progress_bar("Training") as progress:
        result = genbound.certify(
            [build_learner(name, model, dataset, for_new_rows=True) for name in names],
            dataset.X,
            dataset.y,
            method=method,
            loss=model.loss,
            loss_cap=loss_cap,
            target_range=target_range,
            unlabelled=None if further is None else further.X,
            n_jobs=n_jobs or (-1 if dataset.X.size > _WORTH_WORKERS else None),
            progress=progress,
            delta=delta,
            random_state=seed,
            holdout=holdout,
            vc_dimension=vc_dimension,
            trained_elsewhere=trained_elsewhere,
        )
    schema = Assumption(
        "Which columns hold numbers and which hold categories was known before.", "declared"
    )
    result = dataclasses.replace(
        result,
        assumptions=(schema, *result.assumptions),
        notes=(*dataset.notes, *result.notes),
        reading=dataset.reading,
    )
    if save is not None:
        write_whole(save, pickle.dumps(result.model))
    show(result, output)
