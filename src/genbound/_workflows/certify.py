"""Train a model and bound its risk."""

import dataclasses
import math
import platform
from collections.abc import Callable
from importlib.metadata import version
from typing import Any

import numpy as np

from genbound._certificates.compression import by_compression
from genbound._certificates.evidence import Claim, Evidence, Scored, declared, enforced
from genbound._certificates.guarantees import derive, risk_row
from genbound._certificates.holdout import by_holdout
from genbound._certificates.progressive import by_progressive
from genbound._certificates.refit import by_refit
from genbound._certificates.sgd import by_sgd
from genbound._certificates.vc import by_vc
from genbound._checks import (
    check_count,
    check_delta,
    check_flag,
    check_function,
    check_number,
    check_range,
)
from genbound._families.fitted import is_trained_model, loses_training, survives_cloning
from genbound._families.structure import structure_of
from genbound._phrases import counted, up
from genbound._random import check_seed
from genbound._results.certificate import Assumption, Certificate
from genbound._results.comparison import Comparison, mark_vacuous
from genbound._retraining.digests import count_repeats, fingerprint
from genbound._retraining.execution import TURN, check_jobs, one_thread, warnings_once
from genbound._retraining.learners import as_learner, check_square
from genbound._retraining.losses import Loss
from genbound._retraining.remarks import remarks_on_data
from genbound._retraining.rows import check_data, with_targets
from genbound._types import Progress, Rows
from genbound._version import __version__

_METHODS = {
    "holdout": by_holdout,
    "progressive": by_progressive,
    "refit": by_refit,
    "sgd": by_sgd,
    "compression": by_compression,
    "vc": by_vc,
}


def certify(
    estimator: Any,
    X: Rows,
    y: Rows = None,
    *,
    method: str = "auto",
    loss: str | Loss | None = None,
    delta: float = 0.05,
    random_state: int = 0,
    holdout: float = 0.35,
    vc_dimension: int | None = None,
    trained_elsewhere: bool = False,
    unlabelled: Rows = None,
    loss_cap: float | None = None,
    target_range: tuple[float, float] | None = None,
    n_jobs: int | None = None,
    progress: Progress | None = None,
) -> Certificate:
    """Train a model, and return it with a bound on its risk that fails with probability ≤ δ.

    The promise covers one call with settings that were chosen before the data was seen. To try
    several learners, pass them together.

    Parameters
    ----------
    estimator
        An unfitted estimator or pipeline, a function `train(X, y, seed)`, or a list of them. A list
        shares δ equally, and the model with the least bound is returned.
    X, y
        Independent rows from the distribution that the model will meet.
    method
        "holdout", "progressive", "refit", "sgd", "compression", "vc" or "auto". "progressive" needs
        a convex loss, and returns an average of models. "refit" returns the model of all rows.
        "auto" is "refit" with `unlabelled` rows, and otherwise looks at the type of the last step
        alone: "sgd" for `ProjectedSGD*`; "compression" for `PickToLearn`, `CompressionScheme`,
        `MinimaxTube` and `BoundingBox`; "vc" for `DecisionStump` or a declared `vc_dimension`; and
        otherwise "holdout". "compression" wraps an ordinary
        classifier in `PickToLearn`.
    loss
        As in `measure`, but it must have a range, or get one from `target_range` or `loss_cap`.
    delta
        The chance that the bound fails.
    random_state
        The seed of the splits and of every estimator that has none.
    holdout
        The share of rows to hold out.
    vc_dimension
        Declares that the last step always picks from one class of at most this VC dimension.
    trained_elsewhere
        Declares that whatever is already fitted was trained on other rows. A fitted model with no
        frozen step, or a wholly frozen one, is then certified as it is, on every row. Otherwise the
        frozen steps stay, and the others are trained again.
    unlabelled
        Further rows like X, without targets, for method="refit".
    loss_cap
        Counts any larger squared or absolute loss as this much.
    target_range
        `(low, high)`, chosen without a look at the rows. Predictions and targets are clipped to it.
    n_jobs, progress
        As in `measure`, for the blocks of method="progressive".
    """
    check_jobs(n_jobs)
    check_function("progress", progress, "of the fits done and the fits planned")
    if unlabelled is not None and method not in ("auto", "refit"):
        raise ValueError(f"unlabelled rows serve method='refit' only, not {method!r}.")
    ends = None if target_range is None else check_range("target_range", target_range)
    check_delta(delta)
    if method not in (*_METHODS, "auto"):
        raise ValueError(f"method must be auto, {', '.join(_METHODS)}, not {method!r}.")
    if check_number("holdout", holdout, positive=True) >= 1:
        raise ValueError(f"holdout is a share of the rows, below 1, not {holdout!r}.")
    if vc_dimension is not None:
        vc_dimension = check_count("vc_dimension", vc_dimension)
    candidates = list(estimator) if isinstance(estimator, list | tuple) else [estimator]
    if not candidates:
        raise ValueError("The list of estimators is empty.")
    X, y = with_targets(X, y)
    total = check_data(X, y)
    trained_elsewhere = check_flag("trained_elsewhere", trained_elsewhere)
    share = delta if len(candidates) == 1 else math.nextafter(delta / len(candidates), 0)
    claims, frozen = [], []
    for candidate in candidates:
        learner = as_learner(candidate, check_seed(random_state))
        trained = candidate if trained_elsewhere and is_trained_model(candidate) else None
        if trained is None:
            check_square(learner, X)
            frozen += _frozen_assumptions(candidate, learner.template, trained_elsewhere)
        claims.append(
            Claim(
                learner,
                X,
                y,
                loss,
                share,
                holdout,
                vc_dimension,
                trained,
                loss_cap,
                ends,
                unlabelled,
                n_jobs,
                progress,
            )
        )
    methods = [_method(claim, method) for claim in claims]

    with TURN, one_thread(), warnings_once():
        gathered = [_METHODS[name](claim) for name, claim in zip(methods, claims, strict=True)]
        losses = dict.fromkeys(
            (e.scored.scorer.definition, e.scored.scorer.range) for e in gathered
        )
        if len(losses) > 1:
            raise ValueError(
                "The candidates have different losses, so their bounds cannot be compared: "
                f"{' and '.join(definition for definition, _ in losses)}."
            )
        risks = [derive(evidence.facts(), share).risk for evidence in gathered]
        selected = risks.index(min(risks))
        evidence, claim, name = gathered[selected], claims[selected], methods[selected]
        rivals = [] if name == "holdout" else [_holdout_row(evidence.rival or claim)]
        if rivals or selected < len(gathered) - 1:
            evidence = _untouched(evidence, lambda: _METHODS[name](claim))

    model, scorer, facts = evidence.scored.model, evidence.scored.scorer, evidence.facts()
    bound = derive(facts, share)
    assert scorer.range is not None
    top = scorer.range[1]
    return Certificate(
        risk_bound=min(bound.risk, top),
        delta=float(delta),
        vacuous=bound.risk >= top,
        model=model,
        n=facts["n"],
        n_rows=total,
        loss=scorer.name,
        loss_definition=scorer.definition,
        loss_range=scorer.range,
        observed_loss=facts["observed"],
        method=methods[selected],
        inequality=bound.inequality,
        constants={**evidence.constants, **getattr(structure_of(model).core, "_widths", {})},
        selected=selected,
        n_candidates=len(gathered),
        assumptions=(
            *_general_assumptions(loss, len(gathered)),
            *dict.fromkeys(frozen),
            *evidence.assumptions,
        ),
        comparisons=mark_vacuous([*bound.comparisons, *rivals], "risk", top),
        learner=str(
            dataclasses.replace(claim.learner, template=model)
            if claim.trained is not None
            else claim.learner
        ),
        data_hash=fingerprint(X, y),
        random_state=int(random_state),
        versions={
            "genbound": __version__,
            **{name: version(name) for name in ("scikit-learn", "numpy", "scipy")},
            "Python": platform.python_version(),
        },
        notes=(
            *_notes_on_arguments(candidates[selected], claim, method, name),
            *_notes(evidence.scored, y, rivals, min(bound.risk, top), count_repeats(X, y)),
            *remarks_on_data(X, y),
        ),
    )


