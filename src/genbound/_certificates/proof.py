"""What every method takes, and what it gives back."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from genbound._random import stream
from genbound._results.certificate import Assumption
from genbound._results.comparison import Comparison
from genbound._retraining.learners import Learner
from genbound._retraining.losses import Loss, Scorer
from genbound._retraining.rows import count_rows, take
from genbound._types import Array, Rows


@dataclass(frozen=True)
class Claim:
    """One candidate, with the data and its share of δ."""

    learner: Learner
    X: Rows
    y: Rows
    loss: str | Loss | None
    delta: float
    holdout: float
    vc_dimension: int | None

    def split(self, count: int, purpose: str) -> tuple[Array, Array]:
        """That many rows and the rest, drawn without a look at them: no stratifying."""
        order = stream(self.learner.seed, purpose).permutation(count_rows(self.X))
        return np.sort(order[:count]), np.sort(order[count:])

    def rows(self, positions: Array) -> tuple[Rows, Rows]:
        return take(self.X, positions), take(self.y, positions)

    def scorer(self, y: Rows) -> Scorer:
        scorer = Scorer(self.loss, self.learner, y)
        if scorer.range is None:
            raise ValueError(
                f"The {scorer.name} loss is unbounded, so no sample can bound its mean. Pass "
                "loss=genbound.Loss(function, range=(low, high)) with a clipped loss (--loss-cap "
                "in the command), or certify a MinimaxTube."
            )
        return scorer

    def require_error_rate(self, method: str) -> None:
        if self.loss not in (None, "zero_one"):
            raise ValueError(
                f"{method} certifies the zero_one loss only. For others, use method='holdout'."
            )


@dataclass(frozen=True, kw_only=True)
class Proof:
    model: Any
    risk: float
    n: int
    observed_loss: float
    inequality: str
    constants: dict[str, float]
    assumptions: list[Assumption]
    comparisons: list[Comparison]
    loss: str = "zero_one"
    loss_range: tuple[float, float] = (0.0, 1.0)
    notes: list[str] = field(default_factory=list)
    # The claim whose hold-out stands beside this proof, where that is not the one it was given.
    rival: Claim | None = None


def enforced(statement: str) -> Assumption:
    return Assumption(statement, "enforced")


def declared(statement: str) -> Assumption:
    return Assumption(statement, "declared")


def risk_row(name: str, value: float, note: str = "", *, holds: bool = True) -> Comparison:
    return Comparison(name, "risk", float(value), "bound" if holds else "unmet", note)


def added(observed: float, gap: float) -> float:
    """Their sum, above any rounding in a mean of losses."""
    return float(observed + gap + 1e-12 * (abs(observed) + gap))


def unit_mean(losses: Array, loss_range: tuple[float, float]) -> float:
    """The mean loss on the scale from 0 to 1, rounded up."""
    low, high = loss_range
    return (
        min(added(float(np.mean((losses - low) / (high - low))), 0.0), 1.0) if len(losses) else 1.0
    )


def from_unit(risk: float, loss_range: tuple[float, float]) -> float:
    low, high = loss_range
    return risk if (low, high) == (0, 1) else added(low, risk * (high - low))


TWO_LABELS = declared("The target takes no value but the two labels in the data.")
