"""Losses: the named ones, the user's own, and the checks that keep a bound honest."""

import math
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from genbound._checks import check_number, check_range
from genbound._data.containers import as_array, as_floats
from genbound._data.rows import count_rows, in_blocks, take
from genbound._data.task import Task, task_of_loss
from genbound._phrases import quoted
from genbound._retraining.isolation import with_seed
from genbound._retraining.learners import Learner
from genbound._retraining.outputs import (
    as_columns,
    as_numbers,
    class_numbers,
    predictions_of,
    probabilities,
)
from genbound._types import Array, Rows

LEAST_PROBABILITY = 1e-6
_MOST_CLASSES = 2000
_RANGES = {
    "zero_one": (0.0, 1.0),
    "log": (0.0, -math.log(LEAST_PROBABILITY)),
    "brier": (0.0, 1.0),
    "squared": None,
    "absolute": None,
}
_DEFINITIONS = {
    "log": "log loss (each probability floored at 0.000001)",
    "brier": "Brier loss (halved: half the sum of squares over the classes)",
}
_DEFAULTS = {"classification": "zero_one", "regression": "squared"}


@dataclass(frozen=True)
class Loss:
    """A loss of your own.

    Parameters
    ----------
    function
        `function(model, X, y)` gives one loss per row. A row's loss must not depend on the others.
    range
        `(low, high)`, which holds the loss of every model on every possible row. Every loss that
        is computed is checked against it. Without it, nothing is called a bound.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> X, y = load_diabetes(return_X_y=True)
    >>> from sklearn.linear_model import Ridge
    >>> far_off = gb.Loss(lambda model, X, y: abs(model.predict(X) - y) > 100, range=(0, 1))
    >>> gb.certify(Ridge(), X, y, loss=far_off).risk_bound < 0.25
    True
    """

    function: Callable[[Any, Any, Any], ArrayLike]
    range: tuple[float, float] | None = None

    def __post_init__(self) -> None:
        if not callable(self.function):
            raise ValueError("Loss needs a function(model, X, y) that gives one loss per row.")
        if self.range is not None:
            object.__setattr__(self, "range", check_range("range", self.range))


@dataclass(frozen=True)
class NamedLoss(Loss):
    """A loss of genbound's own making, whose range holds by construction."""

    name: str = ""
    is_binary: bool = False
    definition: str = ""
    clips_to: tuple[float, float] | None = None


def bounded_loss(name: object, cap: float | None, target_range: object) -> NamedLoss:
    """The squared or absolute loss of values clipped to a range, or capped, or both."""
    if name not in ("squared", "absolute"):
        raise ValueError(
            "loss_cap and target_range (--loss-cap, --target-range) apply to the squared and "
            "absolute losses only."
        )
    ends, top, label, limits = None, math.inf, str(name), []
    if target_range is not None:
        low, high = ends = check_range("target_range", target_range)
        largest = (high - low) * (high - low) if name == "squared" else high - low
        top = check_number("target_range's loss", largest, positive=True)
        limits.append(f"targets and predictions clipped to [{low:.15g}, {high:.15g}]")
    if cap is not None and check_number("loss_cap (--loss-cap)", cap, positive=True) < top:
        top, label = float(cap), f"capped {name}"
        limits.append(f"capped at {top:.15g}")
    function = partial(_bounded_error, str(name), ends or (-math.inf, math.inf), top)
    return NamedLoss(function, (0.0, top), label, False, f"{name} loss ({'; '.join(limits)})", ends)


def _bounded_error(
    name: str, ends: tuple[float, float], cap: float, model: Any, X: Rows, y: Rows
) -> Array:
    targets = as_numbers(as_columns(y), name)
    predictions = as_numbers(predictions_of(model, X, targets.shape), name)
    errors = np.abs(np.clip(predictions, *ends) - np.clip(targets, *ends))
    return np.asarray(np.minimum((errors**2 if name == "squared" else errors).mean(axis=1), cap))


