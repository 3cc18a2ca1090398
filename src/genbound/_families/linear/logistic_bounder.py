"""The ends of ARC for two-class logistic regression with an L2 penalty, on bare rows."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import expit
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

from genbound import bounds
from genbound._checks import require
from genbound._complexity.gap import trained_on
from genbound._data.rows import take
from genbound._families.linear.bounder import PenalisedLinear
from genbound._families.linear.classical import halfspace_complexity
from genbound._families.linear.design import is_narrow
from genbound._families.linear.logistic import LogisticBatcher, require_plain_l2
from genbound._families.requirements import dense_features, require_two_classes
from genbound._results.interval import Interval
from genbound._retraining.losses import LEAST_PROBABILITY
from genbound._retraining.training_sets import rows_of
from genbound._types import Array, Rows


class LogisticBounder(PenalisedLinear):
    name = LogisticBatcher.name

    def __init__(self, estimator: Any, X: Rows, y: Rows, loss: Any) -> None:
        super().__init__(estimator, X, y, loss)
        require_plain_l2(estimator)
        is_penalised = estimator.solver == "liblinear" and estimator.fit_intercept
        require(not is_penalised, "liblinear penalises the intercept")
        require_two_classes(loss)
        self._penalty, self._intercept = 1 / float(estimator.C), bool(estimator.fit_intercept)
        features = dense_features(X)
        self._design = np.c_[features, np.ones(len(features))] if self._intercept else features
        self._labels = 2.0 * loss.codes - 1
        require(is_narrow(self.n, self._design.shape[1]), "there are too many features")
        stand_in = LogisticRegression(
            C=estimator.C, fit_intercept=self._intercept, max_iter=estimator.max_iter
        )
        batcher = LogisticBatcher(stand_in, features, y, loss)
        trials = trained_on(np.arange(self.n) % 2 == [[0], [1]])
        require(not batcher.solve(trials)[1].all(), "its solver does not converge")
        if not self._intercept:  # only then does the upper end rest on where the solver stops
            self.caveat = "The upper end takes it that the solver converges on every mask."
            # It stops when no entry of the mean objective's gradient is above tol, or earlier.
            allowed = estimator.tol * self.n * math.sqrt(self._design.shape[1])
            self._gradient_left = max(allowed, *(2 * self._real_gradient(each) for each in trials))

    def _real_gradient(self, training_set: Array) -> float:
        """The norm of the objective's gradient where a real fit stops."""
        rows, codes = rows_of(training_set), self.loss.codes
        if not np.ptp(codes[rows]):
            return 0.0
        theta = clone(self.estimator).fit(take(self.X, rows), codes[rows]).coef_[0]
        slopes = self._derivatives(self._design @ theta)[0][rows]
        return float(np.linalg.norm(slopes @ self._design[rows] + self._penalty * theta))

    def _derivatives(self, scores: Array) -> tuple[Array, Array]:
        wrong = expit(-self._labels * scores)
        return -self._labels * wrong, wrong * (1 - wrong)

    @cached_property
    def _centre(self) -> Array:
        design, theta = self._design, np.zeros(self._design.shape[1])
        for _ in range(200):
            slopes, curvatures = self._derivatives(design @ theta)
            hessian = design.T * curvatures @ design / 2 + np.diag(self._ridge)
            step = np.linalg.solve(hessian, design.T @ slopes / 2 + self._ridge * theta)
            largest = np.abs(design @ step).max()
            # A full step while no score moves by much; the curvature can change by e^largest.
            theta = theta - np.minimum(1, 3 * np.log1p(largest / 2) / (largest + 1e-300)) * step
            if largest < 1e-11:
                break
        return theta

    def _measured(self, scores: Array) -> Array:
        margins = self._labels[self.n :] * scores
        if self.loss.name == "brier":
            return np.asarray(expit(-margins) ** 2)
        return np.asarray(-np.log(np.maximum(expit(margins), LEAST_PROBABILITY)))

    def _measured_slope(self, scores: Array) -> Array:
        labels = self._labels[self.n :]
        wrong = expit(-labels * scores)
        factor = 2 * wrong * (1 - wrong) if self.loss.name == "brier" else 1.0
        return np.asarray(-labels * wrong * factor)

    def _steepest(self, scores: Array, reach: Array) -> Array:
        margins = self._labels[self.n :] * scores
        if self.loss.name != "brier":
            return np.asarray(expit(reach - margins))
        wrong = np.clip(2 / 3, expit(-reach - margins), expit(reach - margins))
        return np.asarray(2 * wrong**2 * (1 - wrong))

    def _ball_radius(self) -> float:
        return math.sqrt(2 * self.n * math.log(2) / self._penalty)

    def _as_trained(self, reach: float) -> tuple[float, float, float] | None:
        return (1.0, 1.0, self.loss.width) if self.loss.name == "log" else None

    def upper_bound(self, delta: float, rng: np.random.Generator) -> float:
        if self.loss.name != "zero_one":
            return super().upper_bound(delta, rng)
        # Only rows whose score can reach 0 can change their loss.
        scores = np.abs(self._centre_scores[self.n :])
        movable = [np.mean(scores <= reach * (1 + 1e-9) + 1e-6) / 2 for _, reach in self._localised]
        return float(min([*movable, bounds.vc_arc(vc_dimension=self._design.shape[1], n=self.n)]))

    def classical(self, delta: float, rng: np.random.Generator) -> Interval | None:
        if self.loss.name != "zero_one":
            return super().classical(delta, rng)
        return halfspace_complexity(self._design[self.n :], self.loss.codes[self.n :], delta, rng)
