"""The ± of `measure`, `compare` and `study` allows for other rows, and the judgements follow it."""

import dataclasses
import json
import math
import pickle
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pytest
from conftest import skip_unless_pickles_open
from error_trials import equal_learners, names_a_winner, source
from reference import allowed_failures, cancer
from scipy.stats import norm
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

import genbound as gb
from genbound._random import coin_flips, stream

plt.switch_backend("agg")
RELEASED = Path(__file__).parent / "released"
SQUARE = gb.Loss(lambda model, X, y: (model - y) ** 2)
STUMP = DecisionTreeClassifier(max_depth=1)


def said(result):
    return " ".join(str(result).split())


def mean(X, y, seed):
    return np.mean(y)


def by_the_formula(table, masks, *, is_complete, is_gap=False):
    """From a table of losses, or of two learners' differences."""
    used = np.hstack([~masks, masks])
    test, train = (np.ma.array(table.astype(float), mask=hidden) for hidden in (used, ~used))
    by_row, by_mask = (test.mean(axis) - is_gap * train.mean(axis) for axis in (0, 1))
    over_masks = 0 if is_complete else by_mask.var(ddof=1) / len(masks)
    return math.sqrt(over_masks + 2 * by_row.var(ddof=1) / table.shape[1])


@pytest.mark.parametrize("n", [5, 40])
def test_the_errors_are_the_formulas(n):
    X, y = source(2 * n, np.random.default_rng(0))
    learners, options = {"stump": STUMP, "Bayes": GaussianNB()}, {"max_fits": 40, "shuffle": False}
    ranking = gb.compare(learners, X, y, **options)
    masks = coin_flips(stream(0, "masks"), ranking.n_masks, n)
    if n == 5:
        masks = (np.arange(32)[:, None] >> np.arange(5)) % 2 == 1
    tables = [gb.loss_table(each, X, y, masks).astype(int) for each in learners.values()]
    assert ranking.table["difference_standard_error"][1] == pytest.approx(
        by_the_formula(tables[0] - tables[1], masks, is_complete=n == 5)
    )
    for found in (
        gb.measure(GaussianNB(), X, y, **options),
        gb.measure_losses(masks, tables[1], loss_range=(0, 1)),
    ):
        for error, is_gap in (found.test_loss_error, False), (found.gap_error, True):
            expected = by_the_formula(tables[1], masks, is_complete=n == 5, is_gap=is_gap)
            assert error == pytest.approx(expected)
        assert f"± {100 * found.test_loss_error:.2g})" in said(found) or found.loss == "given"
        assert found.to_dict()["test_loss_error"] == found.test_loss_error


def test_two_errors_hold_the_true_error():
    """The false alarm rate is at most 1e-3. The broken twin counts the masks alone."""
    misses, truth = np.zeros(2), norm.cdf(-1)

    def threshold(X, y, seed):
        return X[:, 0].mean()

    wrong = gb.Loss(lambda model, X, y: (X[:, 0] > model) != y, range=(0, 1))
    for seed in range(30):
        rng = np.random.default_rng(seed)
        y = rng.random(200) < 0.5
        X = rng.normal(2 * y - 1)[:, None]
        found = gb.measure(threshold, X, y, loss=wrong, max_fits=60, random_state=seed)
        alone = found.mask_test_loss.std(ddof=1) / len(found.mask_test_loss) ** 0.5
        # The threshold's own noise adds about 0.002 to the best rule's error.
        misses += abs(found.test_loss - truth - 0.002) > 2 * np.array(
            [found.test_loss_error, alone]
        )
    assert misses[0] <= allowed_failures(30, 0.1) < misses[1]


@pytest.mark.parametrize(("count", "fits"), [(2, 40), (4, 20)])
def test_no_winner_is_named_among_equals(count, fits):
    """The false alarm rate is at most 1e-3. Errors over masks alone name one in most trials."""
    named = [
        names_a_winner(gb.compare(*equal_learners(STUMP, count, 60, seed), max_fits=fits))
        for seed in range(12)
    ]
    assert sum(named) <= allowed_failures(12, 0.1)


def test_a_winner_is_clear_of_every_other_learner():
    X, y = source(600, np.random.default_rng(0))
    learners = {"stump": STUMP, "Bayes": GaussianNB(), "twin": STUMP}
    ranking = gb.compare(learners, X, y, max_fits=10)
    assert said(ranking).startswith("The best is Bayes")
    ranking.table.loc[2, "difference_standard_error"] = 1
    assert said(ranking).startswith("It is too close to call between Bayes and twin")


def test_four_masks_widen_the_gaps_error_as_students_t_does():
    found = gb.measure(STUMP, *source(200, np.random.default_rng(0)), max_fits=6)
    over_rows = np.nanstd(found.memorization, ddof=1) / 10
    expected = math.hypot(3.307 / 2 * found.gap.standard_error, over_rows)
    assert found.gap_error == pytest.approx(expected, rel=1e-3)


def test_no_mistake_is_no_proof_of_none():
    y = np.arange(100) % 2
    found = gb.measure(STUMP, y[:, None], y, max_fits=10)
    assert (found.test_loss, found.test_loss_error) == (0, pytest.approx(2**0.5 / 100))


