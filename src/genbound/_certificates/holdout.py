"""A bound from rows that the learner never saw."""

import math

from genbound._certificates.evidence import (
    Claim,
    Evidence,
    declared,
    enforced,
)
from genbound._retraining.isolation import snapshot
from genbound._retraining.rows import count_rows


def by_holdout(claim: Claim) -> Evidence:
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
    sizes = {"training_rows": len(training)}
    if scored.scorer.is_binary:
        return Evidence(
            "held out", scored, {**sizes, "errors": int(scored.losses.sum())}, [premise]
        )
    losses = claim.shuffled(scored.losses, scored.scorer.range)
    return Evidence("held out", scored, sizes, [premise], {"losses": losses})
