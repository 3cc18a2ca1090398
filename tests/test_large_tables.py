"""A large table is kept once and scored in blocks, with the same results as a small one."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from reference import cancer, diabetes
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import genbound as gb
from genbound._data import rows

OVERWRITES = make_pipeline(StandardScaler(copy=False), GaussianNB())
FAR_OFF = gb.Loss(lambda model, X, y: abs(model.predict(X) - y) > 50, range=(0, 1))


def count_as_large(monkeypatch, block):
    monkeypatch.setattr(rows, "LARGE_CELLS", 1)
    monkeypatch.setattr(rows, "_BLOCK_CELLS", block)


@pytest.mark.parametrize("form", [np.array, pd.DataFrame])
@pytest.mark.parametrize(
    ("learner", "table", "options"),
    [
        (OVERWRITES, cancer, {}),
        (OVERWRITES, cancer, {"fast": False, "loss": "log"}),
        (OVERWRITES, cancer, {"fast": False, "groups": np.arange(162) // 2}),
        (LogisticRegression(solver="liblinear"), cancer, {"fast": False, "shuffle": False}),
        (Ridge(), diabetes, {}),
        (Ridge(), diabetes, {"loss": FAR_OFF}),
    ],
)
def test_the_results_are_the_same(learner, table, options, form, monkeypatch):
    X, y = table(81)
    given = form(X.copy())
    small = gb.measure(learner, given, y, max_fits=40, **options)
    count_as_large(monkeypatch, 300)
    large = gb.measure(learner, given, y, max_fits=40, **options)
    np.testing.assert_array_equal(given, X)
    assert large.path == small.path
    for name in "mask_train_loss", "mask_test_loss", "memorization", "suspicion":
        if (expected := getattr(small, name)) is not None:
            np.testing.assert_allclose(getattr(large, name), expected, atol=1e-7)


def test_kernels_and_metrics_are_the_same(monkeypatch):
    X, y = cancer(60)
    learners = {C: SVC(C=float(C), kernel="precomputed") for C in "19"}

    def scores():
        found = gb.compare(learners, X @ X.T, y, max_fits=8, metrics=["auc"])
        return found.table.select_dtypes(float)

    small = scores()
    count_as_large(monkeypatch, 900)
    pd.testing.assert_frame_equal(scores(), small)


def test_a_run_holds_less_than_two_more_copies(monkeypatch):
    X = np.random.default_rng(0).normal(size=(4000, 250))
    learner, masks = make_pipeline(StandardScaler(), Ridge()), np.zeros((1, 2000), bool)

    def copies():
        tracemalloc.start()
        gb.loss_table(learner, X, X[:, 0], masks, fast=False)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return peak / X.nbytes

    before = copies()
    count_as_large(monkeypatch, 2**16)
    assert copies() < 2 < 3 < before
