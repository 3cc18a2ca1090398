"""What a model that ignores the features scores."""

from typing import Any

import numpy as np

from genbound._retraining.losses import Scorer


def best_constant(scorer: Scorer) -> tuple[float | None, Any]:
    """Its mean loss on the scorer's rows, and what it predicts; None where that is not known."""
    if scorer.custom or scorer.targets.shape[1] > 1:
        return None, None
    if scorer.classes is None:
        guess = float((np.mean if scorer.name == "squared" else np.median)(scorer.targets))
        return float(scorer.of_residuals(scorer.targets - guess).mean()), guess
    shares = np.bincount(scorer.codes) / len(scorer.codes)
    if scorer.name != "zero_one":
        table = np.broadcast_to(shares, (len(scorer.codes), len(shares)))
        return float(scorer.of_probabilities(table)[0].mean()), None
    return float(1 - shares.max()), scorer.classes[shares.argmax()]
