"""A bound from rows that the learner never saw."""

import math

from genbound import bounds
from genbound._certificates.proof import (
    Claim,
    Proof,
    added,
    declared,
    enforced,
    from_unit,
    risk_row,
    unit_mean,
)
from genbound._retraining.isolation import snapshot
from genbound._retraining.rows import count_rows
from genbound.bounds._lemma2 import deviation


def by_holdout(claim: Claim) -> Proof:
    total = count_rows(claim.X)
    if claim.trained is None:
        held, training = claim.split(
            min(math.ceil(round(claim.holdout * total, 6)) or 1, total - 1), "holdout"
        )
        claim.scorer(claim.rows(held)[1])  # a bad loss is refused before the training
        model = snapshot(claim.learner.train(claim.X, claim.y, training))
        premise = enforced(
            f"The learner, with any preprocessing, saw only the other {len(training):,} rows. "
            "The split was random and did not look at the labels."
        )
    else:
        (training, held), model = claim.split(0, "holdout"), claim.trained
        premise = declared("The model was trained on other rows. It is certified as it is.")
    scored = claim.scored(model, held)
    scorer, losses = scored.scorer, scored.losses
    assert scorer.range is not None
    n, delta, mean = len(held), claim.delta, unit_mean(losses, scorer.range)
    constants: dict[str, float] = {"training_rows": len(training)}
    if scorer.is_binary:
        constants["errors"] = errors = int(losses.sum())
        name, risk = "exact hold-out", bounds.holdout_risk(errors=errors, n=n, delta=delta)
    else:
        name, risk = "kl hold-out", bounds.holdout_kl_risk(mean_loss=mean, n=n, delta=delta)
    printed = bounds.gap_from_arc(
        worst_case_arc=0.5, n=len(training) or n, delta=delta, sharp=False
    )
    return Proof(
        scored=scored,
        risk=from_unit(risk, scorer.range),
        n=n,
        observed_loss=float(losses.mean()),
        inequality=name,
        constants=constants,
        assumptions=[premise],
        comparisons=[
            risk_row("Hold-out", from_unit(risk, scorer.range), "This certificate."),
            risk_row(
                "Hoeffding's inequality",
                from_unit(added(mean, deviation(n, delta, 1.0)), scorer.range),
            ),
            risk_row(
                "Lemma 2, as printed",
                from_unit(printed, scorer.range),
                "For a learner of unknown structure, the only proven worst-case ARC is b/2.",
            ),
        ],
    )
