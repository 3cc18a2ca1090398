"""From the arguments of `certify` to one claim for each candidate."""

import dataclasses
from typing import Any

import numpy as np

from genbound._certificates.evidence import Claim, declared
from genbound._certificates.fixed import Fixed, is_bare, own_columns, own_task, raw_outputs
from genbound._certificates.metrics import Metric
from genbound._certificates.observation import is_one_column, task_from, task_of_targets
from genbound._families.fitted import is_trained_model, loses_training, survives_cloning
from genbound._results.certificate import Assumption
from genbound._retraining.isolation import with_seed
from genbound._retraining.learners import Learner, as_learner, check_square, task_of
from genbound._retraining.losses import Loss
from genbound._retraining.rows import count_rows, take


def as_claim(
    candidate: Any, common: Claim, metrics: list[Metric], *, prefit: bool, trained_elsewhere: bool
) -> Claim:
    """`common` has all that the candidates share, and their seed."""
    seed, y, loss = common.learner.seed, common.y, common.loss
    learner = (
        Learner(candidate, seed, task_of(candidate)) if prefit else as_learner(candidate, seed)
    )
    claim = dataclasses.replace(common, learner=learner)
    own_loss = isinstance(claim.structure.loss(loss), Loss)
    is_limited = common.loss_cap is not None or common.target_range is not None
    said = task_from(loss, is_limited, metrics)
    task: Any = learner.task if learner.task != "other" else own_task(candidate)
    if task == "regression" and said == "classification" and loss in (None, "squared", "absolute"):
        raise ValueError(
            "Those metrics are for classifiers. For numbers, ask for within:T or quantile:Q."
        )
    task = said if task == "other" or (said == "regression" and loss is not None) else task
    if prefit and task == "other" and y is not None and not own_loss:
        task = task_of_targets(y, _first_outputs(candidate, common))
    if loss is None and not own_loss and not is_limited and learner.task == "other":
        claim = dataclasses.replace(
            claim, loss={"classification": "zero_one", "regression": "squared"}.get(task)
        )
    if prefit:
        is_labels = task == "classification" and is_one_column(y)
        trained = candidate if own_loss else Fixed(candidate, y if is_labels else None)
    else:
        trained = candidate if trained_elsewhere and is_trained_model(candidate) else None
    if trained is None:
        check_square(learner, common.X)
    return dataclasses.replace(claim, trained=trained)


def _first_outputs(model: Any, claim: Claim) -> Any:
    if not (callable(model) or hasattr(model, "predict")):
        return None
    X = own_columns(model, take(claim.X, np.arange(min(count_rows(claim.X), 1000))))
    return with_seed(
        claim.learner.seed, lambda: raw_outputs(model, X)[0] if is_bare(model) else model.predict(X)
    )


def default_metrics(claim: Claim, loss: object, method: str) -> str:
    """`loss` and `method` are what the user gave."""
    scorer = claim.scorer(claim.y)
    is_open = loss is None and method in ("auto", "holdout")
    if scorer.range is None and is_open and is_one_column(claim.y):
        return "numbers"
    return "error" if scorer.name == "zero_one" else "loss"


def notes_on_arguments(candidate: Any, claim: Claim, wanted: str, method: str) -> list[str]:
    notes = []
    if claim.trained is None and loses_training(candidate):
        notes.append(
            "The model that was passed was already fitted, and was trained again. This certificate "
            "is about the new model, not that one. To certify a fitted model as it is, give it "
            "rows that it never saw, and pass prefit=True (--model-file)."
        )
    if wanted not in ("auto", method):
        notes.append(f"method={wanted!r} was not used: every row is held out from a fitted model.")
    if claim.unlabelled is not None and method != "refit":
        notes.append(
            "The unlabelled rows were not used: every row is held out from a fitted model."
        )
    if claim.vc_dimension is not None and method != "vc":
        notes.append(f"vc_dimension was not used, since the method is {method}.")
    return notes


def frozen_assumptions(candidate: Any, template: Any, trained_elsewhere: bool) -> list[Assumption]:
    """What is still fitted after cloning may have seen these very rows."""
    if not survives_cloning(candidate, template):
        return []
    if not trained_elsewhere:
        raise ValueError(
            "The learner holds a frozen or already fitted step, which may have seen these rows. If "
            "it was trained on other rows, pass trained_elsewhere=True (--trained-elsewhere); "
            "otherwise put it in the pipeline unfitted."
        )
    return [declared("The frozen steps were trained on other rows.")]
