"""ARC where the masks are too many to train: witnesses from below, and structure from above."""

import dataclasses
import math
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from genbound._complexity.gap import memorization, train_and_test_loss
from genbound._complexity.signs import pair_means, sampling_margin, standard_error
from genbound._families.protocols import Bounder, Proposer
from genbound._families.routes import Route, proposers_of
from genbound._measure.errors import error_of_gap
from genbound._measure.problems import MOST_MASKS, Plan
from genbound._measure.search import margins
from genbound._measure.search.features import moment_directions
from genbound._measure.search.flips import Flips
from genbound._measure.search.proposals import Walk, gradients
from genbound._measure.search.search import Move, Search
from genbound._measure.search.stand_in import stand_ins
from genbound._measure.search.surrogates import LinearSurrogate, TreeSurrogate
from genbound._measure.search.witnesses import Witnesses
from genbound._measure.typical import LOWER_SHARE
from genbound._phrases import counted
from genbound._random import coin_flips, stream
from genbound._results.interval import Interval, describe, unproven
from genbound._retraining.execution import Retrainer
from genbound._retraining.fits import Fits, Problem
from genbound._retraining.grouped import by_units
from genbound._retraining.supersample import check_masks
from genbound._types import Array

PAIRS, _MOST_PAIRS = 16, 256  # of sign vectors. With 16, the confidence term is about a fifth


@dataclasses.dataclass(frozen=True)
class Bracket:
    masks: Array  # all of them, or the uniformly drawn ones
    fits: Fits
    arc: Interval  # with a share of δ left for typical ARC's lower end
    witnesses: Witnesses
    contradicted: bool = False  # whether the fits refute the bounder
    gaffke_share: float = 0.0  # the δ of Gaffke's bound on the witnesses


