"""Regions that hold every training row. As convex programs, they need no held-out rows."""

from typing import Any, Self

import numpy as np
import scipy.linalg
from scipy.optimize import linprog, nnls
from sklearn.base import RegressorMixin
from sklearn.utils.validation import check_is_fitted

from genbound._estimators.base import DenseEstimator
from genbound._retraining.learners import final_step, thawed
from genbound._retraining.losses import NamedLoss
from genbound._types import Array, Rows

# Of the spread: well above any solver's or rounding error, so that rows on the edge stay inside.
_MARGIN = 1e-6
_TOLERANCE = 1e-9
_SPARE_SIDES = 400  # a row has two: the band's upper edge, and its lower
_ILL_POSED = (
    "The features are too nearly dependent, or too unlike in scale, to fit a tube reliably. Put a "
    "StandardScaler before it, ahead of any powers, or drop redundant columns."
)


def _falls_outside(model: Any, X: Rows, y: Rows) -> Array:
    region, X = final_step(thawed(model), X)
    return np.asarray(~region.contains(X, y))


_OUTSIDE = NamedLoss(_falls_outside, (0.0, 1.0), "outside", is_binary=True)


class BoundingBox(DenseEstimator):
    """The smallest box around the rows. `certify` bounds the chance that a new row is outside.

    Attributes
    ----------
    low_, high_
        Each feature's least and greatest value. The box reaches a millionth of its width further.
    kept_rows_
        Positions of the rows that fix the box.

    Examples
    --------
    >>> gb.BoundingBox().fit([[0, 0], [1, 2]]).contains([[0.5, 1], [3, 1]]).tolist()
    [True, False]
    """

    _default_loss = _OUTSIDE

    def fit(self, X: Rows, y: Rows = None) -> Self:
        X = self._validated(X)
        self.low_, self.high_ = X.min(axis=0), X.max(axis=0)
        self.kept_rows_ = np.union1d(X.argmin(axis=0), X.argmax(axis=0))
        return self

    def contains(self, X: Rows, y: Rows = None) -> Array:
        check_is_fitted(self)
        X = self._validated(X, reset=False)
        margin = self._margins
        return np.asarray(((self.low_ - margin <= X) & (self.high_ + margin >= X)).all(axis=1))

    def predict(self, X: Rows) -> Array:
        """1 inside the box and −1 outside, as scikit-learn's outlier detectors have it."""
        return np.where(self.contains(X), 1, -1)

    @property
    def _widths(self) -> dict[str, float]:
        sides = self.high_ - self.low_ + 2 * self._margins
        return {"narrowest_side": float(sides.min()), "widest_side": float(sides.max())}

    @property
    def _margins(self) -> Array:
        """An earlier step may round a row on the edge differently when it comes alone."""
        rounding = 1e-14 * np.maximum(-self.low_, self.high_)
        return np.asarray(_MARGIN * (self.high_ - self.low_) + rounding)

    @property
    def _variables(self) -> int:
        return int(2 * self.n_features_in_)


class MinimaxTube(RegressorMixin, DenseEstimator):
    """The narrowest band around a linear model that holds every training target.

    `certify` bounds the chance that a new target is outside. Among equally narrow bands, the one
    with the least ‖(coef, intercept)‖ is taken, so the solution is unique.

    Attributes
    ----------
    coef_, intercept_, half_width_
        The band is the prediction ± `half_width_`.
    kept_rows_
        Positions of the rows that fix the band.

    Examples
    --------
    >>> tube = gb.MinimaxTube().fit([[0], [0], [1], [1]], [0, 2, 1, 3])
    >>> round(float(tube.half_width_), 3)
    1.0
    """

    _default_loss = _OUTSIDE

    def fit(self, X: Rows, y: Rows) -> Self:
        X, y = self._validated(X, y, y_numeric=True)
        y = y.astype(float)
        theta, self.kept_rows_ = _narrowest(X, y)
        self.coef_, self.intercept_ = theta[:-1], float(theta[-1])
        size = np.abs(X) @ np.abs(self.coef_) + abs(self.intercept_)
        self._margin = _MARGIN * float(np.ptp(y)) + 1e-12 * float(size.max())
        self.half_width_ = float(np.abs(y - self._centre(X)).max()) + self._margin
        return self

    def predict(self, X: Rows) -> Array:
        check_is_fitted(self)
        return self._centre(self._validated(X, reset=False))

    def predict_interval(self, X: Rows) -> Array:
        """The band's two ends for each row, as an (n, 2) array."""
        return np.asarray(self.predict(X)[:, None] + [-self.half_width_, self.half_width_])

    def contains(self, X: Rows, y: Rows) -> Array:
        return np.asarray(np.abs(np.ravel(y) - self.predict(X)) <= self.half_width_)

    def _centre(self, X: Array) -> Array:
        return np.asarray(X @ self.coef_ + self.intercept_)

    @property
    def _widths(self) -> dict[str, float]:
        return {"half_width": self.half_width_}

    @property
    def _variables(self) -> int:
        return int(self.n_features_in_ + 2)