def _method(claim: Claim, wanted: str) -> str:
    if claim.trained is not None:
        return "holdout"
    own = "vc" if claim.vc_dimension else claim.structure.method
    own = own if claim.unlabelled is None else "refit"
    return own if wanted == "auto" else wanted


def _untouched(evidence: Evidence, gather_again: Callable[[], Evidence]) -> Evidence:
    """A later fit can reach the model through an object that they share and no copy follows."""
    if evidence.scored.holds_for(evidence.scored.model):
        return evidence
    again = gather_again()
    if again.constants != evidence.constants or not evidence.scored.holds_for(again.scored.model):
        raise ValueError(
            "The model's predictions changed after it was scored, and training it again did not "
            "bring them back. Let each fit build its own estimator, and draw only from the seed."
        )
    return again


def _notes_on_arguments(candidate: Any, claim: Claim, wanted: str, method: str) -> list[str]:
    notes = []
    if claim.trained is None and loses_training(candidate):
        notes.append(
            "The model that was passed was already fitted, and was trained again. This certificate "
            "is about the new model, not that one. To certify a fitted model as it is, give it "
            "rows that it never saw, freeze all of its steps or none, and pass "
            "trained_elsewhere=True (--trained-elsewhere)."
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


def _frozen_assumptions(candidate: Any, template: Any, trained_elsewhere: bool) -> list[Assumption]:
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


def _general_assumptions(loss: str | Loss | None, candidates: int) -> list[Assumption]:
    assumptions = [
        declared("The rows are i.i.d.: independent, and drawn from the same source as new data."),
        declared(
            "The rows were not used before, not even to choose the learner, settings or seed."
        ),
        declared("The model treats each row by itself."),
    ]
    if type(loss) is Loss:
        assumptions.append(declared("The loss stays in its range on new rows, as it did on these."))
    if candidates > 1:
        assumptions.append(enforced(f"The {candidates} candidates shared δ equally."))
    return assumptions


def _holdout_row(claim: Claim) -> Comparison:
    try:
        risk = derive(by_holdout(claim).facts(), claim.delta).risk
    except Exception as error:  # a comparison must not cost the user the certificate
        return risk_row("Hold-out", math.nan, f"It could not be run: {error}", holds=False)
    return risk_row(
        "Hold-out", risk, f"For the same learner, with {claim.holdout:.0%} of the rows held out."
    )


def _notes(
    scored: Scored, y: Rows, rivals: list[Comparison], risk: float, repeats: int
) -> tuple[str, ...]:
    notes = []
    if ends := getattr(scored.scorer.custom, "clips_to", None):
        targets = np.asarray(y, dtype=float)
        if outside := int(np.sum((targets < ends[0]) | (targets > ends[1]))):
            notes.append(
                f"{outside:,} targets lie outside target_range. The bound speaks of the "
                "clipped targets."
            )
    notes += [
        f"A plain hold-out does better here: {up(row.value)}, for a model trained on fewer rows."
        for row in rivals
        if row.value < risk
    ]
    if repeats:
        notes.append(
            f"The data has {counted(repeats, 'repeated row')}. That is fine if new data repeats "
            "rows as often; if they are copies of one record, the rows are not independent."
        )
    return tuple(notes)