class Scorer:
    """A loss, tied to the targets of the rows that it will score."""

    def __init__(
        self, loss: str | Loss | None, learner: Learner, y: Rows, all_targets: Rows = None
    ) -> None:
        self._seed = learner.seed
        self.custom = loss if isinstance(loss, Loss) else None
        self.name: str = (
            getattr(loss, "name", "custom") if self.custom else _loss_name(loss, learner.task, y)
        )
        self.is_binary: bool = getattr(loss, "is_binary", self.name == "zero_one")
        standard = _DEFINITIONS.get(self.name, f"{self.name} loss")
        self.definition: str = getattr(loss, "definition", "") or standard
        self.range = self.custom.range if self.custom else _RANGES[self.name]
        self.classes: Any = None  # a pandas Index, for a loss on single labels
        if self.custom:
            return
        self.targets = as_columns(y)
        if self.name in ("squared", "absolute"):
            self.targets = as_numbers(self.targets, self.name)
            return
        self._labels = set(pd.unique(as_columns(y if all_targets is None else all_targets).ravel()))
        if self.targets.shape[1] == 1:
            self.codes, classes = pd.factorize(self.targets[:, 0], sort=True)
            self.classes = pd.Index(classes)
        elif self.name != "zero_one":
            raise ValueError(f"The {self.name} loss needs one label per row. Use 'zero_one'.")

    @property
    def width(self) -> float | None:
        """b, the length of the range."""
        return None if self.range is None else self.range[1] - self.range[0]

    def __call__(self, model: Any, X: Rows, y: Rows) -> tuple[Array, Array | None]:
        """Each row's loss and, for a classifier, the number of its predicted class."""
        try:
            return with_seed(self._seed, lambda: self._score(model, X, y))
        except Exception as error:
            if model is None:
                raise ValueError(
                    "The learner returned None. A function train(X, y, seed) must return the model."
                ) from error
            raise

    def _score(self, model: Any, X: Rows, y: Rows) -> tuple[Array, Array | None]:
        every = np.arange(count_rows(X))
        if custom := self.custom:

            def losses(part: Rows, rows: Array) -> Array:
                return self.checked(custom.function(model, part, take(y, rows)), len(rows))

            return in_blocks(losses, X, every), None
        if self.name in ("log", "brier"):
            return self.of_probabilities(self._probabilities(model, X, every))
        width = self.targets.shape[1]
        predictions = in_blocks(
            lambda part, rows: predictions_of(model, part, (len(rows), width)), X, every
        )
        if self.name != "zero_one":
            errors = self.of_residuals(as_numbers(predictions, self.name) - self.targets)
            return self.checked(errors.mean(axis=1), len(errors)), None
        if pd.isna(predictions).any():
            raise ValueError("The model predicted NaN, so its loss is unknown. Check the learner.")
        if self.classes is None:
            self._check_labels(predictions.ravel())
            return (predictions != self.targets).any(axis=1).astype(np.uint8), None
        if isinstance(predictions[0, 0], str) != isinstance(self.classes[0], str):
            raise ValueError(
                f"The model predicts labels like {quoted(predictions[:1, 0].tolist()[0])}, but the "
                f"targets are like {quoted(self.classes.tolist()[0])}. Make both text, or both "
                "numbers."
            )
        numbers = class_numbers(predictions[:, 0], self.classes)
        self._check_labels(predictions[numbers < 0, 0])
        return self.of_classes(numbers)

    def own_probabilities(self, model: Any, X: Rows, rows: Array) -> Array | None:
        """The probability that the model gives to these rows' own labels, if it gives any."""
        if self.classes is None or not hasattr(model, "predict_proba"):
            return None
        try:
            table = with_seed(self._seed, lambda: self._probabilities(model, X, rows))
        except Exception:  # the loss did not need them, so they must not cost the run
            return None
        return np.asarray(table[np.arange(len(rows)), self.codes[rows]], np.float32)

    def _probabilities(self, model: Any, X: Rows, rows: Array) -> Array:
        return in_blocks(lambda part, _: probabilities(model, part, self.classes), X, rows)

    def _check_labels(self, predicted: Array) -> None:
        """What no row has as its label is always wrong, so the model is probably misread."""
        strange = [label for label in pd.unique(predicted).tolist() if label not in self._labels]
        for label in strange:
            if isinstance(label, float) and not label.is_integer():
                raise ValueError(
                    f"The model predicts {quoted(label)}, which is no label, and the zero_one loss "
                    "needs labels. If these are probabilities, make predict give the class, or use "
                    "the 'log' or 'brier' loss with predict_proba; for numbers, use 'squared'."
                )
        if strange:
            warnings.warn(
                f"The model predicts {quoted(strange[0])}, which no row has as its label. That "
                "counts as a mistake.",
                stacklevel=1,
            )

    def of_classes(self, predicted: Array) -> tuple[Array, Array]:
        """The 0-1 loss of class numbers, with any number of leading axes."""
        compact = np.min_scalar_type(-len(self.classes))
        return (predicted != self.codes).view(np.uint8), predicted.astype(compact, copy=False)

    def of_probabilities(self, probabilities: Array) -> tuple[Array, Array]:
        """The log or Brier loss of an array (..., rows, classes)."""
        of_truth = probabilities[..., np.arange(len(self.codes)), self.codes]
        if self.name == "log":
            losses = -np.log(np.clip(of_truth, LEAST_PROBABILITY, 1))
        else:
            losses = ((probabilities**2).sum(axis=-1) - 2 * of_truth + 1) / 2
        assert self.range is not None
        known = probabilities[..., : len(self.classes)]
        return np.clip(losses, *self.range), self.of_classes(known.argmax(axis=-1))[1]

    def of_residuals(self, residuals: Array) -> Array:
        return np.square(residuals) if self.name == "squared" else np.abs(residuals)

    def checked(self, values: ArrayLike, rows: int) -> Array:
        # A copy, since a function may reuse its buffer.
        losses = as_floats(as_array(values, "The loss")).astype(float)
        if losses.shape not in ((rows,), (rows, 1)):
            raise ValueError(
                f"The loss must give one number per row, {rows:,} in all, but gave shape "
                f"{losses.shape}. Return the losses without averaging them."
            )
        return check_losses(losses.ravel(), self.range)


