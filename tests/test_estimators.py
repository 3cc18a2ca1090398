import itertools
import pickle
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from reference import all_masks, cancer
from scenarios import Threshold, largest_negative
from scipy.optimize import minimize
from scipy.spatial.distance import pdist
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

import genbound as gb
from genbound._estimators import regions

seeds = st.integers(0, 10**6)
SUPERVISED = [
    gb.ProjectedSGDClassifier(),
    gb.ProjectedSGDRegressor(),
    gb.DecisionStump(),
    gb.MinimaxTube(),
    gb.PickToLearn(LogisticRegression(), growth=1),
]
SGD = [
    *(gb.ProjectedSGDClassifier(loss=loss) for loss in ("logistic", "smoothed_hinge")),
    *(gb.ProjectedSGDRegressor(loss=loss, target_range=(0, 1)) for loss in ("squared", "huber")),
]


@parametrize_with_checks(SUPERVISED)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    "estimator",
    [*SUPERVISED, gb.BoundingBox(), gb.CompressionScheme(largest_negative, Threshold, 1)],
    ids=lambda estimator: type(estimator).__name__,
)
def test_estimators_clone_and_pickle(estimator):
    X, y = cancer(30)
    model = clone(estimator).fit(X, y)
    assert (pickle.loads(pickle.dumps(model)).predict(X) == model.predict(X)).all()


def theta(model):
    return np.append(model.coef_, model.intercept_ / model.intercept_scaling)


def plain_sgd(model, X, y, start):
    """The same run in NumPy, with each derivative taken from the loss itself."""
    phi = {
        "logistic": lambda s, t: np.logaddexp(0, -s * t),
        "smoothed_hinge": lambda s, t: np.where(
            s * t < 0, 0.5 - s * t, np.maximum(1 - s * t, 0) ** 2 / 2
        ),
        "squared": lambda s, t: (s - t) ** 2 / 2,
        "huber": lambda s, t: np.where(
            abs(s - t) < 0.25, (s - t) ** 2 / 2, 0.25 * abs(s - t) - 1 / 32
        ),
    }[model.loss]
    rows = np.c_[X / np.maximum(np.linalg.norm(X, axis=1, keepdims=True), 1), np.full(len(X), 0.5)]
    constants, point = model._constants(), start
    for batch in model._batches(len(X)):
        scores, targets = rows[batch] @ point, 2 * y[batch] - 1
        slopes = (phi(scores + 1e-6, targets) - phi(scores - 1e-6, targets)) / 2e-6
        point = point - constants.step_size * (
            slopes @ rows[batch] / len(batch) + model.alpha * point
        )
        point = point * min(1, constants.radius / np.linalg.norm(point))
    return point


@pytest.mark.parametrize("model", SGD, ids=lambda model: model.loss)
@pytest.mark.parametrize(("batch_size", "radius"), [(1, None), (3, 0.4)])
def test_sgd_is_the_stated_algorithm_and_contracts(model, batch_size, radius):
    X, y = cancer(15)
    model = (
        clone(model)
        .set_params(alpha=0.1, batch_size=batch_size, radius=radius, random_state=0)
        .fit(X / 5, y)
    )
    assert theta(model) == pytest.approx(plain_sgd(model, X / 5, y, np.zeros(31)), abs=1e-6)
    constants = model._constants()
    moved = np.linalg.norm(
        plain_sgd(model, X / 5, y, np.eye(31)[0] * constants.radius) - theta(model)
    )
    assert moved <= constants.radius * constants.contraction**model.n_steps_ + 1e-6


def test_the_contraction_factor_is_reached():
    """Rows that miss a direction leave only the penalty to shrink it."""
    model = gb.ProjectedSGDClassifier(alpha=0.1, random_state=0).fit(
        np.zeros((4, 1)), np.arange(4) % 2
    )
    end = plain_sgd(model, np.zeros((4, 1)), np.arange(4) % 2, np.array([1.0, 0]))
    assert end[0] == pytest.approx(model._constants().contraction ** model.n_steps_)


@pytest.mark.parametrize("model", SGD, ids=lambda model: model.loss)
def test_masks_that_agree_on_the_last_rows_give_nearby_models(model):
    """Theorem 8's cover: 2ᵏ sets, each of diameter at most 2rγ^age."""
    n = 7
    X, y = np.random.default_rng(0).normal(size=(2 * n, 3)), np.tile(np.arange(n) % 2, 2)
    model = clone(model).set_params(alpha=1.0, step_size=0.5, random_state=1)
    masks = all_masks(n)
    fits = [clone(model).fit(X[np.arange(n) + n * mask], y[:n]) for mask in masks]
    points, constants = np.array([theta(fit) for fit in fits]), model._constants()
    backwards = model._batches(n)[::-1, 0].tolist()
    latest = list(dict.fromkeys(backwards))
    ages = [backwards.index(row) for row in latest]
    assert ages == sorted(fits[0].ages_)
    for k, age in enumerate(ages):
        for choice in itertools.product([False, True], repeat=k):
            cell = points[(masks[:, latest[:k]] == choice).all(axis=1)]
            assert 0 < pdist(cell).max() <= 2 * constants.radius * constants.contraction**age


