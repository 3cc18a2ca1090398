"""Random awkward tables, and random pipelines for them."""

import numpy as np
import pandas as pd
from sklearn import preprocessing as steps
from sklearn.compose import ColumnTransformer, make_column_selector
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline

from genbound._data.units import Units
from genbound._measure.problems import pose_problem
from genbound._retraining.execution import one_thread
from genbound._retraining.learners import as_learner
from genbound._retraining.losses import Scorer

NUMBERS, TEXT = ["real", "tied", "holes", "rare", "constant"], ["colour", "town"]


def pick(rng, *options):
    return options[rng.integers(len(options))]


def table(rng, n, classes=3):
    """Ties, zeros, missing cells, rare levels and a rare class. No classes: a real target."""
    rows = 2 * n
    X = pd.DataFrame(
        {
            "real": rng.normal(size=rows) * 10.0 ** rng.integers(-2, 4) + pick(rng, 0, 1000),
            "tied": rng.integers(0, 4, rows),
            "holes": np.where(rng.random(rows) < 0.2, np.nan, rng.normal(size=rows).round(1)),
            "rare": (rng.random(rows) < 1.5 / rows) * 7.0,
            "constant": np.full(rows, 0.3),
            "colour": rng.choice(np.array(["red", "blue", "Green", np.nan], object), rows),
            "town": np.array([f"town {size}" for size in rng.geometric(0.4, rows)], object),
        }
    )
    signal = X["tied"].to_numpy() + (X["colour"] == "red").to_numpy() + rng.normal(size=rows)
    if not classes:
        return X, signal
    y = np.digitize(signal, np.quantile(signal, np.arange(1, classes) / classes))
    y[rng.integers(rows)] = pick(rng, 0, classes * (classes > 2))
    return X, y


def scaler(rng):
    return pick(
        rng,
        steps.StandardScaler(),
        steps.StandardScaler(),
        steps.StandardScaler(with_mean=False),
        steps.MinMaxScaler((-1, 2)),
        steps.MaxAbsScaler(),
        steps.RobustScaler(),
    )


def encoder(rng, sparse=True):
    pooling = pick(rng, {}, {}, {"max_categories": 3}, {"min_frequency": pick(rng, 3, 0.15)})
    if rng.random() < 0.35:
        codes = {"unknown_value": -1, "encoded_missing_value": -2}
        return steps.OrdinalEncoder(handle_unknown="use_encoded_value", **codes, **pooling)
    return steps.OneHotEncoder(
        handle_unknown=pick(rng, "ignore", "ignore", "infrequent_if_exist"),
        drop=pick(rng, None, None, "first", "if_binary"),
        sparse_output=sparse and rng.random() < 0.4,
        **pooling,
    )


def preparation(rng, sparse=True):
    """Steps that leave no cell missing."""
    imputer = SimpleImputer(strategy=pick(rng, "mean", "median", "most_frequent", "constant"))
    numeric = pick(rng, [imputer], [imputer, scaler(rng)], [scaler(rng), imputer])
    filler = SimpleImputer(strategy=pick(rng, "most_frequent", "constant"))
    scaled_after = rng.random() < 0.2
    textual = [*pick(rng, [], [], [filler]), encoder(rng, sparse and not scaled_after)]
    columns = pick(rng, NUMBERS, slice(0, 5), make_column_selector(dtype_include="number"))
    both = ColumnTransformer(
        [
            ("numbers", make_pipeline(*numeric), columns),
            ("text", make_pipeline(*textual), pick(rng, TEXT, [5, 6], ["town", "colour"])),
            *pick(rng, [], [], [("again", "passthrough", ["tied"])]),
        ],
        sparse_threshold=pick(rng, 0.3, 0.8, 1.0),
    )
    last = scaler(rng)
    return [both, last] if scaled_after else [both]


def family_of(kind, estimator, X, y, loss=None):
    return kind(estimator, X, y, Scorer(loss, as_learner(estimator, 0), y))


def training_sets(n, masks=1):
    """Masks; then a smaller and a larger set, with both rows of some pairs and none of others."""
    rng = np.random.default_rng(0)
    plus = rng.random((masks, n)) < 0.5
    others = [rng.permutation(2 * n) < size for size in (n - n // 4, n + n // 2)]
    return np.vstack([np.hstack([~plus, plus]), others])


def problem_of(learner, X, y, loss=None):
    return pose_problem(learner, Units.of(X, y), loss, None, False, 0)


def fast_and_real(kind, learner, X, y, loss, masks=1):
    """The batcher's own losses, with no check in front of them, and those of real fits."""
    sets = training_sets(len(y) // 2, masks)
    batch = family_of(kind, learner, X, y, loss).fit_sets(sets)
    sure = ~np.broadcast_to(np.reshape(batch.doubtful, (len(sets), -1)), batch.losses.shape)
    with one_thread():  # as in a run
        return batch.losses[sure], problem_of(learner, X, y, loss).fit(sets).losses[sure]
