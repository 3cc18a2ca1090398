"""The command's own choice of n and fits, and what Ctrl-C leaves."""

import numpy as np
import pandas as pd
import pytest
from reference import cancer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

import genbound as gb
from genbound._cli import budget


def test_a_slow_learner_or_a_large_table_gets_less():
    def chosen(learner, rows):
        X, y = pd.DataFrame(np.zeros((rows, 10))), pd.Series(np.arange(rows) % 2)
        return budget.Costs([learner], X, y).budget()

    small, large = (chosen(DecisionTreeClassifier(), rows) for rows in (344, 400_000))
    slow = chosen(HistGradientBoostingClassifier(), 400_000)
    assert (small.n, small.fits) == (172, 2000)
    assert slow.n < large.n < 200_000
    assert slow.fits < large.fits < 2000


def test_the_command_says_what_it_chose_and_a_store_keeps_its_n(command, tmp_path, monkeypatch):
    monkeypatch.setattr(budget, "_MILLISECONDS", 300)
    found = command.json("measure", "--model", "svm")
    assert found["n"] < 284
    assert f"n = {found['n']} and {found['n_fits']} fits. For more" in " ".join(found["notes"])
    stored = ("measure", "--model", "svm", "--store", tmp_path)
    command.json(*stored, "--n", 77, "--max-fits", 12, "--seed", 0)
    assert command.json(*stored)["n"] == 77
    assert command.json("measure", "--model", "svm", "--max-fits", 8)["n"] == 284


@pytest.mark.parametrize("done", [5, 30])
def test_an_interruption_gives_the_gap_so_far(done):
    def stop(count, planned):
        if count == done:
            raise KeyboardInterrupt

    whole = gb.measure(GaussianNB(), *cancer(30), max_fits=50)
    with pytest.raises(KeyboardInterrupt) as caught:
        gb.measure(GaussianNB(), *cancer(30), max_fits=50, progress=stop)
    (note,) = caught.value.__notes__
    assert f"From {min(done, len(whole.mask_test_loss))} uniformly drawn masks" in note
    assert "estimate, not a bound" in note
    assert done == 5 or f"{whole.gap.estimate:.4g}" in note
