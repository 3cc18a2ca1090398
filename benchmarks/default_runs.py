"""The time and memory of `genbound measure` with its defaults, for every preset on every table."""

import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress

import harness
import numpy as np
import psutil
from harness import peak_gigabytes, report, timed
from presets import job, plain_fits, target_of

import genbound as gb
from genbound._measure.budget import FEWEST_FITS

PRESETS = "tree forest boosting xgboost lightgbm knn logistic ridge svm mlp sgd stump tube box"
SLOW_ON_MNIST = ["boosting", "xgboost", "lightgbm", "svm", "tube"]


def _gigabytes(process):
    """With its workers. Pages that they share count once."""
    total = 0
    with suppress(psutil.Error):
        for each in [process, *process.children(recursive=True)]:
            total += each.memory_full_info().pss
    return total / 1e9


def _run(path, preset):
    """The seconds, the peak gigabytes, and the result, which is None after a refusal."""
    line = ["measure", path, "--target", target_of(path), "--model", preset, "--json"]
    with tempfile.TemporaryFile() as output:
        start, peak = time.perf_counter(), 0
        process = psutil.Popen(
            [sys.executable, "-m", "genbound", *line], stdout=output, stderr=subprocess.DEVNULL
        )
        while process.poll() is None:
            peak = max(peak, _gigabytes(process))
            time.sleep(0.5)
        output.seek(0)
        return time.perf_counter() - start, peak, None if process.returncode else json.load(output)


def _one_fit(path, preset):
    learner, X, y = job(path, preset)
    mask = np.random.default_rng(1).random((1, len(y) // 2)) < 0.5
    return timed(gb.loss_table, learner, X, y, mask, fast=False)[0]


def _each_preset(paths, has_limit, slow=()):
    """Of the slow presets, it times one fit."""
    for path in paths:
        for preset in os.environ.get("PRESETS", PRESETS).split():
            if preset in slow:
                memory, seconds = peak_gigabytes(_one_fit, path, preset)
                report(f"{preset} on {path.name}, one fit, seconds", seconds)
                report("    GB", memory, at_most=2)
                continue
            seconds, memory, result = _run(path, preset)
            if result is None:
                print(f"{preset} on {path.name}: refused after {seconds:.0f} s", flush=True)
                continue
            limit = 60 if has_limit else None
            if has_limit and seconds > limit:
                plain = FEWEST_FITS * timed(plain_fits, *job(path, preset), 1)[0]
                report(f"{FEWEST_FITS} plain fits of the next, seconds", plain)
                limit = limit if plain <= limit else None
            label = f"{preset} on {path.name}, {result['n_fits']} fits, seconds"
            report(label, seconds, at_most=limit)
            report("    GB", memory, at_most=2)


def tables(data):
    """It takes about an hour. The variable PRESETS can name fewer."""
    _each_preset(sorted(set(data.glob("*.csv*")) - set(data.glob("mnist*"))), has_limit=True)


def mnist_10k(data):
    _each_preset(data.glob("mnist_10k.csv*"), has_limit=False)


def mnist_70k(data):
    _each_preset(data.glob("mnist_70k.csv*"), has_limit=False, slow=SLOW_ON_MNIST)


if __name__ == "__main__":
    harness.run(tables, mnist_10k, mnist_70k)
