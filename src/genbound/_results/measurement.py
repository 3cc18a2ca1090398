"""The result of `measure`."""

from dataclasses import dataclass

from genbound._report.text import measurement_text
from genbound._results.base import Result
from genbound._results.interval import Interval
from genbound._types import Array


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Measurement(Result):
    """How much a learner overfits one supersample. It bounds no single model's true error.

    Attributes
    ----------
    n, n_fits
        The rows in each training set, and the number of trainings.
    arc
        The algorithm-dependent Rademacher complexity of this supersample (Definition 1).
    gap
        Test loss less training loss, as a mean over all 2ⁿ masks of this supersample.
    train_loss, test_loss
        Means over the uniformly drawn masks, or over all masks.
    memorization
        For each input row, its mean loss when left out less its mean loss when trained on. NaN
        for a row that was not used.
    row_numbers
        Each input row's position from 0, or its row number in the file that the command read.
    mask_train_loss, mask_test_loss
        The two losses for each of up to 2,000 of those masks.
    learner, loss, loss_range, random_state
        What was measured. The range is `(low, high)`, or None for an unbounded loss.
    n_repeated_rows, n_one_class_fits
        Input rows that equal an earlier one, and training sets that held one class.
    notes
        What else a reader should know, in sentences.
    """

    n: int
    n_fits: int
    arc: Interval
    gap: Interval
    train_loss: float
    test_loss: float
    memorization: Array
    row_numbers: Array
    mask_train_loss: Array
    mask_test_loss: Array
    learner: str
    loss: str
    loss_range: tuple[float, float] | None
    random_state: int | None
    n_repeated_rows: int | None
    n_one_class_fits: int
    notes: tuple[str, ...]

    def __str__(self) -> str:
        return measurement_text(self)
