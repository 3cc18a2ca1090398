"""Certificates for models that a few of the rows determine (Section 4.3)."""

import contextlib
import dataclasses
from typing import Any

import numpy as np
from sklearn.base import clone

from genbound import bounds
from genbound._certificates.preprocessing import prepare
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
from genbound._estimators.pick_to_learn import PickToLearn
from genbound._estimators.regions import BoundingBox, MinimaxTube
from genbound._estimators.scheme import CompressionScheme
from genbound._random import stream
from genbound._results.comparison import Comparison
from genbound._retraining.isolation import snapshot, with_seed
from genbound._retraining.learners import as_learner, flat_steps, with_last_step
from genbound._retraining.rows import take
from genbound.bounds._counting import log_subsamples

SCHEMES = (PickToLearn, CompressionScheme, MinimaxTube, BoundingBox)
_REBUILT = enforced("The model was built again from the kept rows alone, and came out the same.")


def by_compression(claim: Claim) -> Proof:
    template = claim.learner.template
    last = flat_steps(template)[-1]
    if type(last) in (MinimaxTube, BoundingBox):
        return _convex_program(claim)
    if type(last) is CompressionScheme:
        return _fixed_size(claim)
    if claim.learner.task != "classification":
        raise ValueError(
            "method='compression' needs a classifier, a CompressionScheme, a MinimaxTube or a "
            "BoundingBox. For any other learner, use method='holdout'."
        )
    seed = claim.learner.seed
    if type(last) is PickToLearn:
        plain = dataclasses.replace(
            claim, learner=as_learner(with_last_step(template, last.estimator), seed)
        )
        return dataclasses.replace(_pick_to_learn(claim), rival=plain)
    return _pick_to_learn(
        dataclasses.replace(claim, learner=as_learner(PickToLearn(template), seed))
    )


def _require_rebuilt(same: bool) -> None:
    if not same:
        raise ValueError(
            "The model could not be rebuilt from its kept rows, so no compression bound holds. "
            "Make the learner deterministic and free of hidden state, or use method='holdout'."
        )


def _pick_to_learn(claim: Claim) -> Proof:
    claim.require_error_rate("Pick-to-Learn")
    data = prepare(claim)
    model, scored = data.last, claim.scored(snapshot(data.model), data.rows)
    again, predictions = model._rebuilt(data.X, data.y), model.predict(data.X)
    _require_rebuilt(
        np.array_equal(again.picked, model.picked_rows_)
        and np.array_equal(again.model.predict(data.X), predictions)
    )
    wrong = np.delete(scored.losses, model.pretraining_rows_)
    n, delta = len(wrong), claim.delta
    picks, errors = len(model.picked_rows_), len(model.misclassified_rows_)
    risk = bounds.pick_to_learn_risk(k=picks + errors, n=n, delta=delta)
    return Proof(
        scored=scored,
        risk=risk,
        n=n,
        observed_loss=float(wrong.mean()),
        inequality="Pick-to-Learn bound",
        constants={"k": picks + errors, "picks": picks, "pretraining_rows": data.n - n},
        assumptions=[
            enforced(
                "The classifier, with any preprocessing inside it, saw only the picked and "
                "pre-training rows. Its seed was fixed, and random keys broke ties."
            ),
            _REBUILT,
            *data.assumptions,
        ],
        comparisons=[
            risk_row("Pick-to-Learn", risk, "This certificate."),
            risk_row(
                "Compression", bounds.compression_risk(k=picks, errors=errors, n=n, delta=delta)
            ),
            *_theorem_10(picks, n, float(wrong.mean()), delta, (0.0, 1.0), fixed=False),
        ],
    )


