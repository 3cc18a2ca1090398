"""The command's presets: batched fits against a plain loop, and the time of a first run."""

import os
import subprocess
import sys
import tempfile
import warnings

import harness
import numpy as np
import pandas as pd
from harness import peak_gigabytes, report, timed
from reference import plain_table, squared, zero_one
from sklearn.base import is_classifier
from threadpoolctl import threadpool_limits

import genbound as gb
from genbound._cli.models import build_learner
from genbound._cli.options import Model, Reading
from genbound._retraining.learners import seeded
from genbound._tables.datasets import load_dataset

MASKS = 2000
SECONDS = {"boosting": 100, "xgboost": 30, "lightgbm": 30}  # that the plain loop would take
TUNED_ON = ["penguins.csv", "phoneme.csv", "adult.csv.gz"]
OTHERS = {
    "tree": ["banknote", "magic", "winequality_red", "shuttle"],
    "forest": ["banknote", "spambase", "magic", "winequality_red"],
    "boosting": ["magic", "winequality_red", "california_housing"],
    "xgboost": ["banknote"],
    "lightgbm": ["banknote"],
    "logistic": ["banknote", "magic", "winequality_red", "spambase"],
    "ridge": ["spambase", "california_housing"],
    "knn": ["winequality_white"],
}
TARGETS = {
    "tree": (150, 12, 15),
    "forest": (130, 10, 6),
    "logistic": (50, 12, 8),
    "ridge": (100, 30, 20),
    "knn": (50, 10, 4),
}
HARDER = {
    "boosting": {"penguins": 25, "banknote": 7, "phoneme": 3, "spambase": 2, "adult": 1},
    "xgboost": {"penguins": 3},
    "lightgbm": {"penguins": 3},
    "tree": {"winequality_white": 20, "spambase": 15, "pendigits": None},
    "forest": {"adult": 10},
    "logistic": {"winequality_white": 20, "pendigits": None},
}


def target_of(path):
    return pd.read_csv(path, sep=None, engine="python", nrows=1).columns[-1]


def job(path, preset, rows=None):
    data = load_dataset(path, target_of(path), Reading())
    order = np.random.default_rng(0).permutation(len(data.y))[: (rows or len(data.y)) // 2 * 2]
    learner = seeded(build_learner(preset, Model(), data), 0)
    y = data.y.to_numpy()
    if preset == "xgboost" and is_classifier(learner):  # it takes no other labels
        y = np.unique(y, return_inverse=True)[1]
    return learner, data.X.iloc[order], y[order]


def plain_fits(learner, X, y, count):
    masks = np.random.default_rng(1).random((count, len(y) // 2)) < 0.5
    return plain_table(learner, X, y, masks, zero_one if is_classifier(learner) else squared)


def ratio(path, preset):
    """Of the times per mask. Ours includes its set-up and checks, so fewer masks only hurt it."""
    learner, X, y = job(path, preset)
    masks = np.random.default_rng(1).random((MASKS, len(y) // 2)) < 0.5
    loss = zero_one if is_classifier(learner) else squared
    once = timed(plain_table, learner, X, y, masks[:1], loss)[0]
    few = masks[: int(np.clip(3 / once, 2, 200))]
    theirs, real = timed(plain_table, learner, X, y, few, loss)
    masks = masks[: int(np.clip(SECONDS.get(preset, 300) / once, 60, MASKS))]
    gb.loss_table(learner, X, y, masks)  # compiles, which a smaller job may not
    ours, table = timed(gb.loss_table, learner, X, y, masks)
    differing = np.mean(~np.isclose(table[: len(few)], real, 1e-6, 1e-9 * real.mean()))
    label = f"{preset} on {path.name}, {len(masks)} masks ({differing:.2g} of the losses differ)"
    return label, theirs / len(few) / (ours / len(masks))


def speed(data):
    for preset, targets in TARGETS.items():
        for name, target in zip(TUNED_ON, targets, strict=True):
            report(*ratio(data / name, preset), at_least=target)


def others(data):
    warnings.simplefilter("ignore")
    for preset, names in OTHERS.items():
        for name in names:
            report(*ratio(next(data.glob(f"{name}.csv*")), preset))


def harder(data):
    """Boosting, many classes and wide tables."""
    warnings.simplefilter("ignore")
    for preset, targets in HARDER.items():
        for name, target in targets.items():
            report(*ratio(next(data.glob(f"{name}.csv*")), preset), at_least=target)


def long_descents(data):
    """Logistic regression where L-BFGS takes over 50 steps, and so magnifies rounding."""
    warnings.simplefilter("ignore")
    for name, count in {"winequality_white": 1000, "winequality_red": 300, "shuttle": 12}.items():
        learner, X, y = job(next(data.glob(f"{name}.csv*")), "logistic")
        masks = np.random.default_rng(2).random((count, len(y) // 2)) < 0.5
        differs = gb.loss_table(learner, X, y, masks) != plain_table(learner, X, y, masks)
        report(
            f"{name}, masks of {count} with a loss that differs",
            differs.any(axis=1).sum(),
            at_most=0,
        )


def whole_measure(data):
    learner, X, y = job(data / "penguins.csv", "tree")
    gb.measure(learner, X, y, max_fits=2000)  # compiles
    ours, fast = timed(gb.measure, learner, X, y, max_fits=2000)
    theirs, real = timed(gb.measure, learner, X, y, max_fits=2000, fast=False)
    assert fast.gap == real.gap  # ARC differs, as a black box has no compiled chains
    report(f"tree on penguins ({theirs:.1f} s against {ours:.2f} s)", theirs / ours, at_least=15)


def _seconds(path, preset, rows):
    with threadpool_limits(1):
        learner, X, y = job(path, preset, rows)
        masks = np.random.default_rng(1).random((8 if preset == "forest" else 400, rows // 2)) < 0.5
        return timed(gb.loss_table, learner, X, y, masks, repeats=2)[0]


def growth(data):
    for preset in TARGETS:
        memory, seconds = peak_gigabytes(_seconds, data / "adult.csv.gz", preset, 48_840)
        tenth = _seconds(data / "adult.csv.gz", preset, 4_884)
        report(f"{preset}, time on all of adult over a tenth", seconds / tenth)
        report("    GB", memory, at_most=2)


def first_run(_):
    """Twice on an empty cache of compiled code, with both cores."""
    with tempfile.TemporaryDirectory() as cache:
        options = {"env": {**os.environ, "NUMBA_CACHE_DIR": cache}, "capture_output": True}
        line = [sys.executable, "-m", "genbound", "measure"]
        first, second = (timed(subprocess.run, line, check=True, **options)[0] for _ in range(2))
    report(f"the first run less the second ({second:.1f} s), seconds", first - second, at_most=13)


if __name__ == "__main__":
    harness.run(speed, others, harder, long_descents, whole_measure, growth, first_run)
