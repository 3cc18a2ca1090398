"""Certificates for classifiers from a VC class (Section 4.4)."""

import dataclasses
from functools import partial

import numpy as np

from genbound import bounds
from genbound._certificates.preprocessing import prepare
from genbound._certificates.proof import (
    TWO_LABELS,
    Claim,
    Proof,
    added,
    declared,
    enforced,
    risk_row,
)
from genbound._estimators.classes import is_halfspace
from genbound._estimators.stump import DecisionStump
from genbound._retraining.isolation import snapshot
from genbound._retraining.learners import flat_steps
from genbound.bounds._counting import growth_gap, log_growth, log_stumps
from genbound.bounds._lemma2 import massart


def by_vc(claim: Claim) -> Proof:
    template = flat_steps(claim.learner.template)[-1]
    known = type(template) is DecisionStump or is_halfspace(template)
    if not claim.learner.is_estimator or not (known or claim.vc_dimension is not None):
        raise ValueError(
            "method='vc' needs a DecisionStump, a linear classifier, or an estimator whose "
            "vc_dimension you declare. For any other learner, use method='holdout'."
        )
    claim.require_error_rate("A VC class")
    if claim.y is None or np.size(claim.y) != len(claim.y) or len(np.unique(claim.y)) > 2:
        raise ValueError(
            "method='vc' needs a target with two classes. For more, use method='holdout'."
        )
    data = prepare(claim)
    model, n, delta = data.last, data.n, claim.delta
    if claim.vc_dimension is None and type(model) is DecisionStump:
        constants = {"features": model.n_features_in_}
        growth = partial(log_stumps, model.n_features_in_)
        premise = enforced(f"The model is a stump on {model.n_features_in_} features.")
    else:
        size = claim.vc_dimension
        if size is None:
            size = model.n_features_in_ + int(getattr(model, "fit_intercept", True))
            premise = enforced(f"The model is a halfspace, from a class of VC dimension {size}.")
        else:
            premise = declared(f"On any data, the model lies in one class of VC dimension {size}.")
        constants, growth = {"vc_dimension": size}, partial(log_growth, size)
    scored = dataclasses.replace(claim, loss="zero_one").scored(snapshot(data.model), data.rows)
    error = float(scored.losses.mean())
    risk = added(error, growth_gap(growth(n), growth(2 * n), n, delta))
    through_arc = partial(
        bounds.gap_from_arc, worst_case_arc=massart(growth(n), n), n=n, delta=delta
    )
    fast = bounds.counting_risk(log_count=growth(2 * n), training_loss=error, n=n, delta=delta)
    return Proof(
        scored=scored,
        risk=risk,
        n=n,
        observed_loss=error,
        inequality="VC bound",
        constants=constants,
        assumptions=[premise, TWO_LABELS, *data.assumptions],
        comparisons=[
            risk_row("Growth function", risk, "This certificate."),
            risk_row("Section 4.4 in (5), as printed", added(error, through_arc(sharp=False))),
            risk_row("Section 4.4 in (5*), sharp", added(error, through_arc())),
            risk_row("Counting, fast rate", fast, "With λ = 1."),
        ],
    )
