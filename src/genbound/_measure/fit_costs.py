"""What a real fit costs, in milliseconds on one core of a slow machine.

The formulas are fitted by eye to the public data sets of docs/benchmarks.md. Only their size
matters.
"""

import contextlib
import math
import warnings
from typing import NamedTuple

import numpy as np
import scipy.sparse
from sklearn.linear_model import LogisticRegression

from genbound._data.rows import as_pandas
from genbound._families.structure import structure_of
from genbound._families.trees.family import cost_of_forest, cost_of_tree
from genbound._retraining.fits import Problem
from genbound._types import Rows

_MOST_LEVELS = 50  # to which the presets encode a column of text


class Width(NamedTuple):
    raw: int
    text: int  # of those columns
    encoded: int


class FitCost(NamedTuple):
    real: float  # with its predictions
    prepared: float  # if the steps before the last are done in arrays
    is_known: bool  # otherwise the learner counts as quick


def width_of(X: Rows) -> Width:
    if (frame := as_pandas(X)) is not None:
        text = frame.select_dtypes([object, "category", "string"])
        levels = [min(column.astype(str).nunique(), _MOST_LEVELS) for _, column in text.items()]
        return Width(frame.shape[1], len(levels), frame.shape[1] + sum(levels) - len(levels))
    if scipy.sparse.issparse(X):
        width = X.nnz // X.shape[0]
    elif hasattr(X, "shape"):
        width = math.prod(X.shape[1:])
    else:
        width = len(X[0]) if isinstance(X[0], list | tuple | np.ndarray) else 1
    return Width(width, 0, width)


def cost_of_fit(problem: Problem, width: Width) -> FitCost:
    """Nothing but a foreign learner's name says what it costs."""
    model, n = structure_of(problem.learner.template).last, problem.sample.n
    model, (d, text, p) = getattr(model, "regressor", model), width
    classes = 1 if problem.scorer.classes is None else len(problem.scorer.classes)
    outputs = classes if classes > 2 else 1
    rounds = (getattr(model, "n_estimators", None) or 100) / 100
    on_thresholds = {
        "DecisionTree": 6 * cost_of_tree(n, d, classes),
        "DecisionStump": n * d / 6000,
        "RandomForest": rounds * (200 + 5 * cost_of_forest(100, n, d, classes)),
        "HistGradientBoosting": outputs * (30 + min(n / 4, 170) + n / 30 + d * (1 + n / 400)),
        "XGB": outputs * rounds * (15 + n / 40 + n * d / 700),
        "LGBM": outputs * rounds * (min(n / 8, 120) + n / 40 + n * d / 600),
    }
    costs = on_thresholds | {
        "KNeighbors": n / 30 + n * n * p / 3e6,
        "LogisticRegression": n * outputs * (p + 20) / 5000,
        "Ridge": n * p / 10_000 + n * p * p / 5e6,
        "ProjectedSGD": n * (p + 20) / 10_000,
        "SV": n * n * (p + 100) / 6e5,
        "MLP": 100 + n * (1 + p / 80),
        "MinimaxTube": 15 + n * (0.05 + p * p / 15_000),
        "BoundingBox": n * p / 20_000,
    }
    name = next(filter(type(model).__name__.startswith, costs), None)
    prepared = 3 + n * (d if name in on_thresholds else p) / 10_000
    prepared += costs[name] if name else n * p / 4000
    return FitCost(prepared + 12 + n * text / 700, prepared, name is not None)


def cost_of_solver(problem: Problem, p: int) -> float:
    """By a real fit's count of steps. On unscaled columns, logistic regression takes thousands."""
    if type(structure_of(problem.learner.template).last) is LogisticRegression:
        # The run itself will meet any error.
        with contextlib.suppress(Exception), warnings.catch_warnings(action="ignore"):
            n = problem.sample.n
            model = structure_of(problem.train(np.zeros(n, bool))).last
            return float(model.n_iter_[0] * (0.2 + n * len(model.coef_) * (p + 20) / 600_000))
    return 0.0
