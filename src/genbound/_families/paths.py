"""Choosing between a family's path and the general one."""

import dataclasses
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier

from genbound._estimators.classes import HALFSPACES
from genbound._estimators.regions import BoundingBox, MinimaxTube
from genbound._estimators.scheme import CompressionScheme
from genbound._estimators.sgd import ProjectedSGDClassifier, ProjectedSGDRegressor
from genbound._estimators.stump import DecisionStump
from genbound._families.counting import Compression, DeclaredClass, Halfspaces
from genbound._families.family import Family
from genbound._families.logistic import Logistic
from genbound._families.neighbours import Neighbours
from genbound._families.ridge import RidgeRegression
from genbound._families.sgd import ProjectedSGD
from genbound._families.stumps import Stumps
from genbound._random import coin_flips, stream
from genbound._retraining.fits import Fits, Problem, Trainer, concatenate
from genbound._retraining.learners import flat_steps
from genbound._retraining.parameters import linear_parameters
from genbound._types import Array

_TRIALS = 2
_BATCH_CELLS = 2**22
# By the exact type of a pipeline's last step. The first family that accepts is taken.
_FAMILIES: dict[type, list[type[Family]]] = {
    **{kind: [Halfspaces] for kind in HALFSPACES},
    **{kind: [Compression] for kind in (CompressionScheme, MinimaxTube, BoundingBox)},
    KNeighborsClassifier: [Neighbours],
    Ridge: [RidgeRegression],
    LogisticRegression: [Logistic, Halfspaces],
    ProjectedSGDClassifier: [ProjectedSGD],
    ProjectedSGDRegressor: [ProjectedSGD],
    DecisionStump: [Stumps],
}
_SEE_PIPELINES = (RidgeRegression, Halfspaces)


def register_family(estimator_type: type, family: type[Family]) -> None:
    """Have `measure` and `loss_table` use this `Family` for estimators of exactly this type."""
    if not (
        isinstance(estimator_type, type) and isinstance(family, type) and issubclass(family, Family)
    ):
        raise ValueError("register_family takes an estimator's class and a subclass of Family.")
    _FAMILIES.setdefault(estimator_type, []).insert(0, family)


@dataclass(frozen=True)
class Path:
    trainer: Trainer
    family: Family | None = None
    reason: str | None = None  # why the learner is a black box

    @property
    def name(self) -> str:
        return "black box" if self.family is None else self.family.name


def choose_path(problem: Problem, fast: bool, vc_dimension: int | None = None) -> Path:
    given = problem.sample.X, problem.sample.y, problem.scorer
    if not fast:
        return Path(problem, reason="the fast paths are turned off")
    if vc_dimension is not None:
        return Path(problem, DeclaredClass(problem.learner.template, *given, vc_dimension))
    *earlier, last = flat_steps(problem.learner.template)
    kind, reasons = type(last).__name__, []
    for candidate in _FAMILIES.get(type(last), []):
        if earlier and candidate not in _SEE_PIPELINES:
            reasons.append(f"the steps before {kind} learn from each training set")
            continue
        try:
            family = candidate(problem.learner.template if earlier else last, *given)
        except NotImplementedError as reason:
            reasons.append(f"{kind} is known, but {reason}")
        else:
            if family._models_at_once:
                return Path(_ManyModels(problem, family), family)
            return _after_trials(problem, family)
    return Path(problem, reason=reasons[0] if reasons else _why_unknown(problem, last))


def _why_unknown(problem: Problem, last: Any) -> str:
    if not problem.learner.is_estimator:
        return "nothing is known about a function"
    if isinstance(last, tuple(_FAMILIES)):
        return f"{type(last).__name__} is a subclass, which may train differently"
    return f"no family is known for {type(last).__name__}"


def _after_trials(problem: Problem, family: Family) -> Path:
    masks = coin_flips(stream(problem.learner.seed, "trials"), 16, problem.sample.n)
    try:
        outcome = family._fit(masks)
    except np.linalg.LinAlgError:
        return Path(problem, reason="the features are too nearly dependent for its fast path")
    if outcome is None:
        return Path(problem, family)
    fits, doubtful = outcome
    usable = np.flatnonzero(~doubtful & ~problem.holds_one_class(masks))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the general path will show them
        # One real fit in any case, so that bad settings raise the estimator's own error.
        for trial in usable[:_TRIALS] if len(usable) else [0]:
            model = problem.train(masks[trial])
            if len(usable) and not family._agrees(fits.take([trial]), problem.score(model), model):
                reason = "its own fits disagree with the fast path, as an unconverged solver's do"
                return Path(problem, reason=reason)
    needs_models = problem.parameters not in (None, linear_parameters)
    return Path(problem if needs_models else _Batched(problem, family), family)


@dataclass(frozen=True)
class _Batched:
    """The family's fits, with real ones wherever the two could differ."""

    problem: Problem
    family: Family

    @property
    def batch_size(self) -> int:
        return int(np.clip(_BATCH_CELLS // (2 * self.family.n), 64, 4096))

    def fit(self, masks: Array) -> Fits:
        outcome = self.family._fit(masks)
        assert outcome is not None
        fits, doubtful = outcome
        if self.problem.parameters is None:
            fits = dataclasses.replace(fits, parameters=None)
        doubtful = doubtful | self.problem.holds_one_class(masks)
        if not doubtful.any():
            return fits
        both = concatenate(
            [fits.take(np.flatnonzero(~doubtful)), self.problem.fit(masks[doubtful])]
        )
        return both.take(np.argsort(np.argsort(doubtful, kind="stable")))


@dataclass(frozen=True)
class _ManyModels:
    problem: Problem
    family: Family

    @property
    def batch_size(self) -> int:
        return self.family._models_at_once

    def fit(self, masks: Array) -> Fits:
        problem = self.problem
        together = zip(
            masks, self.family._models(masks), problem.holds_one_class(masks), strict=True
        )
        return concatenate(
            [
                problem.score(problem.train(mask) if model is None or one_class else model)
                for mask, model, one_class in together
            ]
        )
