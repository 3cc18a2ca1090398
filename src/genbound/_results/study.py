"""The result of `study`."""

from dataclasses import dataclass

import pandas as pd

from genbound._results.base import Report
from genbound._results.reading import TableReading


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Study(Report):
    """Measurements over several supersamples and sizes.

    Attributes
    ----------
    table
        A DataFrame with one row per supersample: `n`, `repeat`, `n_fits`, `train_loss`,
        `test_loss`, `gap`, `arc`, `arc_lower`, `arc_upper`, `arc_status`, `classical`, `f_cmi`,
        `f_cmi_permuted`, `e_cmi`, `loss_difference`, `dimension_lower`, `dimension_upper` and
        `typical_arc`.
    summary
        A DataFrame with one row per size and quantity: `n`, `quantity`, `mean`, `standard_error`,
        and Student's interval `low` to `high`. All are estimates. The quantities "gap" and
        "twice_arc" are the two sides of (4); "train_loss" and "test_loss" are the learning curves.
    arc_rate
        The slope of ln ARC against ln n; NaN with a single size.
    rows_reused
        Whether some row is in more than one supersample.
    learner, loss, delta, random_state, notes
        What was measured, and what else a reader should know.
    reading
        How the command read its file; otherwise None.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> from sklearn.tree import DecisionTreeClassifier
    >>> found = gb.study(DecisionTreeClassifier(), X, y, sizes=[20], repeats=2, max_fits=20)
    >>> found.table["n"].tolist()
    [20, 20]
    """

    table: pd.DataFrame
    summary: pd.DataFrame
    arc_rate: float
    rows_reused: bool
    learner: str
    loss: str
    delta: float
    random_state: int
    notes: tuple[str, ...]
    reading: TableReading | None = None