def test_few_rows_do_not_show_that_a_learner_hardly_overfits():
    found = gb.measure(GaussianNB(), *source(10, np.random.default_rng(0)), max_fits=1024)
    assert found.gap.status == "exact"
    assert "do not show whether it overfits" in said(dataclasses.replace(found, gap_error=0.5))


def test_draws_from_one_table_are_not_taken_for_new_rows():
    """The false alarm rate is at most 1e-3. The broken twin goes by the spread of the draws."""
    misses, truth = np.zeros(2), 1 + 1 / 50
    for seed in range(20):
        y = np.random.default_rng(seed).normal(size=100)
        found = gb.study(mean, y[:, None], y, sizes=[50], repeats=4, loss=SQUARE, max_fits=30)
        rows = found.summary.set_index("quantity")
        errors = [rows["standard_error"]["test_loss"], found.table["test_loss"].sem()]
        misses += abs(rows["mean"]["test_loss"] - truth) > 2 * np.array(errors)
    assert misses[0] <= allowed_failures(20, 0.1) < misses[1]
    assert rows.loc["arc", ["standard_error", "low", "high"]].isna().all()


def test_a_study_of_one_draw_has_that_measurements_errors():
    found = gb.study(GaussianNB(), *cancer(100), sizes=[20, 50], repeats=1, max_fits=40)
    errors = found.summary.pivot(index="n", columns="quantity", values="standard_error")
    for name in "test_loss", "gap":
        assert errors[name].tolist() == pytest.approx(found.table[f"{name}_error"].tolist())


def test_no_rate_is_given_for_arcs_of_different_kinds():
    found = gb.study(GaussianNB(), *cancer(100), sizes=[5, 20], repeats=1, max_fits=40)
    assert math.isnan(found.arc_rate)
    with pytest.raises(ValueError, match="at most 10,000"):
        gb.study(GaussianNB(), *cancer(100), sizes=[5], repeats=10**9)


def test_the_figures_show_the_same_errors():
    found = gb.measure(GaussianNB(), *cancer(60), max_fits=40)
    (bar,) = found.plot("losses").ax_.lines
    assert bar.get_xdata()[1] == pytest.approx(found.test_loss + 2 * found.test_loss_error)
    assert any(f"± {found.gap_error:.2g}" in t.get_text() for t in found.plot("arc").ax_.texts)
    ranking = gb.compare({"Bayes": GaussianNB()}, *cancer(60), max_fits=40)
    (bar,) = ranking.plot("ranking").ax_.collections[1].get_segments()
    assert bar[1, 0] == pytest.approx(found.test_loss + 2 * found.test_loss_error)
    plt.close("all")


@pytest.mark.parametrize("release", ["1", "2"])
@pytest.mark.parametrize("kind", ["json", "pickle"])
def test_a_stored_result_does_not_show_its_errors_over_masks(release, kind):
    if kind == "pickle":
        skip_unless_pickles_open(RELEASED / release)
    for name in "measurement", "study":
        path = RELEASED / release / "results" / f"{name}.{kind}"
        found = gb.load(path) if kind == "json" else pickle.loads(path.read_bytes())
        assert "±" not in str(found).partition("\n\n")[0]
        assert "More rows" not in said(found)
        if kind == "pickle":
            assert "<img" in found._repr_html_()


@pytest.mark.parametrize("kind", ["measure", "compare", "study"])
def test_a_result_from_few_masks_prints_the_same_when_it_is_loaded(kind, tmp_path):
    y = np.random.default_rng(0).normal(size=41)
    learner, options = {"mean": mean} if kind == "compare" else mean, {"loss": SQUARE}
    if kind == "study":
        options |= {"sizes": [10, 20], "repeats": 1}
    fresh = getattr(gb, kind)(learner, y[:, None], y, max_fits=6, **options)
    assert str(dataclasses.replace(fresh, few_masks=False)) != str(fresh)
    assert str(pickle.loads(pickle.dumps(fresh))) == str(fresh)
    current = fresh.to_dict()
    assert {type(note) for note in current["notes"]} == {str}
    version_1 = {key: current[key] for key in current.keys() - {"few_masks"}}
    for data in current, version_1 | {"schema_version": 1}:
        (path := tmp_path / "result.json").write_text(json.dumps(data))
        assert str(gb.load(path)) == str(fresh)


def test_a_stored_measurement_gets_the_gaps_error_from_its_parts(tmp_path):
    fresh = gb.measure(GaussianNB(), *cancer(20), max_fits=40)
    data = {key: value for key, value in fresh.to_dict().items() if key != "gap_error"}
    (path := tmp_path / "result.json").write_text(json.dumps(data | {"schema_version": 1}))
    assert gb.load(path).gap_error == pytest.approx(fresh.gap_error)


def test_a_stored_ranking_names_no_winner(tmp_path):
    X, y = source(600, np.random.default_rng(0))
    data = gb.compare({"stump": STUMP, "Bayes": GaussianNB()}, X, y, max_fits=10).to_dict()
    for row in data["table"]:
        del row["test_loss_error"], row["gap_error"]
    del data["few_masks"]
    (path := tmp_path / "ranking.json").write_text(json.dumps(data | {"schema_version": 1}))
    found = gb.load(path)
    assert not names_a_winner(found)
    assert "±" not in said(found)
    assert "<img" in found._repr_html_()