def _fixed_size(claim: Claim) -> Proof:
    data = prepare(claim)
    scored = claim.scored(snapshot(data.model), data.rows)
    scorer, losses = scored.scorer, scored.losses
    assert scorer.range is not None
    scheme, n, delta, kept = data.last, data.n, claim.delta, data.last.kept_rows_
    # Compressing other rows in between exposes a note passed behind the scheme's back.
    others = stream(claim.learner.seed, "probe").permutation(n)[: max(n // 2, 1)]
    with contextlib.suppress(Exception):  # the scheme need not work on fewer rows
        scheme.compress(take(data.X, others), take(data.y, others))
    again = clone(scheme).set_params(compress=lambda X, y: kept, rebuild=scheme.rebuild)
    with_seed(claim.learner.seed, lambda: again.fit(data.X, data.y))
    _require_rebuilt(
        scored.holds_for(with_last_step(data.model, again)) and scored.holds_for(scored.model)
    )
    rest = np.delete(losses, kept)
    if scorer.is_binary:
        risk = bounds.compression_risk(k=len(kept), errors=int(rest.sum()), n=n, delta=delta)
    else:
        mean = unit_mean(rest, scorer.range)
        risk = bounds.compression_kl_risk(k=len(kept), mean_loss=mean, n=n, delta=delta)
    risk = from_unit(risk, scorer.range)
    return Proof(
        scored=scored,
        risk=risk,
        n=n,
        observed_loss=float(losses.mean()),
        inequality="compression bound",
        constants={"k": int(scheme.k), "kept_rows": len(kept)},
        assumptions=[
            enforced(
                f"At most {scheme.k} rows were kept, and rebuild saw them in the data's order."
            ),
            _REBUILT,
            declared("rebuild knows nothing of the data but the rows that it is given."),
            *data.assumptions,
        ],
        comparisons=[
            risk_row("Compression", risk, "This certificate."),
            *_theorem_10(
                scheme.k, n, unit_mean(losses, scorer.range), delta, scorer.range, fixed=True
            ),
        ],
    )


def _convex_program(claim: Claim) -> Proof:
    if claim.loss not in (None, "outside"):
        raise ValueError(
            "A tube or box is certified on whether a new row falls outside. Leave out loss."
        )
    data = prepare(claim)
    region, n, delta = data.last, data.n, claim.delta
    kept, variables = region.kept_rows_, region._variables
    _require_rebuilt(
        _same_region(region, clone(region).fit(take(data.X, kept), take(data.y, kept)), data.X)
    )
    risk = bounds.convex_program_risk(variables=variables, n=n, delta=delta)
    scored = claim.scored(data.model, data.rows)
    outside = float(scored.losses.mean())
    return Proof(
        scored=scored,
        risk=risk,
        n=n,
        observed_loss=outside,
        inequality="convex program bound",
        constants={"k": variables, "kept_rows": len(kept)},
        assumptions=[
            enforced(
                f"The region is the one solution of a convex program in {variables} variables."
            ),
            _REBUILT,
            *data.assumptions,
        ],
        comparisons=[
            risk_row("Convex program", risk, "This certificate."),
            risk_row(
                "Compression", bounds.compression_risk(k=len(kept), errors=0, n=n, delta=delta)
            ),
            *_theorem_10(variables, n, outside, delta, (0.0, 1.0), fixed=True),
        ],
    )


def _same_region(region: Any, again: Any, X: Any) -> bool:
    if type(region) is BoundingBox:
        return np.array_equal([region.low_, region.high_], [again.low_, again.high_])
    # The certified band must hold the rebuilt one, before the latter's own margin.
    shift = np.abs(region.predict(X) - again.predict(X)).max()
    return bool(shift + again.half_width_ - again._margin <= region.half_width_)


def _theorem_10(
    k: int, n: int, mean: float, delta: float, loss_range: tuple[float, float], *, fixed: bool
) -> list[Comparison]:
    k = min(k, n)
    printed = bounds.compression_arc(k=k, n=n)
    gaps = {
        "Theorem 10 in (5), as printed": bounds.gap_from_arc(
            worst_case_arc=printed, n=n, delta=delta, sharp=False
        ),
        "Theorem 10, sharp count": bounds.counting_gap(
            log_count=log_subsamples(k, n), n=n, delta=delta
        ),
    }
    note = "" if fixed else "It needs a k fixed in advance, and this k was observed."
    return [
        risk_row(name, from_unit(added(mean, gap), loss_range), note, holds=fixed)
        for name, gap in gaps.items()
    ]
