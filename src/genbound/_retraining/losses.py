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
from genbound._retraining.isolation import with_seed
from genbound._retraining.learners import Learner, Task
from genbound._retraining.rows import copied, count_rows
from genbound._types import Array, Rows

LEAST_PROBABILITY = 1e-6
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


def capped_loss(name: str | None, cap: float) -> NamedLoss:
    if name not in ("squared", "absolute"):
        raise ValueError("--loss-cap applies to the squared and absolute losses only.")
    cap = check_number("--loss-cap", cap, positive=True)
    function = partial(_bounded_error, name, (-math.inf, math.inf), cap)
    return NamedLoss(
        function, (0.0, cap), f"capped {name}", False, f"{name} loss (capped at {cap:.15g})"
    )


def clipped_loss(name: str, target_range: object) -> NamedLoss:
    low, high = check_range("target_range", target_range)
    top = (high - low) ** (2 if name == "squared" else 1)
    definition = f"{name} loss (targets and predictions clipped to [{low:.15g}, {high:.15g}])"
    function = partial(_bounded_error, name, (low, high), top)
    return NamedLoss(function, (0.0, top), name, False, definition, (low, high))


def _bounded_error(
    name: str, ends: tuple[float, float], cap: float, model: Any, X: Rows, y: Rows
) -> Array:
    targets = _numbers(_as_columns(y), name)
    predictions = _numbers(_predictions(model, X, targets.shape), name)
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
        self.definition: str = getattr(loss, "definition", "") or _DEFINITIONS.get(
            self.name, f"{self.name} loss"
        )
        self.range = self.custom.range if self.custom else _RANGES[self.name]
        self.classes: Any = None  # a pandas Index, for a loss on single labels
        if self.custom:
            return
        self.targets = _as_columns(y)
        if self.name in ("squared", "absolute"):
            self.targets = _numbers(self.targets, self.name)
            return
        self._labels = set(
            pd.unique(_as_columns(y if all_targets is None else all_targets).ravel())
        )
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
        # Copies, because a step such as StandardScaler(copy=False) writes to what it is given.
        X = copied(X)
        if self.custom:
            return self.checked(self.custom.function(model, X, copied(y)), count_rows(X)), None
        if self.name in ("log", "brier"):
            return self.of_probabilities(self._probabilities(model, X))
        predictions = _predictions(model, X, self.targets.shape)
        if self.name != "zero_one":
            errors = self.of_residuals(_numbers(predictions, self.name) - self.targets)
            return self.checked(errors.mean(axis=1), len(errors)), None
        if pd.isna(predictions).any():
            raise ValueError("The model predicted NaN, so its loss is unknown. Check the learner.")
        if self.classes is None:
            self._check_labels(predictions.ravel())
            return (predictions != self.targets).any(axis=1).astype(np.uint8), None
        if isinstance(predictions[0, 0], str) != isinstance(self.classes[0], str):
            raise ValueError(
                f"The model predicts labels like {predictions[:1, 0].tolist()[0]!r}, but the "
                f"targets are like {self.classes.tolist()[0]!r}. Make both text, or both numbers."
            )
        numbers = self._class_numbers(predictions[:, 0])
        self._check_labels(predictions[numbers < 0, 0])
        return self.of_classes(numbers)

    def _check_labels(self, predicted: Array) -> None:
        """What no row has as its label is always wrong, so the model is probably misread."""
        strange = [label for label in pd.unique(predicted).tolist() if label not in self._labels]
        for label in strange:
            if isinstance(label, float) and not label.is_integer():
                raise ValueError(
                    f"The model predicts {label!r}, which is no label, and the zero_one loss needs "
                    "labels. If these are probabilities, make predict give the class, or use the "
                    "'log' or 'brier' loss with predict_proba; for numbers, use 'squared'."
                )
        if strange:
            warnings.warn(
                f"The model predicts {strange[0]!r}, which no row has as its label. That counts as "
                "a mistake.",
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
        losses = np.array(values, dtype=float)  # a copy, since a function may reuse its buffer
        if losses.shape not in ((rows,), (rows, 1)):
            raise ValueError(
                f"The loss must give one number per row, {rows:,} in all, but gave shape "
                f"{losses.shape}. Return the losses without averaging them."
            )
        return check_losses(losses.ravel(), self.range)

    def _class_numbers(self, labels: ArrayLike) -> Array:
        """−1 stands for a label that no row has."""
        labels = _as_columns(labels)[:, 0]
        if {labels.dtype.kind, self.classes.dtype.kind} & {"b"}:
            # pandas keeps True apart from 1, which a model may predict for it.
            numbers = {label: number for number, label in enumerate(self.classes)}
            return np.array([numbers.get(label, -1) for label in labels.tolist()])
        return np.asarray(self.classes.get_indexer(labels))

    def _probabilities(self, model: Any, X: Rows) -> Array:
        """One column per class of these rows, then one for each class that only the model knows."""
        if not hasattr(model, "predict_proba"):
            raise ValueError(
                f"The {self.name} loss needs predict_proba, which this model lacks. Use the "
                "zero_one loss, or wrap the learner in CalibratedClassifierCV."
            )
        given = np.asarray(model.predict_proba(X), dtype=float)
        labels = np.asarray(getattr(model, "classes_", self.classes))
        if labels.dtype.kind in "iu" and 0 <= labels.min() <= labels.max() < given.shape[-1]:
            # A network keeps an output for each class number, even one that it was never shown.
            labels = labels if len(labels) == given.shape[-1] else np.arange(given.shape[-1])
        columns = self._class_numbers(labels)
        if given.shape != (len(self.codes), len(columns)):
            raise ValueError(
                f"predict_proba gave shape {given.shape} for {len(columns)} classes. Give the "
                "model a classes_ attribute that names its columns."
            )
        if not ((given >= -1e-6).all() and np.allclose(given.sum(axis=1), 1, atol=1e-3)):
            raise ValueError(
                "predict_proba gave NaN or numbers that are not probabilities, so the loss is "
                "unknown. Check the learner, or use the zero_one loss."
            )
        aligned = np.zeros((len(given), len(self.classes)))
        aligned[:, columns[columns >= 0]] = given[:, columns >= 0]
        return np.hstack([aligned, given[:, columns < 0]])


def _predictions(model: Any, X: Rows, shape: tuple[int, ...]) -> Array:
    if not hasattr(model, "predict"):
        raise ValueError(
            f"The learner returned a {type(model).__name__}, which has no predict method. Return "
            "the model itself, or pass loss=genbound.Loss(...) to score this."
        )
    predictions = _as_columns(model.predict(X))
    if predictions.shape != shape:
        raise ValueError(
            f"The model's predictions have shape {predictions.shape}, but the targets have "
            f"{shape}. Pass loss=genbound.Loss(...) to score such a model."
        )
    return predictions


def check_losses(losses: Array, loss_range: tuple[float, float] | None) -> Array:
    low, high = float(losses.min()), float(losses.max())
    if not (math.isfinite(low) and math.isfinite(high)):
        raise ValueError(
            "A loss is NaN or infinite. Make the loss finite on every row, by clipping if need be."
        )
    if loss_range is not None and (low < loss_range[0] or high > loss_range[1]):
        raise ValueError(
            f"A loss of {low if low < loss_range[0] else high!r} lies outside the declared range "
            f"{loss_range}. Clip the loss or widen the range."
        )
    return losses


def _loss_name(loss: object, task: Task, y: Rows) -> str:
    choices = (
        f"Pass loss= one of {', '.join(map(repr, _RANGES))}, or genbound.Loss(function, range)."
    )
    if loss is None and task not in _DEFAULTS:
        raise ValueError(f"Only classifiers and regressors have a default loss. {choices}")
    name = _DEFAULTS[task] if loss is None else loss
    if not isinstance(name, str) or name not in _RANGES:
        raise ValueError(f"{loss!r} is not a loss. {choices}")
    if y is None:
        raise ValueError(f"The {name} loss needs targets. Pass y, or loss=genbound.Loss(...).")
    if task == "regression" and _RANGES[name] is not None:
        raise ValueError(f"The {name} loss is for classifiers. Use 'squared' or 'absolute'.")
    return name


def _as_columns(values: Rows) -> Array:
    array = np.asarray(values.toarray() if hasattr(values, "toarray") else values)
    # pandas indexes neither half precision nor foreign byte order.
    native = float if array.dtype.kind == "f" else array.dtype.newbyteorder("=")
    return array.astype(native, copy=False).reshape(len(array), -1)


def _numbers(values: Array, name: str) -> Array:
    try:
        return values.astype(float)
    except (TypeError, ValueError):
        raise ValueError(
            f"The {name} loss needs numbers, but the target holds labels. Use a classifier with "
            "the zero_one loss."
        ) from None
