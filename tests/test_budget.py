"""The choice of the number of fits, and what Ctrl-C leaves."""

import itertools
import re
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from reference import cancer, diabetes
from sklearn.datasets import load_breast_cancer
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import genbound as gb
from genbound._cli import retraining
from genbound._cli.options import Work
from genbound._data.units import Units
from genbound._families.structure import FAMILIES
from genbound._measure import budget


def chosen(learner, X, y, **options):
    return budget.Costs([learner], Units.of(X, y), **options).budget([None]).fits


def test_a_slow_learner_or_a_large_table_gets_fewer_fits():
    X, y = np.zeros((40_000, 10)), np.arange(40_000) % 2
    small, large = (chosen(DecisionTreeClassifier(), X[:rows], y[:rows]) for rows in (344, None))
    assert small == 2000 > large > chosen(HistGradientBoostingClassifier(), X, y) >= 6


def test_a_learner_that_its_batcher_refuses_is_costed_by_real_fits():
    balanced = RandomForestClassifier(class_weight="balanced")
    plain, data = RandomForestClassifier(), cancer(50)
    assert chosen(balanced, *data) == chosen(plain, *data, fast=False) < 100 < chosen(plain, *data)


@pytest.mark.parametrize(
    ("stated", "error", "fits"), [(1, 0, 2000), (400, 0, 48), (None, 0, 2000), (400, 1, 2000)]
)
def test_a_users_batcher_is_costed_as_it_says_unless_it_is_wrong(monkeypatch, stated, error, fits):
    class Means(gb.Batcher):
        cost = stated

        def fit(self, masks):
            means = np.where(masks, self.y[self.n :], self.y[: self.n]).mean(axis=1)
            return gb.Batch((means[:, None] + error - self.y) ** 2)

    monkeypatch.setitem(FAMILIES, DummyRegressor, [Means])
    assert chosen(DummyRegressor(), *diabetes(20)) == fits


@pytest.mark.parametrize("form", [np.ndarray.tolist, scipy.sparse.csr_array, pd.DataFrame])
def test_the_cost_does_not_depend_on_the_form_of_the_rows(form):
    X, y = cancer(284)
    assert chosen(SVC(), form(X), y) == chosen(SVC(), X, y)


def test_python_chooses_as_the_command_does(monkeypatch, command):
    monkeypatch.setattr(budget, "_MILLISECONDS", 1000)
    learner, (X, y) = make_pipeline(StandardScaler(), SVC()), load_breast_cancer(return_X_y=True)
    result = gb.measure(learner, X, y, max_fits=None)
    assert 6 < result.n_fits == command.json("measure", "--model", "svm")["n_fits"] < 40
    assert result.notes[0].endswith("For more, pass max_fits=40.")
    ranking = gb.compare({"svm": learner}, X, y, max_fits=None)
    assert ranking.notes[0] == result.notes[0]
    for data in [(X, y), (lambda count, rng: (X[-count:], y[-count:]),)]:
        found = gb.study(learner, *data, sizes=[20], repeats=2, max_fits=None)
        assert found.table["n_fits"].between(7, 40).all()


@pytest.fixture
def hurried(monkeypatch):
    monkeypatch.setattr(budget, "_MILLISECONDS", 1)


@pytest.mark.usefixtures("hurried")
def test_the_command_cuts_the_fits_and_never_the_rows(command):
    found = command.json("measure", "--model", "svm")
    assert (found["n"], found["n_fits"]) == (284, 6)
    assert "it chose 6 fits. For more, pass --max-fits 40." in " ".join(found["notes"])
    assert command.json("compare", "--model", "svm", "--model", "tree")["n"] == 284
    assert command.json("study", "--repeats", 1)["table"][-1]["n"] == 284
    assert command.json("measure", "--model", "svm", "--n", 100)["n_fits"] == 6


@pytest.mark.usefixtures("hurried")
@pytest.mark.parametrize(
    "line", ["measure", "compare --sweep max_depth=1,3,8", "study --repeats 1"]
)
def test_what_few_fits_cannot_give_is_left_out(command, line):
    text = command.text(*line.split(), "--details").partition("\nNotes\n")[0]
    assert "±" in text
    assert not re.search(
        r"ARC[ ,]+(at|between|as|\d)|CMI|τ|Dimension|uspect|memorised|mostly", text
    )