def check_classes(learner: Learner, loss: object, y: Rows) -> None:
    """Before training: most learners keep a number for each class and each row or leaf."""
    has_labels = "classification" in (learner.task, task_of_loss(loss))
    if y is None or not has_labels or count_rows(y) <= _MOST_CLASSES:
        return
    if (count := count_classes(y)) > _MOST_CLASSES:
        raise ValueError(
            f"The target has {count:,} classes, and the limit for training is {_MOST_CLASSES:,}. "
            "If it is a quantity, use a regressor (--task regression). If it is an ID or a name, "
            "choose another target. Otherwise merge the rare classes, or certify a fitted model or "
            "its predictions."
        )


def count_classes(y: Rows) -> int:
    """In the column that has the most."""
    try:
        return max((len(pd.unique(column)) for column in as_columns(y).T), default=0)
    except (TypeError, ValueError):  # targets that only a loss of the user's own can read
        return 0


def check_losses(losses: Array, loss_range: tuple[float, float] | None) -> Array:
    low, high = float(losses.min()), float(losses.max())
    if not (math.isfinite(low) and math.isfinite(high)):
        raise ValueError(
            "A loss is NaN or infinite. Make the loss finite on every row, by clipping if need be."
        )
    if loss_range is not None and (low < loss_range[0] or high > loss_range[1]):
        raise ValueError(
            f"A loss of {quoted(low if low < loss_range[0] else high)} lies outside the declared "
            f"range {loss_range}. Clip the loss or widen the range."
        )
    return losses


def _loss_name(loss: object, task: Task, y: Rows) -> str:
    choices = (
        f"Pass loss= one of {', '.join(map(quoted, _RANGES))}, or genbound.Loss(function, range)."
    )
    if loss is None and task not in _DEFAULTS:
        raise ValueError(f"Only classifiers and regressors have a default loss. {choices}")
    name = _DEFAULTS[task] if loss is None else loss
    if not isinstance(name, str) or name not in _RANGES:
        raise ValueError(f"{quoted(loss)} is not a loss. {choices}")
    if y is None:
        raise ValueError(f"The {name} loss needs targets. Pass y, or loss=genbound.Loss(...).")
    if task == "regression" and _RANGES[name] is not None:
        raise ValueError(f"The {name} loss is for classifiers. Use 'squared' or 'absolute'.")
    return name
