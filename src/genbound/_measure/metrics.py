"""The metrics of a certificate, as means over the rows that each mask leaves out."""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from genbound._certify.metrics import Metric
from genbound._certify.outcomes import (
    OF_CLASSES,
    OF_LABELS,
    Need,
    Outcomes,
    of_labels,
    of_numbers,
    with_ranks,
)
from genbound._complexity.signs import standard_error
from genbound._data.rows import copied
from genbound._measure.problems import Plan
from genbound._models.class_order import Declaration
from genbound._models.frozen import FrozenModel
from genbound._retraining.execution import each_apart
from genbound._retraining.fits import Fits, Problem
from genbound._retraining.training_sets import as_sets
from genbound._types import Array

_REAL_FITS = 24  # for what the batches do not keep, such as scores
_BLOCKS = 32
_MOST_POOLED_MASKS, _MOST_POOLED_ROWS = 64, 300_000


@dataclass(frozen=True)
class Scores:
    """One metric of one learner."""

    by_mask: Array  # NaN where a mask leaves out no row that it counts
    without_block: Array  # on the pooled rows of some masks, less one block of units

    @property
    def mean(self) -> float:
        known = self.by_mask[np.isfinite(self.by_mask)]
        return float(known.mean()) if len(known) else math.nan

    @property
    def error(self) -> float:
        """As for a loss, with the jackknife's variance over units in place of s²/(2n)."""
        masks, blocks = (each[np.isfinite(each)] for each in (self.by_mask, self.without_block))
        if len(masks) < 2 or len(blocks) < 2:
            return math.nan
        return math.hypot(standard_error(masks), math.sqrt(2 * (len(blocks) - 1) * blocks.var()))

    def __sub__(self, other: "Scores") -> "Scores":
        count = min(len(self.by_mask), len(other.by_mask))
        by_mask = self.by_mask[:count] - other.by_mask[:count]
        return Scores(by_mask, self.without_block - other.without_block)


@dataclass(frozen=True)
class Scoring:
    metrics: Sequence[Metric] = ()
    positive: Any = None

    @classmethod
    def of(cls, metrics: Sequence[Metric], positive: Any) -> "Scoring":
        for metric in metrics:
            if metric.is_paired or metric.is_across_slices or "values" in metric.needs:
                raise ValueError(f"{metric.name} is for certificates. compare cannot rank by it.")
        if metrics and metrics[0].has_two_sides:
            raise ValueError(
                f"{metrics[0].name} has no better side to rank by. Name another first."
            )
        return cls(list({metric.name: metric for metric in metrics}.values()), positive)

    @property
    def needs(self) -> frozenset[Need]:
        return frozenset(need for metric in self.metrics for need in metric.needs)

    def targets(self, problem: Problem) -> Outcomes:
        """It refuses metrics that do not suit the learner."""
        is_regressor = problem.learner.task == "regression"
        if self.needs & OF_CLASSES and is_regressor:
            raise ValueError(
                "Those metrics are for classifiers. For numbers, ask for within:T or quantile:Q."
            )
        if "residuals" in self.needs:
            return of_numbers(problem.sample.y, None)
        if self.needs & OF_CLASSES:
            return of_labels(problem.sample.y, None, self.needs, self.positive)
        return Outcomes()

    def scores(self, plan: Plan, masks: Array, fits: Fits) -> dict[str, Scores]:
        """Each row counts once, also with groups."""
        if not self.metrics:
            return {}
        sample = plan.problem.sample
        if plan.complete:  # its first masks share most of their bits
            order = np.random.default_rng(0).permutation(len(masks))[:4096]
            masks, fits = masks[order], dataclasses.replace(fits, parameters=None).take(order)
        chosen = sample.chosen(masks)
        units = np.arange(2 * sample.n) if sample.groups is None else sample.groups
        is_out = ~as_sets(chosen, sample.n) & sample.is_real
        found = {}
        for metric, seen in zip(self.metrics, self._outcomes(plan, chosen, fits), strict=True):
            found[metric.name] = _scores(metric, seen, is_out, units % _BLOCKS)
        return found

    def _outcomes(self, plan: Plan, chosen: Array, fits: Fits) -> list[list[Outcomes]]:
        """For each metric, those of each mask on all rows."""
        problem, real = plan.problem, None
        targets, found = self.targets(problem), []
        kept, batched = _from_fits(problem, targets, fits)
        for metric in self.metrics:
            if not metric.needs <= kept and real is None:
                ask = partial(_from_model, problem, targets, self.needs - kept)
                calls = [
                    partial(ask, *each) for each in zip(chosen, batched[:_REAL_FITS], strict=False)
                ]
                real = each_apart(calls, plan.n_jobs, None)
            found.append(batched if metric.needs <= kept else real or [])
        return found


def _from_fits(problem: Problem, targets: Outcomes, fits: Fits) -> tuple[set[Need], list[Outcomes]]:
    """Which needs the kept arrays meet, and each mask's outcomes."""
    scorer, losses = problem.scorer, fits.losses if fits.row_losses is None else fits.row_losses
    arrays, kept = {"losses": losses}, set[Need]({"losses", "every class", "limit"})
    if scorer.name in ("squared", "absolute"):
        arrays["residuals"] = np.sqrt(losses) if scorer.name == "squared" else losses
        kept.add("residuals")
    elif fits.predictions is not None and targets.classes:
        arrays["wrong"] = fits.predictions != scorer.codes
        own = scorer.codes[targets.is_positive][:1]  # the positive class, as the fits number it
        arrays["flagged"] = np.isin(fits.predictions, own)
        numbers = np.zeros(int(scorer.codes.max()) + 1, int)
        numbers[scorer.codes] = targets.truth
        arrays["predicted"] = np.where(fits.predictions < 0, -1, numbers[fits.predictions])
        kept |= OF_LABELS
    rows = zip(*arrays.values(), strict=True)
    return kept, [dataclasses.replace(targets, **dict(zip(arrays, r, strict=True))) for r in rows]


def _from_model(
    problem: Problem, targets: Outcomes, needs: frozenset[Need], chosen: Array, known: Outcomes
) -> Outcomes:
    X, y = copied(problem.sample.X), problem.sample.y
    labels = y if targets.classes else None
    model = FrozenModel(problem.train(chosen), X, labels, problem.learner.seed, Declaration())
    positive = None if targets.positive is None else targets.classes[targets.positive]
    if "residuals" in needs:
        return dataclasses.replace(known, residuals=of_numbers(y, model.predict()).residuals)
    if needs & OF_LABELS:
        seen = of_labels(y, model.predict(), needs, positive, list(model.classes_))
        known = dataclasses.replace(
            known, wrong=seen.wrong, flagged=seen.flagged, predicted=seen.predicted
        )
    if "ranks" in needs:
        known = with_ranks(known, model.class_scores(), list(model.classes_))
    return dataclasses.replace(known, scores=model.scores(positive)) if "scores" in needs else known


def _scores(metric: Metric, seen: list[Outcomes], is_out: Array, blocks: Array) -> Scores:
    left_out = [each.take(rows) for each, rows in zip(seen, is_out, strict=False)]
    count = int(np.clip(_MOST_POOLED_ROWS // len(blocks), 2, _MOST_POOLED_MASKS))
    pooled = Outcomes.joined(left_out[:count])
    own = np.concatenate([blocks[rows] for rows in is_out[: min(count, len(seen))]])
    without = [
        metric.observed(pooled.take(own != block)) for block in np.unique(blocks[blocks >= 0])
    ]
    return Scores(np.array([metric.observed(each) for each in left_out]), np.array(without))
