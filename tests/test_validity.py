"""Certificates against known true risk. Each test's false alarm rate is at most 1e-3."""

import numpy as np
import pytest
from reference import allowed_failures
from scenarios import SCENARIOS, simulate

TRIALS = 30


@pytest.mark.filterwarnings("ignore::RuntimeWarning", "ignore::UserWarning")
@pytest.mark.parametrize("name", SCENARIOS)
def test_failures_are_consistent_with_delta(name):
    bound, _, truth = simulate(name, TRIALS)
    assert np.sum(truth > bound) <= allowed_failures(TRIALS, 0.05)


@pytest.mark.parametrize(
    "name",
    [
        "hold-out",
        "hold-out, real loss",
        "SGD",
        "Pick-to-Learn, pre-trained and capped",
        "stump",
        "halfspace",
        "tube",
        "box",
    ],
)
def test_a_bound_cut_to_a_third_would_be_caught(name):
    bound, _, truth = simulate(name, TRIALS)
    assert np.sum(truth > bound / 3) > allowed_failures(TRIALS, 0.05)
    assert bound.mean() < 0.7


@pytest.mark.parametrize("name", ["hold-out", "tube", "box"])
def test_exact_bounds_fail_about_as_often_as_delta_allows(name):
    bound, _, truth = simulate(name, 100, delta=0.5)
    assert 20 < np.sum(truth > bound) <= allowed_failures(100, 0.5)
