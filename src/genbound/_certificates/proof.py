"""What every method takes, and what it gives back."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from genbound._estimators.sgd import ProjectedSGDRegressor
from genbound._random import stream
from genbound._results.certificate import Assumption
from genbound._results.comparison import Comparison
from genbound._retraining.fits import Fits
from genbound._retraining.learners import Learner, flat_steps, thawed
from genbound._retraining.losses import Loss, Scorer, clipped_loss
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
    trained: Any = None  # a model to certify as it is

    def split(self, count: int, purpose: str) -> tuple[Array, Array]:
        """That many rows and the rest, drawn without a look at them: no stratifying."""
        order = stream(self.learner.seed, purpose).permutation(count_rows(self.X))
        return np.sort(order[:count]), np.sort(order[count:])

    def rows(self, positions: Array) -> tuple[Rows, Rows]:
        return take(self.X, positions), take(self.y, positions)

    def scorer(self, y: Rows) -> Scorer:
        loss, last = self.loss, thawed(flat_steps(thawed(self.learner.template))[-1])
        clips = type(last) is ProjectedSGDRegressor and last.target_range is not None
        if clips and loss in (None, "squared", "absolute"):
            loss = clipped_loss(str(loss or "squared"), last.target_range)
        scorer = Scorer(loss, self.learner, y, self.y)
        if scorer.range is None:
            raise ValueError(
                f"The {scorer.name} loss is unbounded, so no sample can bound its mean. Pass "
                "loss=genbound.Loss(function, range=(low, high)) with a clipped loss (--loss-cap "
                "in the command), or certify a MinimaxTube."
            )
        return scorer

    def scored(self, model: Any, positions: Array) -> "Scored":
        """The whole model's losses on those of the user's rows."""
        X, y = self.rows(positions)
        scorer = self.scorer(y)
        return Scored(model, scorer, X, y, scorer(model, X, y)[0])

    def require_error_rate(self, method: str) -> None:
        if self.loss not in (None, "zero_one"):
            raise ValueError(
                f"{method} certifies the zero_one loss only. For others, use method='holdout'."
            )


@dataclass(frozen=True)
class Scored:
    """The model to hand back, with its loss on each row that counts."""

    model: Any
    scorer: Scorer
    X: Rows
    y: Rows
    losses: Array

    def holds_for(self, model: Any) -> bool:
        return Fits.of(self.scorer(model, self.X, self.y)[0]).matches(Fits.of(self.losses), 1e-8)


@dataclass(frozen=True, kw_only=True)
class Proof:
    scored: Scored
    risk: float
    n: int
    observed_loss: float
    inequality: str
    constants: dict[str, float]
    assumptions: list[Assumption]
    comparisons: list[Comparison]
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