def _narrowest(X: Array, y: Array) -> tuple[Array, Array]:
    """The coefficients with the intercept last, and the rows that fix them."""
    # The solvers see standardised numbers. The tie-break is in the user's units, which are fixed.
    centre, spread = X.mean(axis=0), np.where(np.ptp(X, axis=0) > 0, np.ptp(X, axis=0), 1.0)
    design = np.c_[(X - centre) / spread, np.ones(len(X))]
    unit = float(np.ptp(y)) or 1.0
    targets = (y - y.mean()) / unit
    to_raw = unit * np.block(
        [[np.diag(1 / spread), np.zeros((len(spread), 1))], [-centre / spread, 1]]
    )
    solution, width, fixed = _minimax(design, targets)
    offset = np.r_[np.zeros(len(spread)), y.mean()]
    theta = to_raw @ solution + offset
    if width < _TOLERANCE:
        fixed = scipy.linalg.qr(design.T, pivoting=True, mode="r")[1][: design.shape[1]]
    free = scipy.linalg.null_space(design[fixed], rcond=_TOLERANCE)
    if not free.size:
        return theta, np.unique(fixed)
    free[abs(free) < _TOLERANCE] = 0  # raw units would magnify this noise
    basis, triangle = np.linalg.qr(to_raw @ free)
    # theta − basis·here is the shortest model with the same fixed rows; basis·z is added to it.
    here = basis.T @ theta
    moves, residuals = _both_sides(design @ free), _both_sides(design @ solution - targets)
    effect = np.linalg.solve(triangle.T, np.where(abs(moves) > _TOLERANCE, moves, 0).T).T
    room = np.maximum(width - residuals, 0) + effect @ here + _TOLERANCE
    z, binding = _shortest_solution(effect, room, float(np.linalg.norm(here)) or 1.0)
    solution = solution + free @ np.linalg.solve(triangle, z - here)
    if not np.abs(design @ solution - targets).max() <= width + _MARGIN:
        raise ValueError(_ILL_POSED)
    return to_raw @ solution + offset, np.union1d(fixed, binding % len(X))


def _minimax(design: Array, targets: Array) -> tuple[Array, float, Array]:
    """Some narrowest band, its half-width, and rows that lie on the edge of every such band.

    Few rows matter, so the program gets the farthest ones, and then those that it left outside.
    """
    n, count = len(targets), 2 * design.shape[1] + _SPARE_SIDES
    guess = np.linalg.lstsq(design.T @ design, design.T @ targets)[0]
    sides = np.sort(np.argsort(_both_sides(targets - design @ guess))[:count])
    while True:
        rows, signs = sides % n, np.where(sides < n, 1, -1)
        # A mostly constant column becomes sparse, which the solver handles more surely.
        shift = np.append(np.median(design[rows, :-1], axis=0), 0)
        program = linprog(
            np.r_[np.zeros(design.shape[1]), 1],
            A_ub=np.c_[signs[:, None] * (design[rows] - shift), -np.ones(len(sides))],
            b_ub=signs * targets[rows],
            bounds=[(None, None)] * design.shape[1] + [(0, None)],
            options={"primal_feasibility_tolerance": 1e-10, "dual_feasibility_tolerance": 1e-10},
        )
        if not program.success:
            raise ValueError(_ILL_POSED)
        solution, width = program.x[:-1], float(program.x[-1])
        solution[-1] -= shift @ solution
        room = width - _both_sides(design @ solution - targets)
        room[sides] = np.inf
        if room.min() >= -1e-10:
            return solution, width, rows[program.ineqlin.marginals < -_TOLERANCE]
        sides = np.union1d(sides, np.argsort(room)[: min(len(sides), np.sum(room < 0))])


def _both_sides(values: Array) -> Array:
    return np.asarray(np.r_[values, -values])


def _shortest_solution(matrix: Array, limits: Array, size: float) -> tuple[Array, Array]:
    """The shortest z with matrix·z ≤ limits, and the rows that bind. Some z of that size fits.

    Least distance programming: it follows from the residual of non-negative least squares.
    """
    system = -np.c_[matrix, limits / size].T
    system /= np.maximum(np.linalg.norm(system, axis=0), 1e-300)
    goal = np.r_[np.zeros(matrix.shape[1]), 1]
    multipliers = nnls(system, goal, maxiter=100 * sum(system.shape))[0]
    residual = system @ multipliers - goal
    return -size * residual[:-1] / residual[-1], np.flatnonzero(multipliers)
