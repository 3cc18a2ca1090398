"""Guarantees on metrics: their validity, thresholds beside MAPIE's, and ten million rows."""

import contextlib
import os
import tempfile
import warnings
from pathlib import Path

import harness
import metric_scenarios
import numpy as np
import pandas as pd
from harness import load, peak_gigabytes, report, timed
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import genbound as gb

FIVE = ["error", "recall", "precision", "f1", "auc"]
PROCEDURES = ["bonferroni", "bonferroni_holm", "fixed_sequence", "split_fixed_sequence"]


def validity(_):
    for name in metric_scenarios.SCENARIOS:
        sound, broken = metric_scenarios.failures(name, 2000, 0.05)
        report(f"{name}, failures in 2,000", sound, at_most=131)
        report("    when broken", broken, at_least=132)


def _mapies_threshold(procedure, model, X, y):
    from mapie.risk_control import BinaryClassificationController

    controller = BinaryClassificationController(
        model.predict_proba, "recall", 0.9, 0.95, "fpr", fwer_method=procedure
    )
    if procedure == "split_fixed_sequence":  # it learns its order from a part of the rows
        controller.learn_fixed_sequence_order(X[:150], y[:150])
        X, y = X[150:], y[150:]
    best = controller.calibrate(X, y).best_predict_param
    return 0.0 if best is None else best


def thresholds(data):
    warnings.simplefilter("ignore")
    for name in ("phoneme.csv", "spambase.csv.gz", "magic.csv.gz"):
        X, y = load(data / name)
        X, y, rates = X.to_numpy(), np.unique(y, return_inverse=True)[1], []
        for seed in range(100):
            train, used, rest = np.split(
                np.random.default_rng(seed).permutation(len(y)), [1000, 1500]
            )
            model = make_pipeline(StandardScaler(), LogisticRegression()).fit(X[train], y[train])
            found = [
                gb.certify_threshold(
                    y[used], model.predict_proba(X[used])[:, 1], recall=0.9
                ).threshold
            ]
            found += [_mapies_threshold(each, model, X[used], y[used]) for each in PROCEDURES]
            flagged = model.predict_proba(X[rest])[:, 1:] >= found
            rates.append(
                [flagged[y[rest] == 0].mean(axis=0), flagged[y[rest] == 1].mean(axis=0) < 0.9]
            )
        (ours, *theirs), (missed, *_) = np.mean(rates, axis=0)
        best = PROCEDURES[np.argmin(theirs)]
        label = f"{name}: false-positive rate ({missed:.0%} miss the recall; MAPIE's best: {best})"
        report(label, ours, at_most=round(min(theirs), 4))


def _certify_file(path):
    reading, frame = timed(pd.read_csv, path, repeats=2)
    gb.certify_predictions([0, 1], [0, 1])  # imports
    options = {"scores": frame["score"], "metrics": FIVE, "by": frame["region"]}
    return reading, timed(gb.certify_predictions, frame["y"], frame["guess"], repeats=2, **options)[
        0
    ]


def _run_command(path):
    from genbound._cli.app import main

    flags = [part for metric in FIVE for part in ("--metric", metric)]
    with open(os.devnull, "w") as nowhere, contextlib.redirect_stdout(nowhere):
        line = f"certify {path} --target y --predictions guess --scores score --by region"
        return timed(main, [*line.split(), *flags])[0]


def ten_million(_):
    import pyarrow.csv

    rng, n = np.random.default_rng(0), 10**7
    y = (rng.random(n) < 0.2).astype(int)
    score = np.round(1 / (1 + np.exp(1 - 2.5 * y - rng.normal(size=n))), 6)
    regions = np.array([f"region {number}" for number in range(100)], dtype=object)
    columns = {
        "y": y,
        "guess": (score > 0.5).astype(int),
        "score": score,
        "region": regions[rng.integers(100, size=n)],
    }
    with tempfile.TemporaryDirectory() as folder:
        pyarrow.csv.write_csv(pyarrow.table(columns), path := Path(folder) / "predictions.csv")
        memory, (reading, ours) = peak_gigabytes(_certify_file, path)
        report(
            f"certify_predictions over pandas.read_csv ({reading:.1f} s)", ours / reading, at_most=2
        )
        report("    GB, the frame included", memory, at_most=2)
        memory, seconds = peak_gigabytes(_run_command, path)
        report("the whole command, which reads the file too", seconds / reading)
        report("    GB", memory, at_most=2)


if __name__ == "__main__":
    harness.run(validity, thresholds, ten_million)
