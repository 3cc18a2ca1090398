"""What a real fit costs, in milliseconds on one core of a slow machine.

The formulas are fitted by eye to the public data sets of docs/benchmarks.md. Only their size
matters.
"""

import contextlib
import math
import warnings

import numpy as np
import scipy.sparse
from sklearn.linear_model import LogisticRegression

from genbound._data.rows import as_pandas
from genbound._families.structure import structure_of
from genbound._families.trees.family import cost_of_forest, cost_of_tree
from genbound._retraining.fits import Problem
from genbound._types import Rows

_MOST_LEVELS = 50  # to which the presets encode a column of text


def widths(X: Rows) -> tuple[int, int]:
    """The numbers in a row, before and after its text is encoded."""
    if (frame := as_pandas(X)) is not None:
        text = frame.select_dtypes([object, "category", "string"])
        levels = [min(column.astype(str).nunique(), _MOST_LEVELS) for _, column in text.items()]
        return frame.shape[1], frame.shape[1] + sum(levels) - len(levels)
    if scipy.sparse.issparse(X):
        width = X.nnz // X.shape[0]
    elif hasattr(X, "shape"):
        width = math.prod(X.shape[1:])
    else:
        width = len(X[0]) if isinstance(X[0], list | tuple | np.ndarray) else 1
    return width, width


def real_cost(problem: Problem, d: int, p: int) -> tuple[float, bool]:
    """Of one real fit with its predictions, on d columns that are encoded as p, and if it is known.

    Nothing but a foreign learner's name says what it costs. An unknown one counts as quick.
    """
    model, n = structure_of(problem.learner.template).last, problem.sample.n
    model = getattr(model, "regressor", model)
    classes = 1 if problem.scorer.classes is None else len(problem.scorer.classes)
    outputs = classes if classes > 2 else 1
    rounds = (getattr(model, "n_estimators", None) or 100) / 100
    prepare = 15 + n * p / 4000
    costs = {
        "DecisionTree": 8 * cost_of_tree(n, d, classes),
        "RandomForest": rounds * (200 + 5 * cost_of_forest(100, n, d, classes)),
        "KNeighbors": n / 30 + n * n * p / 2e6,
        "LogisticRegression": n * outputs * (p + 20) / 3000,
        "Ridge": prepare + n * p * p / 5e6,
        "HistGradientBoosting": outputs * (30 + min(n / 4, 170) + n / 30 + d * (1 + n / 400)),
        "XGB": outputs * rounds * (25 + n / 40 + n * d / 700) * (1 if classes > 1 else 1.5),
        "LGBM": outputs * rounds * (30 + min(n / 8, 120) + n / 40 + n * d / 600),
        "SV": n * n * (p + 100) / 6e5,
        "MLP": 100 + n * (1 + p / 80),
        "MinimaxTube": 15 + n * (0.05 + p * p / 15_000),
    }
    known = [cost for start, cost in costs.items() if type(model).__name__.startswith(start)]
    return prepare + (known[0] if known else n * p / 4000), bool(known)


def cost_of_solver(problem: Problem, p: int) -> float:
    """By a real fit's count of steps. On unscaled columns, logistic regression takes thousands."""
    if type(structure_of(problem.learner.template).last) is LogisticRegression:
        # The run itself will meet any error.
        with contextlib.suppress(Exception), warnings.catch_warnings(action="ignore"):
            n = problem.sample.n
            model = structure_of(problem.train(np.zeros(n, bool))).last
            return float(model.n_iter_[0] * (0.2 + n * len(model.coef_) * (p + 20) / 600_000))
    return 0.0
