"""The n and the number of fits with which a command ends soon, from the table's shape alone.

The costs are milliseconds on one core of a slow machine, fitted by eye to the public data sets of
docs/benchmarks.md. Only their size matters. No clock is read, so one command gives one result.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
from sklearn.base import is_classifier

from genbound._families.structure import structure_of

MOST_FITS = 2000
_WANTED_FITS, _FEWEST_FITS = 200, 10
_WANTED_N, _FEWEST_N = 500, 200
_MILLISECONDS = 20_000
_LARGE_CELLS = 5_000_000  # such a table gets four times as long
_WORTH_WORKERS = 15_000


@dataclass(frozen=True)
class Budget:
    n: int
    fits: int
    is_long: bool  # whether workers save more than their start takes


class Costs:
    """Of measuring all these learners on one table."""

    def __init__(self, learners: Sequence[Any], X: Any, y: Any, *, fast: bool = True) -> None:
        self._learners, self._fast = learners, fast
        self.half, self._columns = len(X) // 2, X.shape[1]
        text = X.select_dtypes(object) if isinstance(X, pd.DataFrame) else pd.DataFrame()
        self._width = self._columns + int((text.nunique().clip(upper=50) - 1).sum())
        self._classes = 1 if y is None else y.nunique()
        self._allowed = _MILLISECONDS * (4 if len(X) * self._columns > _LARGE_CELLS else 1)
        self._allowed *= min(len(learners), 2)

    def budget(
        self,
        n: int | None = None,
        runs: float = 1,
        most: int = MOST_FITS,
        wanted: int = _WANTED_FITS,
    ) -> Budget:
        """For `runs` runs. Rows give way before the fits fall below what a search needs."""
        if n is None:
            n = self.half
            stages = (wanted, _WANTED_N, 1), (_FEWEST_FITS, _FEWEST_N, 1), (_FEWEST_FITS, 80, 2)
            for fits, least, patience in stages:
                while n > least and runs * self.of(n, fits) > patience * self._allowed:
                    n = max(_two_digits(0.8 * n), least)
        start = self.of(n, 0)
        room = (self._allowed / runs - start) / (self.of(n, 1) - start)
        fits = most if room >= most else _two_digits(max(room, _FEWEST_FITS))
        return self.given(n, fits, runs)

    def given(self, n: int, fits: int, runs: float = 1) -> Budget:
        return Budget(n, fits, n > 0 and runs * self.of(n, fits) > _WORTH_WORKERS)

    def of(self, n: int, fits: int) -> float:
        total = 0.0
        for learner in self._learners:
            real, batched = self._of_one_fit(learner, n)
            each = batched if batched and self._fast else real
            # Checks, sorting and the summary; then each fit, with its share of the search.
            total += 4 * real + n / 4 + fits * (each + 0.5 + n / 700)
        return total

    def _of_one_fit(self, learner: Any, n: int) -> tuple[float, float | None]:
        """A real fit with its predictions, and a batched one if there is a fast path."""
        model = structure_of(learner).last
        model = getattr(model, "regressor", model)
        name, d, p = type(model).__name__, self._columns, self._width
        is_class = hasattr(model, "__sklearn_tags__") and is_classifier(model)
        outputs = self._classes if is_class and self._classes > 2 else 1
        rounds = (getattr(model, "n_estimators", None) or 100) / 100
        prepare = 15 + n * p / 4000
        cuts = n * max(n / 1500, 1) ** 0.15 * (1 if is_class and outputs == 1 else 3)
        if name.startswith("DecisionTree"):
            return prepare + cuts * d / 600, 0.1 + cuts * d / 7000
        if name.startswith("RandomForest"):
            batched = rounds * (2 + cuts * ((math.sqrt(d) if is_class else d) + 2) / 150)
            return prepare + 300 * rounds + 6 * batched, batched
        if name.startswith("KNeighbors"):
            return prepare + n / 30 + n * n * p / 2e6, 0.3 + n / 300 + (d > 16) * n * n * p / 1.2e6
        if name == "LogisticRegression":
            return prepare + n * outputs * (p + 20) / 3000, 0.2 + n * outputs * (d + 10) / 6000
        if name.startswith("Ridge"):
            return 2 * prepare + n * p * p / 5e6, 0.1 + p * p / 5000 + n * d * (d + 75) / 2.5e6
        others = {
            "HistGradientBoosting": outputs * (250 + n / 4 + d * (1.5 + n / 200)),
            "XGB": outputs * rounds * (60 + n / 16 + n * d / 500) * (1 if is_class else 3),
            "LGBM": outputs * rounds * (30 + n / 7 + n * d / 300),
            "SV": n * n * (p + 100) / 3.3e5,
            "MLP": 100 + n * (2 + p / 80),
            "MinimaxTube": 15 + n * (0.05 + p * p / 15_000),
        }
        own = next((cost for start, cost in others.items() if name.startswith(start)), n * p / 4000)
        return prepare + own, None


def _two_digits(value: float) -> int:
    step = 10 ** max(int(math.log10(value)) - 1, 0)
    return int(value // step * step)


def note_on(budget: Budget, half: int) -> str:
    rows = f" and --n {half}" if budget.n < half else ""
    fits = MOST_FITS if budget.fits < MOST_FITS else 5 * MOST_FITS
    return (
        f"To end soon, it chose n = {budget.n:,} and {budget.fits:,} fits. For more, pass "
        f"--max-fits {fits}{rows}."
    )
