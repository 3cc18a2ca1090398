"""Certificates for projected SGD (Section 4.2)."""

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np

from genbound import bounds
from genbound._certificates.preprocessing import prepare
from genbound._certificates.proof import TWO_LABELS, Claim, Proof, Scored, added, enforced, risk_row
from genbound._checks import check_range
from genbound._estimators.sgd import ProjectedSGDClassifier, ProjectedSGDRegressor
from genbound._results.certificate import Assumption
from genbound._results.comparison import Comparison
from genbound._retraining.learners import flat_steps
from genbound._types import Array, Rows


@dataclass(frozen=True)
class _CertifiedLoss:
    """A bounded, Lipschitz loss that is at least the one in the statement."""

    values: Array
    slope: float  # in the score
    top: float
    assumptions: list[Assumption]
    notes: list[str]


def by_sgd(claim: Claim) -> Proof:
    template = flat_steps(claim.learner.template)[-1]
    if type(template) not in (ProjectedSGDClassifier, ProjectedSGDRegressor):
        raise ValueError(
            "method='sgd' needs a ProjectedSGDClassifier or ProjectedSGDRegressor (--model sgd), "
            "which enforce its assumptions. For any other learner, use method='holdout'."
        )
    classifies = type(template) is ProjectedSGDClassifier
    if classifies:
        claim.require_error_rate("SGD")
    elif template.target_range is None or claim.loss not in (None, "squared", "absolute"):
        raise ValueError(
            "An unbounded loss cannot be certified. Give the regressor target_range=(low, high), "
            "chosen without looking at the data, and use the squared or absolute loss."
        )
    data = prepare(claim)
    sgd, scored = data.last, claim.scored(data.model, data.rows)
    loss = _ramp(sgd, data.X, data.y) if classifies else _clipped(sgd, scored)
    constants = sgd._constants()
    lipschitz = loss.slope * constants.row_norm
    given: dict[str, Any] = {
        "n": data.n,
        "delta": claim.delta,
        "lipschitz": lipschitz,
        "loss_range": loss.top,
    }
    run = {"ages": sgd.ages_, "contraction": constants.contraction, "radius": constants.radius}
    # These depend on the order of the rows' use alone, so taking the least is free.
    gaps = {
        "Restart": bounds.sgd_restart_gap(**run, **given),
        "Cover": bounds.sgd_cover_gap(**run, **given),
        "Ball": bounds.ball_gap(radius=constants.radius, **given),
    }
    best = min(gaps, key=lambda name: gaps[name])
    fit = float(loss.values.mean())
    return Proof(
        scored=scored,
        risk=added(fit, gaps[best]),
        n=data.n,
        observed_loss=float(scored.losses.mean()),
        inequality=f"SGD {best.lower()} bound",
        constants={
            **dataclasses.asdict(constants),
            "lipschitz": lipschitz,
            "steps": sgd.n_steps_,
            "training_loss": fit,
        },
        assumptions=[
            enforced(
                f"Rows are clipped to norm {sgd.max_norm:g} and the model is projected onto a "
                "ball, so the training loss is strongly convex and smooth, and each step contracts."
            ),
            enforced("The order of the rows and the number of steps do not depend on the data."),
            *loss.assumptions,
            *data.assumptions,
        ],
        comparisons=[
            *(
                risk_row(name, added(fit, gap), "This certificate." * (name == best))
                for name, gap in gaps.items()
            ),
            *_as_printed(sgd, fit, given),
        ],
        notes=loss.notes,
    )


def _ramp(sgd: Any, X: Rows, y: Rows) -> _CertifiedLoss:
    labels = np.ravel(y)
    margins = np.where(labels == sgd.classes_[1], 1, -1) * sgd.decision_function(X)
    return _CertifiedLoss(
        values=np.clip(1 - margins / sgd.margin, 0, 1),
        slope=1 / sgd.margin,
        top=1.0,
        assumptions=[
            enforced(f"The ramp loss with margin {sgd.margin:g} is never below the 0-1 loss."),
            TWO_LABELS,
        ],
        notes=[],
    )


def _clipped(sgd: Any, scored: Scored) -> _CertifiedLoss:
    low, high = check_range("target_range", sgd.target_range)
    power = 2 if scored.scorer.name == "squared" else 1
    top, values, y = (high - low) ** power, scored.losses, scored.y
    outside = int(np.sum((np.ravel(y) < low) | (np.ravel(y) > high)))
    note = f"{outside:,} targets lie outside target_range. The bound speaks of the clipped targets."
    return _CertifiedLoss(
        values=values,
        # A unit of score moves the prediction by half of the range.
        slope=power * top / 2,
        top=top,
        assumptions=[enforced(f"The loss is that of targets clipped to [{low:g}, {high:g}].")],
        notes=[note] if outside else [],
    )


def _as_printed(sgd: Any, fit: float, given: dict[str, Any]) -> list[Comparison]:
    constants = sgd._constants()
    dynamics = {
        "strong_convexity": constants.strong_convexity,
        "smoothness": constants.smoothness,
        "step_size": constants.step_size,
        "diameter": 2 * constants.radius,
    }
    holds = sgd.batch_size == 1
    note = "" if holds else "It does not cover minibatches."
    # The penalty is the same for every row, so the training loss is weakly Lipschitz without it.
    reach = constants.radius * constants.row_norm
    slope, width = {
        "logistic": (1.0, reach),
        "smoothed_hinge": (1.0, reach + 0.5),
        "squared": (reach + 1, (reach + 1) ** 2 / 2),
        "huber": (sgd._knee, sgd._knee * (reach + 1)),
    }[sgd.loss]
    weak = {**given, "lipschitz": slope * constants.row_norm, "loss_range": width}
    weak_gap = bounds.sgd_gap(**dynamics, **weak)
    return [
        risk_row(
            "Theorem 8, as printed",
            added(fit, bounds.sgd_gap(**dynamics, **given)),
            note,
            holds=holds,
        ),
        risk_row(
            "Remark 9",
            added(fit, bounds.sgd_larger_class_gap(**dynamics, **given)),
            note,
            holds=holds,
        ),
        Comparison(
            "Theorem 8, training loss",
            "gap",
            weak_gap,
            "bound" if holds else "unmet",
            note or f"On the gap of the weakly Lipschitz {sgd.loss} loss, of range {width:.3g}.",
            vacuous=weak_gap >= width,
        ),
    ]
