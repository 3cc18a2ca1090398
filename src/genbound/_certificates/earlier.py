"""The bound of a certificate that has no `guarantees`, from what it does hold."""

import math

from genbound import bounds
from genbound._certificates.designs import derive
from genbound._certificates.request import share_of
from genbound._results.certificate import Certificate


def earlier_bounds(certificate: Certificate) -> list[float] | None:
    """Each bound that its numbers allow; None if they do not decide it."""
    sizes, n, name = certificate.constants, certificate.n, certificate.inequality
    (low, high), observed = certificate.loss_range or (0, 1), certificate.observed_loss or 0.0
    delta, mean = (
        share_of(certificate.delta, certificate.n_candidates),
        (observed - low) / (high - low),
    )
    facts = {**sizes, "n": n, "observed": observed, "mean": mean, "loss_range": (low, high)}
    if name.endswith("hold-out") and n + sizes["training_rows"] != certificate.n_rows:
        return []
    if name == "exact hold-out":
        if not math.isclose(sizes["errors"], observed * n):
            return []
        risks = [bounds.holdout_risk(errors=sizes["errors"], n=n, delta=delta)]  # type: ignore[arg-type]
    elif name == "kl hold-out":
        risks = [bounds.holdout_kl_risk(mean_loss=mean, n=n, delta=delta)]
    elif name == "compression bound" and certificate.loss in ("zero_one", "outside"):
        # It does not say how many of the errors fell on the kept rows.
        kept, errors = int(sizes["kept_rows"]), round(observed * n)
        others = range(min(errors, n - kept), max(errors - kept, 0) - 1, -1)
        risks = [
            bounds.compression_risk(k=kept, errors=count, n=n, delta=delta) for count in others
        ]
    elif name == "SGD ball bound":
        given = {key: sizes[key] for key in ("radius", "lipschitz")}
        gap = bounds.ball_gap(n=n, delta=delta, loss_range=high, **given)
        return [min(sizes["training_loss"] + gap, high)]
    elif design := _DESIGNS.get(name):
        risks = [derive({**facts, "design": design}, delta).risk]
    else:
        return None
    return [min(low + risk * (high - low), high) for risk in risks]


_DESIGNS = {
    "Pick-to-Learn bound": "picked",
    "convex program bound": "convex program",
    "VC bound": "VC class",
}
