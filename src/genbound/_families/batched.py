"""A batcher as a trainer: held against real fits first, and replaced by them where in doubt."""

import dataclasses
from dataclasses import dataclass

import numpy as np

from genbound._checks import require
from genbound._families.parameters import linear_parameters
from genbound._families.protocols import Batch, Batcher
from genbound._random import coin_flips, stream
from genbound._retraining.fits import Fits, Problem, concatenate
from genbound._types import Array

_UNCHECKED = "every trial mask was in doubt, so its fast path could not be checked"
_BATCH_CELLS = 2**22
_CHECKS_PER = 400  # a batcher's `checks` are for each so many fits
_EXACT_CHECKS = 64
_SMALL = 32  # up to this n, real fits are cheap and a table may be complete


class GivesWay(Exception):
    """The batcher does not serve this run, though nothing is wrong with it."""


@dataclass(frozen=True)
class Batched:
    problem: Problem
    batcher: Batcher
    batch_size: int
    revision: int
    any_sets: bool  # whether it was checked on training sets that are not masks
    doubt: float  # the share of the trial masks that needed a real fit

    def fit(self, chosen: Array, with_probabilities: bool = False) -> Fits:
        problem = self.problem
        one_class = problem.holds_one_class(chosen)
        if chosen.shape[1] != problem.sample.n and not self.any_sets:
            return dataclasses.replace(problem.fit(chosen), refitted=~one_class)
        batch = _batch(self.batcher, chosen, problem.sample.n)
        assert batch is not None
        fits, cells = _as_fits(problem, batch, chosen, with_probabilities)
        if problem.parameters is None:
            fits = dataclasses.replace(fits, parameters=None)
        doubtful = (cells if cells.strides[1] else cells[:, :1]).any(axis=1) | one_class
        if doubtful.all():
            fits = problem.fit(chosen, with_probabilities)
        elif doubtful.any():
            real = problem.fit(chosen[doubtful], with_probabilities)
            both = concatenate([fits.take(np.flatnonzero(~doubtful)), real])
            fits = both.take(np.argsort(np.argsort(doubtful, kind="stable")))
        return dataclasses.replace(fits, refitted=doubtful & ~one_class)


def checked_trainer(problem: Problem, batcher: Batcher, fits: int, any_sets: bool) -> Batched:
    """Raises NotImplementedError unless real fits, trained and scored, bear the batcher out."""
    n = problem.sample.n
    size = batcher.batch_size or int(np.clip(_BATCH_CELLS // (2 * n), 64, 4096))
    checks, checked, in_doubt = _checks(batcher, n, fits), 0, np.zeros(0)
    tried = trials(problem, 2 * checks if batcher.batch_size else max(16, 2 * checks), any_sets)
    for start in range(0, max(len(tried), 1), size):
        chosen = tried[start : start + size]
        batch = _batch(batcher, chosen if len(chosen) else np.zeros((1, n), bool), n)
        if batch is None:
            raise GivesWay("its batcher leaves these rows to real fits")
        require(len(chosen), _UNCHECKED)
        found, doubtful = _as_fits(problem, batch, chosen)
        checked += _compare(problem, batcher, chosen, batch, found, doubtful, checks - checked)
        in_doubt = np.r_[in_doubt, doubtful.any(axis=1)]
        if checked == checks:
            break
    require(checked, _UNCHECKED)
    assert batch is not None
    if batch.models is None and problem.parameters not in (None, linear_parameters):
        raise GivesWay("the parameters function needs real models")
    if batcher.approximates and n <= _SMALL:  # a small table may be called exact
        raise GivesWay(
            "its fast path only comes near real fits, and on so few rows those are cheap"
        )
    # Batches that were stored without probabilities are quick to compute again.
    revision = batcher.revision + (batch.models is None) + (batch.probabilities is not None)
    return Batched(problem, batcher, size, revision, any_sets, float(in_doubt.mean()))


def trials(problem: Problem, count: int, any_sets: bool) -> Array:
    """At most so many masks or training sets, all different, and none with a single class."""
    n, rng = problem.sample.n, stream(problem.learner.seed, "trials")
    chosen = coin_flips(rng, count * (8 if n < 12 else 1), 2 * n if any_sets else n)
    if any_sets:
        chosen = chosen[chosen.any(axis=1)]
    firsts = {each.tobytes(): place for place, each in reversed(list(enumerate(chosen)))}
    chosen = chosen[sorted(firsts.values())]
    return np.asarray(chosen[~problem.holds_one_class(chosen)][:count])


def _batch(batcher: Batcher, chosen: Array, n: int) -> Batch | None:
    fit = batcher.fit if chosen.shape[1] == n else batcher.fit_sets
    return fit(chosen.copy())


def _checks(batcher: Batcher, n: int, fits: int) -> int:
    """How many real fits it must agree with."""
    each = batcher.checks if n > _SMALL or batcher.batch_size else Batcher.checks
    is_exact = n < fits.bit_length()
    # One that lowers its `checks` has been tested elsewhere.
    least = _EXACT_CHECKS if is_exact and batcher.checks >= Batcher.checks else each
    return max(least, each, each * fits // _CHECKS_PER)


def _compare(
    problem: Problem,
    batcher: Batcher,
    chosen: Array,
    batch: Batch,
    fits: Fits,
    doubtful: Array,
    most: int,
) -> int:
    """Holds the fits that are least in doubt against real ones, and says how many those were."""
    surest = np.argsort(doubtful.sum(axis=1), kind="stable")[:most]
    places = [place for place in surest if not doubtful[place].all()]
    for place in places:
        model, ours = problem.train(chosen[place]), fits.take([place])
        real = problem.score(model)
        fast = Batch(
            ours.losses,
            ours.predictions,
            parameters=ours.parameters,
            doubtful=doubtful[[place]],
            models=batch.models and batch.models[place : place + 1],
        )
        slow = Batch(real.losses, real.predictions, models=[model])
        require(batcher.agrees(fast, slow), "its own fits disagree with the fast path")
    return len(places)


def _as_fits(
    problem: Problem, batch: Batch, chosen: Array, with_probabilities: bool = False
) -> tuple[Fits, Array]:
    """The fits, and for each of their losses whether it is in doubt."""
    count = len(chosen)
    shape, doubtful = (count, 2 * problem.sample.n), np.asarray(batch.doubtful)
    if batch.models is None:
        fits = Fits.of(np.asarray(batch.losses), batch.predictions, batch.parameters)
        if with_probabilities and batch.probabilities is not None:
            rows = problem.sample.scored_rows(chosen)
            own = batch.probabilities()[np.arange(count)[:, None], problem.scorer.codes[rows], rows]
            fits = dataclasses.replace(fits, probabilities=own.astype(np.float32))
    else:
        doubtful = np.array([model is None for model in batch.models])
        if doubtful.all():
            return Fits.of(np.zeros(shape)), np.ones(shape, bool)
        scored = [
            problem.score(model, each if with_probabilities else None)
            for model, each in zip(batch.models, chosen, strict=True)
            if model is not None
        ]
        fits = concatenate(scored).take(np.maximum(np.cumsum(~doubtful) - 1, 0))
    if fits.losses.shape != shape:
        raise ValueError("A batch must give a row of 2n losses for each mask.")
    return fits, np.broadcast_to(doubtful.reshape(count if doubtful.ndim else 1, -1), shape)