def sample_and_search(retrainer: Retrainer, plan: Plan, route: Route) -> Bracket:
    problem, bounder, n = plan.problem, route.bounder, plan.n
    count = min(plan.max_fits - 3 * plan.max_fits // 5, MOST_MASKS)
    if plan.max_fits - count < 2 * PAIRS:  # then each sign gets one fit, and they come in pairs
        count += (plan.max_fits - count) % 2
    solved, uppers = None, np.full(2, np.inf)
    if bounder is not None and plan.max_fits - count >= 2 * bounder.rounds:
        solved, uppers = _solved(retrainer, bounder, plan.max_fits - count, plan.seed)
    if bounder is not None and solved:
        count = min(plan.max_fits - bounder.rounds * len(solved.signs), 3 * MOST_MASKS)
    masks = coin_flips(stream(plan.seed, "masks"), count, n)
    finished: list[tuple[Array, Fits]] = []
    with _gap_if_interrupted(finished):
        fits = retrainer.run(
            masks,
            keep_parameters=problem.parameters is not None,
            with_probabilities=True,
            on_batch=lambda *batch: finished.append(batch),
        )
        finished[:] = [(masks, fits)]
        if solved:
            witnesses, leader = solved, ""
            witnesses.offer(masks, fits.losses)
        else:
            witnesses, leader = _searched(retrainer, plan, masks, fits, route.cost)
        if route.trainer is not problem:
            real = by_units(problem, problem)
            witnesses.confirm(retrainer.real_losses(real, witnesses.masks, witnesses.losses))
    arc, contradicted = _ends(plan, bounder, witnesses, uppers, fits)
    if leader:
        arc = dataclasses.replace(arc, method=f"{arc.method}; the search gained most by {leader}")
    share = witnesses.gaffke_share(_shares(plan.delta, bounder, uppers)[0])
    return Bracket(masks, fits, arc, witnesses, contradicted, share)


def _searched(
    retrainer: Retrainer, plan: Plan, masks: Array, uniform: Fits, cost: float | None
) -> tuple[Witnesses, str]:
    """The witnesses, and the move that gained most. `masks` are the uniformly drawn ones."""
    fits, n = plan.max_fits - len(masks), masks.shape[1]
    proposers = proposers_of(plan.problem) if plan.uses_proposers and not plan.is_brief else []
    pairs, known = _sign_pairs(fits, proposers), len(masks)
    if pairs >= PAIRS:
        # A stored search goes on with its signs, and from the masks that it knew at its start.
        first = retrainer.remembered("start", lambda: np.array([pairs, known]), _is_start).tolist()
        if 2 * first[0] <= fits and first[1] <= known:
            pairs, known = first
    masks = masks[:known]
    uniform = Fits.of(uniform.losses) if plan.has_groups else uniform  # the rest is by row
    uniform = dataclasses.replace(uniform, parameters=None).take(np.arange(known))
    witnesses = Witnesses(n, pairs, stream(plan.seed, "signs"))
    moves = [
        *gradients(proposers, cost),
        *_moves(plan.problem, proposers, witnesses, masks, uniform),
    ]
    search = Search(witnesses, moves, retrainer, fits)
    search.learn(masks, uniform)
    return witnesses, search.run(stream(plan.seed, "search"))


def _moves(
    problem: Problem, proposers: list[Proposer], witnesses: Witnesses, masks: Array, uniform: Fits
) -> list[Move]:
    """In the order in which they are first tried."""
    n, losses = masks.shape[1], uniform.losses
    walks = [Walk(proposer) for proposer in proposers if proposer.walks]
    has_margins = n <= margins.MOST_ROWS and len(masks) >= margins.FEWEST_MASKS
    moves = [] if walks else stand_ins(problem, masks, losses)
    if has_margins:
        moves.append(margins.Margins(witnesses, uniform))
    # What training on row i of S₊ does to its own loss: the one effect that shows at any n.
    own_effect = -np.nan_to_num(memorization(losses, masks)[n:])
    if not (walks and has_margins):  # beside those two it costs time and adds nothing
        moves.append(TreeSurrogate(witnesses, own_effect, losses[:, n:].mean(axis=0)))
    linear = LinearSurrogate(witnesses, own_effect, moment_directions(problem))
    return [*moves, linear, *walks, Flips()]


def _is_start(stored: Array) -> bool:
    return stored.shape == (2,) and stored.dtype.kind == "i" and bool((stored >= PAIRS).all())


def _sign_pairs(fits: int, proposers: list[Proposer]) -> int:
    """Fixed before any maximum is seen. Fits go to depth, unless that is known to bring nothing."""
    rounds = max((each.rounds or fits for each in proposers), default=fits)
    return min(max(PAIRS, min(fits // (2 * rounds), _MOST_PAIRS)), max(fits // 2, 1))


def _shares(delta: float, bounder: Bounder | None, uppers: Array) -> tuple[float, float]:
    """Of the witnesses, and of the upper end."""
    for_upper = 0.0 if bounder is None else delta / 2 if np.isfinite(uppers).all() else delta / 4
    return (1 - LOWER_SHARE) * delta - for_upper, for_upper


def _ends(
    plan: Plan, bounder: Bounder | None, witnesses: Witnesses, uppers: Array, fits: Fits
) -> tuple[Interval, bool]:
    """ARC, and whether the fits contradict the bounder."""
    problem, delta, seed = plan.problem, plan.delta, plan.seed
    n, width = plan.n, problem.scorer.width
    widths = None if width is None else np.full(n, width)
    is_solved = bool(np.isfinite(uppers).all())
    share, for_upper = _shares(delta, bounder, uppers)
    plain = witnesses.lower_bound(widths, share, seed)
    if plain.delta:
        plain = dataclasses.replace(plain, delta=delta)
    if bounder is None:
        return plain, False
    ranges = bounder.row_ranges()
    arc = witnesses.lower_bound(ranges, share, seed)
    if ranges is not None and is_solved:
        margin = sampling_margin(ranges, len(uppers) // 2, for_upper)
        upper = float(pair_means(uppers).mean()) + margin
    else:
        upper = bounder.upper_bound(for_upper, stream(seed, "upper"))
        upper += _one_class_allowance(problem, fits)
    lower = witnesses.lower_without_range(share, seed) if ranges is None else arc.lower
    seen = np.ptp(fits.losses[:, n:].astype(float), axis=0)
    if (
        _exceeds(lower, upper)
        or (len(uppers) == len(witnesses.values) and _exceeds(witnesses.values, uppers))
        or (ranges is not None and _exceeds(seen, ranges + 1e-4 * float(np.abs(fits.losses).max())))
    ):
        return plain, True
    return _with_upper(arc, min(upper, arc.upper), width, delta, bounder.name), False


@contextmanager
def _gap_if_interrupted(finished: list[tuple[Array, Fits]]) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt as stop:
        if finished:
            masks = np.vstack([masks for masks, _ in finished])
            losses = np.vstack([fits.losses for _, fits in finished])
            train, test = train_and_test_loss(losses, masks)
            error = error_of_gap(
                standard_error(test - train),
                len(masks),
                memorization(losses, masks),
                masks.shape[1],
            )
            gap = unproven((test - train).mean(), "", error)
            stop.add_note(
                f"From {counted(len(test), 'uniformly drawn mask')} so far, the gap is "
                f"{describe(gap)}."
            )
        raise


def _exceeds(found: Array | float, upper: Array | float) -> bool:
    """NaN is no upper end either."""
    return not np.all(found <= upper + 1e-9 * np.abs(found) + 1e-15)


def _solved(
    retrainer: Retrainer, bounder: Bounder, budget: int, seed: int
) -> tuple[Witnesses | None, Array]:
    """The witnesses, if the bounder can find the best masks, and its upper value for each σ."""
    n = bounder.n
    witnesses = Witnesses(n, bounder.sign_pairs(budget), stream(seed, "guided signs"))
    uppers = np.full(len(witnesses.signs), np.inf)
    for number in range(bounder.rounds):
        found = bounder.best_masks(witnesses.signs.copy(), witnesses.masks.copy())
        if found is None:
            return None, uppers
        masks, uppers = check_masks(found[0]), np.minimum(uppers, found[1])
        witnesses.offer(masks, retrainer.run(masks).losses)
        if not np.isfinite(uppers).all():  # a solver needs no curve to say how far it got
            witnesses.mark((number + 1) * len(masks))
    return witnesses, uppers


def _one_class_allowance(problem: Problem, fits: Fits) -> float:
    """A one-class training set gives a constant model, which a family's proof may not cover.

    Adding a loss vector c to a set that holds a adds at most E max(σ·(c − a), 0)/n ≤ ‖c − a‖/2n.
    """
    n, masks = problem.sample.n, problem.one_class_masks()
    if not len(masks):
        return 0.0
    if fits.one_class.all():
        return math.inf
    ordinary = fits.losses[np.argmin(fits.one_class), n:].astype(float)
    return float(
        np.linalg.norm(problem.fit(masks).losses[:, n:] - ordinary, axis=1).sum() / (2 * n)
    )


def _with_upper(
    arc: Interval, upper: float, width: float | None, delta: float, name: str
) -> Interval:
    if arc.status == "estimate":
        if math.isinf(upper):
            return arc
        arc = dataclasses.replace(arc, lower=0.0, upper=math.inf)
    if upper >= (arc.upper if width is None else width / 2):
        return dataclasses.replace(arc, delta=delta)
    return dataclasses.replace(
        arc,
        lower=min(arc.lower, upper),  # they can cross by a rounding error
        upper=upper,
        estimate=min(arc.estimate, upper),
        delta=delta,
        method=f"{arc.method}; the upper end from the structure of {name}",
        status="bracketed",
    )