@given(seeds, st.integers(1, 12))
def test_the_stump_is_an_exact_minimiser(seed, n):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(0, 4, (n, 3)), rng.integers(0, 2, n)
    errors = [np.sum((column > cut) != y) for column in X.T for cut in range(-1, 4)]
    assert np.sum(gb.DecisionStump().fit(X, y).predict(X) != y) == min(*errors, n - max(errors))


@pytest.mark.parametrize("kind", ["noisy", "discrete", "rare column", "exact"])
def test_a_tube_that_starts_from_few_rows_is_that_of_all_rows(kind, monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.integers(0, 3, (900, 5)) * 1.0 if kind == "discrete" else rng.normal(size=(900, 5))
    X[:, 4] *= np.arange(900) < (4 if kind == "rare column" else 900)
    y = X @ np.arange(5) + rng.exponential(size=900).round(kind != "discrete") * (kind != "exact")
    tubes, programs = [], mock.Mock(wraps=regions.linprog)
    monkeypatch.setattr(regions, "linprog", programs)
    for spare in 10**6, 0:
        monkeypatch.setattr(regions, "_SPARE_SIDES", spare)
        tubes.append(gb.MinimaxTube().fit(X, y))
    whole, grown = tubes
    assert programs.call_count > 2 or kind == "exact"
    np.testing.assert_allclose(grown.predict_interval(X), whole.predict_interval(X), atol=1e-6)
    kept = grown.kept_rows_
    assert len(kept) <= 7
    rebuilt = gb.MinimaxTube().fit(X[kept], y[kept])
    np.testing.assert_allclose(rebuilt.predict(X), whole.predict(X), atol=1e-6)


def test_the_stump_separates_adjacent_floats():
    X = [[np.nextafter(1, 0)], [1.0]]
    assert gb.DecisionStump().fit(X, ["a", "b"]).predict(X).tolist() == ["a", "b"]


@given(seeds, st.integers(2, 25), st.booleans())
def test_the_tube_is_narrowest_and_then_shortest(seed, n, collinear):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(0, 3, (n, 3)) * [1.0, 2, 0.5], rng.integers(0, 4, n) * 1.0
    X[:, 2] = X[:, 0] if collinear else X[:, 2]
    tube = gb.MinimaxTube().fit(X, y)
    design, ours = np.c_[X, np.ones(n)], np.append(tube.coef_, tube.intercept_)

    def solve(objective, start, width):
        room = {
            "type": "ineq",
            "fun": lambda v: np.r_[
                width(v) - (y - design @ v[:4]), width(v) + (y - design @ v[:4])
            ],
        }
        return minimize(objective, start, constraints=room, tol=1e-12).fun

    narrowest = solve(lambda v: v[4], np.r_[np.zeros(4), 9], lambda v: v[4])
    assert tube.half_width_ == pytest.approx(narrowest, abs=1e-5)
    assert ours @ ours == pytest.approx(
        solve(lambda v: v @ v, ours, lambda v: narrowest + 1e-8), abs=1e-4
    )
    assert tube.contains(X, y).all()
    low, high = tube.predict_interval(X).T
    assert min((y - low).min(), (high - y).min()) == pytest.approx(0, abs=1e-5)
    assert gb.certify(gb.MinimaxTube(), X, y).observed_loss == 0


@pytest.mark.parametrize("classifier", [SVC(), KNeighborsClassifier(5)])
def test_picks_survive_the_deletion_of_any_unpicked_rows(classifier):
    X, y = cancer(80)
    model = gb.PickToLearn(classifier, growth=0.3, random_state=0).fit(X, y)
    unpicked = np.setdiff1d(np.arange(160), model.picked_rows_)
    assert (model.predict(X[unpicked]) == y[unpicked]).all()
    assert len(unpicked) > 80
    fewer = model._order[~np.isin(model._order, unpicked[::2])]
    assert (model._pick(X, y, fewer).picked == model.picked_rows_).all()


def test_a_classifier_that_never_fits_shows_its_own_error():
    with pytest.raises(ValueError, match="'C' parameter"):
        gb.PickToLearn(SVC(C=-1), growth=1).fit(*cancer(20))
