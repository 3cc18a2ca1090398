"""One way to train, for estimators and for plain functions."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from sklearn.base import clone, is_classifier, is_regressor
from sklearn.frozen import FrozenEstimator

from genbound._retraining.rows import count_rows
from genbound._types import Array, Rows

Task = Literal["classification", "regression", "other"]


class ConstantClassifier:
    """The model of a training set that holds one class, which many learners refuse to fit."""

    def __init__(self, classes: Array) -> None:
        self.classes_ = classes

    def predict(self, X: Rows) -> Array:
        return np.repeat(self.classes_, count_rows(X))

    def predict_proba(self, X: Rows) -> Array:
        return np.ones((count_rows(X), 1))


@dataclass(frozen=True)
class Learner:
    """A deterministic algorithm: the user's estimator or function, with its seed fixed."""

    template: Any
    seed: int
    task: Task

    @property
    def is_estimator(self) -> bool:
        return hasattr(self.template, "fit")

    def train(self, X: Rows, y: Rows) -> Any:
        if not self.is_estimator:
            return self.template(X, y, self.seed)
        if self.task == "classification" and y is not None:
            labels = np.asarray(y)
            if labels.size == len(labels) and (labels == labels[0]).all():
                return ConstantClassifier(labels.ravel()[:1])
        model = clone(self.template)
        model.fit(X) if y is None else model.fit(X, y)
        return model

    def __str__(self) -> str:
        if not self.is_estimator:
            return str(getattr(self.template, "__name__", type(self.template).__name__))
        steps = getattr(self.template, "steps", [(None, self.template)])
        names = [step if isinstance(step, str) else type(step).__name__ for _, step in steps[:-1]]
        return " → ".join([*names, " ".join(repr(steps[-1][1]).split())])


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
    elif isinstance(value, type) or not (hasattr(value, "get_params") or hasattr(value, "split")):
        return []
    elif hasattr(value, "get_params") and not isinstance(value, FrozenEstimator):
        inner = list(value.get_params(deep=False).values())
    return [value, *(part for item in inner for part in parts(item))]
