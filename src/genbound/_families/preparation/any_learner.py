"""Any last step behind known preparation: real fits, on features that were prepared in arrays."""

import dataclasses
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse
from sklearn.pipeline import make_pipeline

from genbound._checks import require
from genbound._data.rows import copied
from genbound._families.preparation.prepared import Preparation
from genbound._families.preparation.tracing import known_steps
from genbound._retraining.fits import Fits, Problem, concatenate
from genbound._retraining.learners import Learner, flat_steps
from genbound._retraining.training_sets import as_sets, rows_of
from genbound._types import Array

NAME = "preparation in arrays"


class _ByColumns(np.ndarray[Any, Any]):
    """Its rows come out stored by columns, as the real steps pass them on."""

    def __getitem__(self, rows: Any) -> Any:
        return np.asarray(self).T.take(rows, axis=1).T


@dataclass(frozen=True)
class PreparedFits:
    problem: Problem
    preparation: Preparation
    rest: Learner  # the steps after the known ones
    batch_size = 1
    revision = 0

    def fit(self, chosen: Array, with_probabilities: bool = False) -> Fits:
        prepared, fits = self.preparation.of(chosen), []
        for place, each in enumerate(chosen):
            problem = self.problem
            if not prepared.doubtful[place]:
                X = self.preparation.as_passed(prepared.matrix(place))
                if self.preparation.by_columns:
                    X = X.view(_ByColumns)
                sample = dataclasses.replace(problem.sample, X=X)
                problem = dataclasses.replace(problem, learner=self.rest, sample=sample)
            fits.append(problem.fit(each[None], with_probabilities))
        joined = concatenate(fits)
        return dataclasses.replace(joined, refitted=prepared.doubtful & ~joined.one_class)


def prepared_fits(problem: Problem, trials: Array, checks: int) -> PreparedFits:
    """Raises NotImplementedError unless the real steps give the very same features."""
    steps, sample = flat_steps(problem.learner.template), problem.sample
    known = known_steps(steps[:-1])
    require(known, "its first step is unknown")
    require(problem.parameters is None and not problem.scorer.custom, "the whole model is needed")
    rest = steps[-1] if known == len(steps) - 1 else make_pipeline(*steps[known:])
    learner = dataclasses.replace(problem.learner, template=rest)
    require(not (learner.is_pairwise or problem.learner.is_pairwise), "its rows are distances")
    preparation = Preparation(steps[:known], copied(sample.X))
    first, checked = make_pipeline(*steps[:known]), 0
    for chosen in trials:
        if checked < checks and not (prepared := preparation.of(chosen[None])).doubtful[0]:
            rows = rows_of(as_sets(chosen, sample.n))
            fitted = Learner(first, learner.seed, "other").train(sample.X, sample.y, rows)
            ours = preparation.as_passed(prepared.matrix(0))
            require(_is_same(ours, fitted.transform(copied(sample.X))), "the real steps differ")
            checked += 1
    require(checked, "every trial mask is in doubt")
    return PreparedFits(problem, preparation, learner)


def _is_same(ours: Any, real: Any) -> bool:
    if type(ours) is not type(real) or ours.dtype != real.dtype:
        return False
    ours, real = (
        (each.toarray() if scipy.sparse.issparse(each) else each).astype(float)
        for each in (ours, real)
    )
    return np.array_equal(ours, real, equal_nan=True)