@pytest.mark.usefixtures("hurried")
def test_a_file_of_rows_gets_the_fits_that_it_needs(command, birds, tmp_path):
    command.text("measure", birds, "--target", "kind", "--memorized", tmp_path / "rows.csv")
    assert len(pd.read_csv(tmp_path / "rows.csv")) == 40


@pytest.mark.usefixtures("hurried")
def test_a_store_does_not_lower_n(command, tmp_path):
    stored = ("measure", "--model", "svm", "--store", tmp_path)
    command.json(*stored, "--n", 77, "--max-fits", 12)
    assert "Pass --n 77" in command.error(*stored)
    assert command.json(*stored, "--n", 77)["n"] == 77


def test_a_long_run_shows_the_time_left_and_names_the_flag(monkeypatch, capfd):
    clock = itertools.count(0, 60)
    monkeypatch.setattr(retraining, "time", SimpleNamespace(monotonic=lambda: next(clock)))
    # The second learner costs three times as much, so a minute has done an eighth of the work.
    with retraining.running(Work(), budget.Budget(6, (1e5, 3e5))) as options:
        assert "minutes or more. For a quicker look, --n" in capfd.readouterr().err
        options["progress"](3, 12)
    assert "About 7 minutes left. For a quicker look, --n" in capfd.readouterr().err


def stop_at(call):
    """Ctrl-C at that report of progress."""
    count = itertools.count(1)

    def progress(done, planned):
        if next(count) == call:
            raise KeyboardInterrupt

    return progress


def test_an_interruption_says_whose_gap_it_gives():
    learners = {"first": GaussianNB(), "second": GaussianNB(var_smoothing=1)}
    with pytest.raises(KeyboardInterrupt) as caught:
        gb.compare(learners, *cancer(30), max_fits=10, progress=stop_at(13))
    assert caught.value.__notes__[0].startswith("Learner 'second': From 3 uniformly")
    with pytest.raises(KeyboardInterrupt) as caught:
        gb.study(GaussianNB(), *cancer(30), sizes=[20], max_fits=10, progress=stop_at(13))
    assert caught.value.__notes__[0].startswith("Supersample 2 of 5 at n = 20: From 3 uniformly")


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
    if done == 30:
        assert f"{whole.gap.estimate:.4g}" in note
        assert f"standard error {whole.gap_error:.2g})" in note


def test_a_solver_that_takes_thousands_of_steps_is_costed_by_them():
    X, y = load_breast_cancer(return_X_y=True)
    learner = LogisticRegression(max_iter=10_000)
    assert chosen(learner, X, y) < 100 < 500 < chosen(learner, StandardScaler().fit_transform(X), y)


def test_a_few_fits_of_a_huge_table_are_real_and_keep_their_upper_bound(monkeypatch):
    X = np.random.default_rng(0).normal(size=(10_000, 2))

    def run(learner, fits):
        return gb.measure(learner, X, X[:, 0] > 1, max_fits=fits)

    scaled = make_pipeline(StandardScaler(), GaussianNB())
    assert [run(scaled, fits).path for fits in (12, 14)] == ["black box", "preparation in arrays"]
    assert run(LogisticRegression(), 12).path == "logistic regression"
    monkeypatch.setattr("genbound._families.routes._MANY_CELLS", X.size - 1)
    few, more = (run(LogisticRegression(), fits) for fits in (12, 14))
    assert few.path == f"real fits, bounded by {more.path}"
    assert few.arc.upper == more.arc.upper < 0.2


def test_a_table_too_large_to_copy_for_each_worker_gets_none():
    X, y = np.zeros((4000, 5000), np.int8), np.arange(4000) % 2
    costs = (budget.Costs([SVC()], Units.of(X[:, :width], y), fast=False) for width in (50, None))
    assert [each.budget([None]).wants_workers for each in costs] == [True, False]
