"""Choosing between a family's path and the general one."""

import dataclasses
import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier

from genbound._estimators.classes import HALFSPACES
from genbound._estimators.regions import BoundingBox, MinimaxTube
from genbound._estimators.scheme import CompressionScheme
from genbound._estimators.sgd import ProjectedSGDClassifier, ProjectedSGDRegressor
from genbound._estimators.stump import DecisionStump
from genbound._families.counting import Compression, DeclaredClass, Halfspaces
from genbound._families.family import SMALL, Family, require
from genbound._families.logistic import Logistic
from genbound._families.neighbours import Neighbours
from genbound._families.ridge import RidgeRegression
from genbound._families.sgd import ProjectedSGD
from genbound._families.stumps import Stumps
from genbound._random import coin_flips, stream
from genbound._retraining.fits import Fits, Problem, Trainer, concatenate
from genbound._retraining.learners import flat_steps
from genbound._retraining.losses import Scorer
from genbound._retraining.parameters import linear_parameters
from genbound._retraining.rows import copied
from genbound._types import Array, Rows

_TRIALS, _FEW_TRIALS = 8, 2
_UNCHECKED = "every trial mask was in doubt, so its fast path could not be checked"
_DISAGREE = "its own fits disagree with the fast path"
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
    def given() -> tuple[Rows, Rows, Scorer]:
        return copied(problem.sample.X), copied(problem.sample.y), problem.scorer

    if vc_dimension is not None:
        return Path(problem, DeclaredClass(problem.learner.template, *given(), vc_dimension))
    if not fast:
        return Path(problem, reason="the fast paths are turned off")
    *earlier, last = flat_steps(problem.learner.template)
    kind, reasons = type(last).__name__, []
    for candidate in _FAMILIES.get(type(last), []):
        if earlier and candidate not in _SEE_PIPELINES:
            reasons.append(f"the steps before {kind} learn from each training set")
            continue
        family = None
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # the fits that count will show them
                family = candidate(clone(problem.learner.template if earlier else last), *given())
                return Path(_checked_trainer(problem, family), family)
        except NotImplementedError as reason:
            reasons.append(f"{kind} is known, but {reason}")
        except Exception as error:  # if the learner is at fault, a real fit will say so
            reasons.append(f"the fast path for {kind} failed with {error!r:.200}")
        if family is not None:
            return Path(problem, reason=reasons[-1])
    return Path(problem, reason=reasons[0] if reasons else _why_unknown(problem, last))


def _why_unknown(problem: Problem, last: Any) -> str:
    if not problem.learner.is_estimator:
        return "nothing is known about a function"
    if isinstance(last, tuple(_FAMILIES)):
        return f"{type(last).__name__} is a subclass, which may train differently"
    return f"no family is known for {type(last).__name__}"


def _checked_trainer(problem: Problem, family: Family) -> Trainer:
    """Raises NotImplementedError unless real fits, trained and scored, bear the family out."""
    masks = coin_flips(stream(problem.learner.seed, "trials"), 16, problem.sample.n)
    masks = masks[~problem.holds_one_class(masks)]
    if family._models_at_once:
        require(len(masks), _UNCHECKED)
        models = family._models(masks[:2])
        trial = next((number for number, model in enumerate(models) if model is not None), None)
        require(trial is not None, _UNCHECKED)
        require(family._same_model(models[trial or 0], problem.train(masks[trial or 0])), _DISAGREE)
        return _ManyModels(problem, family)
    outcome = family._fit(masks if len(masks) else np.zeros((1, family.n), bool))
    if outcome is None:
        return problem
    fits, doubtful = outcome
    sure = np.broadcast_to(~doubtful.reshape(len(doubtful), -1), fits.losses.shape)[: len(masks)]
    require(sure.any(), _UNCHECKED)
    is_ours = type(family).__module__.startswith("genbound.")
    count = _FEW_TRIALS if is_ours and family.n > SMALL else _TRIALS
    for trial in np.argsort(-sure.sum(axis=1), kind="stable")[:count]:
        if sure[trial].any():
            model = problem.train(masks[trial])
            fast, real = fits.take([trial]), problem.score(model)
            require(family._agrees(fast, real, sure[trial], model), _DISAGREE)
    needs_models = problem.parameters not in (None, linear_parameters)
    # A small table may be called exact, so what only comes near real fits gives way to them.
    is_near = family._approximates and family.n <= SMALL
    return problem if needs_models or is_near else _Batched(problem, family)


@dataclass(frozen=True)
class _Batched:
    """The family's fits, with real ones wherever the two could differ."""

    problem: Problem
    family: Family
    revision = 1

    @property
    def batch_size(self) -> int:
        return int(np.clip(_BATCH_CELLS // (2 * self.family.n), 64, 4096))

    def fit(self, masks: Array) -> Fits:
        outcome = self.family._fit(masks)
        assert outcome is not None
        fits, doubtful = outcome
        if self.problem.parameters is None:
            fits = dataclasses.replace(fits, parameters=None)
        doubtful = doubtful.reshape(len(masks), -1).any(axis=1) | self.problem.holds_one_class(
            masks
        )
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
    revision = 0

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
