"""The result of `certify`."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from genbound._results.base import NOT_DATA, Report
from genbound._results.comparison import Comparison
from genbound._results.reading import TableReading


@dataclass(frozen=True)
class Assumption:
    """Something that the proof needs: "enforced" by genbound, or "declared" by whoever ran it."""

    statement: str
    status: Literal["enforced", "declared"]


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Certificate(Report):
    """With probability 1 − `delta` over the data, `model` has a risk of at most `risk_bound`.

    Attributes
    ----------
    risk_bound, delta, vacuous
        The bound, its chance of failing, and whether it reaches the top of the loss's range.
    model
        The very model that is certified. Refitting it voids the certificate. None after `load`.
    n, n_rows
        The rows that the bound counts, and all rows that were given.
    loss, loss_range, observed_loss
        The loss, its `(low, high)`, and its mean on the n rows.
    loss_definition
        The loss in words, with any floor, halving, cap or clipping that the bound depends on.
    method, inequality, constants
        How it was proven, and the numbers that went in.
    selected, n_candidates
        The position of the model among the candidates, which shared `delta` equally.
    assumptions
        What the proof needs.
    comparisons
        What other inequalities give. Picking the smallest afterwards is not covered.
    learner, data_hash, random_state, versions
        What reproduces it.
    notes
        What else a reader should know, in sentences.
    reading
        How the command read its file; otherwise None.
    """

    risk_bound: float
    delta: float
    vacuous: bool
    model: Any = field(default=None, metadata=NOT_DATA)
    n: int
    n_rows: int
    loss: str
    loss_range: tuple[float, float]
    observed_loss: float
    method: str
    inequality: str
    constants: Mapping[str, float]
    selected: int
    n_candidates: int
    assumptions: tuple[Assumption, ...]
    comparisons: tuple[Comparison, ...]
    learner: str
    data_hash: str
    random_state: int
    versions: Mapping[str, str]
    notes: tuple[str, ...]
    loss_definition: str = ""
    reading: TableReading | None = None
