"""One way to train, for estimators and for plain functions."""

import inspect
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline, make_pipeline

from genbound._retraining.rows import count_rows
from genbound._types import Array, Rows

Task = Literal["classification", "regression", "other"]


class ConstantClassifier:
    """The model of a training set that holds one class, which many learners refuse to fit."""

    def __init__(self, label: Array, classes: Array | None) -> None:
        self.classes_ = label if classes is None else classes
        self._label = label

    def predict(self, X: Rows) -> Array:
        return np.repeat(self._label, count_rows(X))

    def predict_proba(self, X: Rows) -> Array:
        return np.asarray(np.tile(self.classes_ == self._label[0], (count_rows(X), 1)), float)

    def decision_function(self, X: Rows) -> Array:
        scores = 2 * self.predict_proba(X) - 1
        return np.asarray(scores[:, 1] if len(self.classes_) == 2 else scores)


@dataclass(frozen=True)
class Learner:
    """A deterministic algorithm: the user's estimator or function, with its seed fixed."""

    template: Any
    seed: int
    task: Task

    @property
    def is_estimator(self) -> bool:
        return hasattr(self.template, "fit")

    def train(self, X: Rows, y: Rows, all_targets: Rows = None) -> Any:
        """`all_targets` names the probability columns of a one-class model."""
        if not self.is_estimator:
            return self.template(X, y, self.seed)
        is_frozen = isinstance(flat_steps(self.template)[-1], FrozenEstimator)
        if self.task == "classification" and y is not None and not is_frozen:
            labels = np.asarray(y)
            if labels.size == len(labels) and (labels == labels[0]).all():
                classes = None if all_targets is None else np.unique(all_targets)
                return ConstantClassifier(labels.ravel()[:1], classes)
        model = clone(self.template)
        model.fit(X) if y is None else model.fit(X, y)
        return model

    def __str__(self) -> str:
        if not self.is_estimator:
            return str(getattr(self.template, "__name__", type(self.template).__name__))
        *earlier, last = flat_steps(self.template)
        return " → ".join(
            [*(type(step).__name__ for step in earlier), " ".join(repr(last).split())]
        )


def as_learner(learner: Any, seed: int) -> Learner:
    if isinstance(learner, type):
        raise ValueError(f"The learner is a class. Pass an instance: {learner.__name__}().")
    if hasattr(learner, "fit") and hasattr(learner, "get_params"):
        template = seeded(learner, seed)
        return Learner(template, seed, task_of(template))
    if callable(learner) and not hasattr(learner, "fit"):
        return Learner(learner, seed, "other")
    raise ValueError(
        "The learner must be a scikit-learn estimator or a function train(X, y, seed) that "
        f"returns a model, but it is a {type(learner).__name__}."
    )


def task_of(estimator: Any) -> Task:
    if not hasattr(estimator, "__sklearn_tags__"):
        return "other"
    if is_classifier(estimator):
        return "classification"
    return "regression" if is_regressor(estimator) else "other"


def seeded(estimator: Any, seed: int) -> Any:
    """A clone in which every estimator and splitter that has no seed has this one."""
    template = clone(estimator)
    for part in parts(template):
        if getattr(part, "random_state", 0) is None and not isinstance(part, FrozenEstimator):
            part.random_state = seed
    return template


def parts(value: Any) -> list[Any]:
    """The value and all that its parameters hold, through pipelines, ensembles and grids."""
    inner: list[Any] = []
    if isinstance(value, dict):
        inner = list(value.values())
    elif isinstance(value, list | tuple):
        inner = list(value)
    elif inspect.ismethod(value):
        inner = [value.__self__]
    elif isinstance(value, type) or not (hasattr(value, "get_params") or hasattr(value, "split")):
        return []
    elif hasattr(value, "get_params") and not isinstance(value, FrozenEstimator):
        inner = list(value.get_params(deep=False).values())
    return [value, *(part for item in inner for part in parts(item))]


def flat_steps(estimator: Any) -> list[Any]:
    """The steps that a row passes through. A subclass of Pipeline may do anything, so it is one."""
    if type(estimator) is not Pipeline:
        return [estimator]
    steps = [step for _, step in estimator.steps if step is not None and not isinstance(step, str)]
    return [inner for step in steps for inner in flat_steps(step)] or [estimator]


def final_step(model: Any, X: Rows) -> tuple[Any, Rows]:
    """A fitted model's last step, and the rows as they reach it."""
    *earlier, last = flat_steps(model)
    for step in earlier:
        X = step.transform(X)
    return last, X


def with_last_step(estimator: Any, last: Any) -> Any:
    earlier = flat_steps(estimator)[:-1]
    return make_pipeline(*earlier, last) if earlier else last
