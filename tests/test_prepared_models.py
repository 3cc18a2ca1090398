"""Linear models and k-NN behind preparation, against real fits on awkward tables."""

import numpy as np
import pipelines
import pytest
import scipy.sparse
from pipelines import pick
from reference import plain_table
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge, RidgeClassifier
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier

import genbound as gb
from genbound._families.linear.logistic import LogisticBatcher
from genbound._families.linear.ridge import RidgeBatcher
from genbound._families.neighbours.prepared import PreparedNeighbours

pytestmark = pytest.mark.filterwarnings("ignore")
OF_CLASSES, OF_NUMBERS = ("zero_one", "log", "brier"), ("squared", "absolute")


def _linear(kind, key):
    return lambda rng: kind(**{key: pick(rng, 0.1, 1, 5)}, fit_intercept=rng.random() < 0.8)


CASES = {
    "ridge": (RidgeBatcher, _linear(Ridge, "alpha"), OF_NUMBERS),
    "ridge for classes": (RidgeBatcher, _linear(RidgeClassifier, "alpha"), ["zero_one"]),
    "logistic": (LogisticBatcher, _linear(LogisticRegression, "C"), OF_CLASSES),
    "k-NN": (PreparedNeighbours, lambda rng: KNeighborsClassifier(pick(rng, 1, 4, 5)), OF_CLASSES),
    "k-NN for numbers": (PreparedNeighbours, lambda rng: KNeighborsRegressor(3), OF_NUMBERS),
}


def random_case(name, seed):
    rng, (family, last, losses) = np.random.default_rng(seed), CASES[name]
    X, y = pipelines.table(rng, pick(rng, 12, 60, 250), pick(rng, 2, 4) * (losses != OF_NUMBERS))
    if family is PreparedNeighbours and rng.random() < 0.5:  # many equal distances
        X["real"], X["holes"] = 1.0 * (X["real"] > X["real"].median()), X["holes"].round()
    if family is LogisticBatcher:  # or the solver does not converge
        X["real"] = (X["real"] - X["real"].mean()) / X["real"].std()
    steps = pipelines.preparation(rng, sparse=family is not RidgeBatcher)
    return family, make_pipeline(*steps, last(rng)), X, y, pick(rng, *losses)


@pytest.mark.parametrize("name", CASES)
def test_random_pipelines_equal_real_fits(name):
    compared = 0
    for seed in range(16):
        fast, real = pipelines.fast_and_real(*random_case(name, seed))
        np.testing.assert_allclose(fast, real, rtol=1e-6, atol=1e-6, err_msg=str(seed))
        compared += len(fast) > 0
    assert compared > 12


@pytest.mark.parametrize(
    ("classes", "spread", "loss"), [(2, 30, "log"), (3, 12, "log"), (2, 300, "zero_one")]
)
def test_a_long_descent_that_magnifies_rounding_gives_way(classes, spread, loss, monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 8))
    y = (X[:, :classes] + rng.normal(size=(2000, classes))).argmax(axis=1)
    X, learner = (X + 1) * np.geomspace(1, spread, 8), LogisticRegression(max_iter=1000)
    case = LogisticBatcher, learner, X, y, loss, 10
    fast, real = pipelines.fast_and_real(*case)
    np.testing.assert_allclose(fast, real, rtol=1e-6, atol=1e-6)
    monkeypatch.setattr("genbound._families.linear.logistic._STEADY_STEPS", 1000)
    unguarded, real = pipelines.fast_and_real(*case)
    assert len(fast) < len(unguarded)
    assert len(fast) if loss == "zero_one" else not np.allclose(unguarded, real, 1e-6, 1e-6)


@pytest.mark.parametrize(("features", "classes"), [(1, 3), (3, 4), (6, 5), (70, 3)])
def test_many_classes_of_any_width_equal_real_fits(features, classes):
    rng = np.random.default_rng(0)
    X, y = rng.poisson(1, (700, features)) - 1.0, rng.integers(0, classes, 700)
    y[0] = classes  # half of the masks lack it
    fast, real = pipelines.fast_and_real(LogisticBatcher, LogisticRegression(), X, y, "log", 6)
    assert len(fast) >= 2 * len(y)
    np.testing.assert_allclose(fast, real, rtol=1e-6, atol=1e-6)


def test_neighbours_that_a_masks_scaling_brings_close_are_found():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(800, 3)), rng.integers(0, 2, 800)
    X[0, 0], X[401, 1] = 1e4, 300  # a mask with such a row all but ignores that column
    learner = make_pipeline(StandardScaler(), KNeighborsClassifier(3))
    np.testing.assert_array_equal(
        *pipelines.fast_and_real(PreparedNeighbours, learner, X, y, None, 8)
    )


@pytest.mark.parametrize("features", [3, 20])
def test_tied_distances_keep_the_fast_path(features, monkeypatch):
    rng = np.random.default_rng(0)
    X, y = rng.integers(0, 2, (700, features)) / 3, rng.integers(0, 3, 700)
    learner, masks = KNeighborsClassifier(3), rng.random((6, 350)) < 0.5
    monkeypatch.setattr("genbound._retraining.fits.Problem.fit", None)
    assert (gb.loss_table(learner, X, y, masks) == plain_table(learner, X, y, masks)).all()


@pytest.mark.parametrize("form", [np.asarray, scipy.sparse.csr_matrix])
def test_ties_leave_suspicion_as_real_fits_have_it(form):
    X, y = form(np.random.default_rng(0).integers(0, 3, (80, 3)) * 0.1), np.arange(80) % 2
    fast, real = (
        gb.measure(KNeighborsClassifier(4), X, y, max_fits=24, fast=each) for each in (True, False)
    )
    assert fast.suspicion == pytest.approx(real.suspicion, nan_ok=True)


def test_columns_that_depend_on_the_rows_get_no_fast_path_and_no_upper_end():
    X, y = np.random.default_rng(0).normal(size=(60, 9)), np.arange(60) % 2
    chosen = make_column_transformer(("passthrough", lambda rows: [int(rows.mean(0).argmax())]))
    learner = make_pipeline(chosen, DecisionTreeClassifier(max_depth=1))
    assert gb.measure(learner, X, y, max_fits=8).path == "black box"


UNKNOWN = {"handle_unknown": "use_encoded_value", "unknown_value": -1}


@pytest.mark.parametrize(
    ("levels", "steps"),
    [
        (["x", "y"], [OrdinalEncoder(**UNKNOWN), KNeighborsClassifier(3)]),
        (["x", "y"], [OrdinalEncoder(dtype=int, **UNKNOWN), DecisionTreeClassifier()]),
        (
            [True, False],
            [SimpleImputer(strategy="constant"), OneHotEncoder(), LogisticRegression()],
        ),
    ],
)
def test_one_missing_cell_that_real_fits_refuse_is_refused(levels, steps):
    X = np.array(levels * 30, object)[:, None]
    X[50] = np.nan
    with pytest.raises((ValueError, TypeError)):
        gb.measure(make_pipeline(*steps), X, np.arange(60) // 2 % 2, shuffle=False, max_fits=40)
