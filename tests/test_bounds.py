"""Each inequality against mpmath: never below it, and close."""

import mpmath as mp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom

from genbound import _phrases as numbers
from genbound import bounds

mp.mp.dps = 40
sizes = st.integers(1, 200) | st.integers(1, 10**9)
deltas = st.floats(1e-12, 0.99)
amounts = st.floats(1e-3, 10)


def assert_just_above(value, truth, tolerance=1e-9):
    assert truth <= mp.mpf(value) <= truth * (1 + tolerance) + mp.mpf("1e-300")


@given(amounts, sizes, deltas, amounts)
def test_lemma_2(arc, n, delta, b):
    given = {"n": n, "delta": delta, "loss_range": b}
    log = -mp.log(delta)
    assert_just_above(bounds.expected_gap(expected_arc=arc), 2 * mp.mpf(arc))
    assert_just_above(
        bounds.gap_from_arc(worst_case_arc=arc, **given), 2 * arc + b * mp.sqrt(2 * log / n)
    )
    assert_just_above(
        bounds.gap_from_arc(worst_case_arc=arc, sharp=False, **given),
        4 * arc + b * mp.sqrt(8 * (log + mp.log(2)) / n),
    )
    assert_just_above(
        bounds.supersample_gap(arc_plus=arc, arc_minus=0.25, **given),
        mp.mpf(arc) + 0.25 + 3 * mp.mpf(b) * mp.sqrt(log / (2 * n)),
    )


@given(st.integers(1, 2**2000), sizes, amounts)
def test_massart(count, n, b):
    assert_just_above(
        bounds.massart_arc(count=count, n=n, loss_range=b), b * mp.sqrt(mp.log(count) / (2 * n))
    )


@pytest.mark.parametrize(
    ("name", "arguments", "value"),
    [
        ("gap_from_arc", {"worst_case_arc": 0.05, "n": 1000, "delta": 0.05}, 0.177404551204),
        (
            "gap_from_arc",
            {"worst_case_arc": 0.05, "n": 1000, "delta": 0.05, "sharp": False},
            0.371787763339,
        ),
        (
            "sgd_gap",
            {
                "n": 100_000,
                "delta": 0.05,
                "strong_convexity": 0.1,
                "smoothness": 0.35,
                "step_size": 2,
                "lipschitz": 1,
                "diameter": 2,
                "loss_range": 1,
            },
            0.114859951857,
        ),
        ("compression_arc", {"k": 10, "n": 1000}, 0.177458690497),
        ("holdout_risk", {"errors": 0, "n": 100, "delta": 0.05}, 0.029513049607),
        ("holdout_risk", {"errors": 50, "n": 1000, "delta": 0.05}, 0.062863403512),
        ("compression_risk", {"k": 10, "errors": 20, "n": 1000, "delta": 0.05}, 0.110701959221),
        ("compression_risk", {"k": 237, "errors": 0, "n": 10612, "delta": 0.01}, 0.104725836014),
        ("pick_to_learn_risk", {"k": 0, "n": 100, "delta": 0.05}, 0.043864778174),
        ("pick_to_learn_risk", {"k": 10, "n": 1000, "delta": 0.05}, 0.021662543653),
        ("pick_to_learn_risk", {"k": 100, "n": 1000, "delta": 0.01}, 0.137178632752),
    ],
)
def test_known_answers(name, arguments, value):
    assert getattr(bounds, name)(**arguments) == pytest.approx(value, abs=2e-12)


@pytest.mark.parametrize(
    "change",
    [{"n": 0}, {"n": 2.5}, {"delta": 1.5}, {"worst_case_arc": -1}, {"loss_range": float("inf")}],
)
def test_bad_arguments_are_named(change):
    with pytest.raises(ValueError, match=next(iter(change))):
        bounds.gap_from_arc(**{"worst_case_arc": 0.1, "n": 10, "delta": 0.1, **change})


def test_printed_bounds_are_rounded_outward():
    assert (numbers.down(0.123499), numbers.up(0.123401)) == ("0.1234", "0.1235")
    assert (numbers.down(-0.123401), numbers.up(0.5)) == ("-0.1235", "0.5")
    assert (numbers.confidence(0.05), numbers.confidence(1e-6)) == ("95%", "99.9999%")
    assert numbers.confidence(1e-30) != "100%"


@given(st.integers(1, 10**12), amounts, amounts, sizes, amounts)
def test_section_4_1(count, scale, lipschitz, n, b):
    given = {"cover_size": count, "lipschitz": lipschitz, "n": n, "loss_range": b}
    spread, root = mp.mpf(lipschitz) * scale, b * mp.sqrt(mp.log(count) / n)
    assert_just_above(bounds.covering_arc(radius=scale, **given), spread + root / mp.sqrt(2))
    assert_just_above(bounds.covering_arc(radius=scale, sharp=False, **given), spread + root)
    assert_just_above(
        bounds.dimension_arc(covering_diameter=scale, **given), spread / 2 + root / mp.sqrt(2)
    )
    assert_just_above(
        bounds.dimension_arc(covering_diameter=scale, sharp=False, **given), spread + root
    )
    assert_just_above(
        bounds.trivial_arc(count=count, n=n, loss_range=b), b * mp.sqrt(mp.log(2 * count) / n)
    )
    rate = b * mp.sqrt(scale * mp.log(n) / n)
    assert_just_above(bounds.asymptotic_arc(dimension=scale, n=n, loss_range=b), rate / mp.sqrt(2))
    assert_just_above(bounds.asymptotic_gap(dimension=scale, n=n, loss_range=b), rate * mp.sqrt(2))


def binomial_cdf(errors, n, p):
    p = mp.mpf(p)
    term = total = mp.binomial(n, errors) * p**errors * (1 - p) ** (n - errors)
    for j in range(errors, 0, -1):
        term *= j * (1 - p) / ((n - j + 1) * p)
        total += term
        if term < total * 1e-30:
            break
    return total


def assert_root_from_above(risk, excess):
    """`excess` falls through 0 at the true bound."""
    assert risk == 1 or excess(mp.mpf(risk)) <= 0
    assert excess(mp.mpf(risk) * (1 - 1e-8)) > 0


@given(sizes, st.integers(0, 3000), st.integers(0, 10**6), deltas)
def test_binomial_tails(n, errors, k, delta):
    errors %= n
    risk = bounds.holdout_risk(errors=errors, n=n, delta=delta)
    assert_root_from_above(risk, lambda p: binomial_cdf(errors, n, p) - delta)
    assert bounds.convex_program_risk(variables=errors + 1, n=n, delta=delta) == risk
    k %= n - errors
    share = 6 * mp.mpf(delta) / (mp.pi * (k + 1)) ** 2 / mp.binomial(n, k)
    risk = bounds.compression_risk(k=k, errors=errors, n=n, delta=delta)
    assert_root_from_above(risk, lambda p: binomial_cdf(errors, n - k, p) - share)


def test_many_errors_among_a_billion_rows():
    risk = bounds.holdout_risk(errors=10**7, n=10**9, delta=0.05)
    assert_root_from_above(risk, lambda p: binomial_cdf(10**7, 10**9, p) - 0.05)


@given(sizes, st.floats(0, 0.9), st.integers(0, 1000), deltas)
def test_kl_forms(n, mean, k, delta):
    k %= n
    q = mp.mpf(mean)

    def kl(p):
        return (q * mp.log(q / p) if q else 0) + (1 - q) * mp.log((1 - q) / (1 - p))

    risk = bounds.holdout_kl_risk(mean_loss=mean, n=n, delta=delta)
    assert_root_from_above(risk, lambda p: -mp.log(delta) - n * kl(p))
    price = mp.log((mp.pi * (k + 1)) ** 2 * mp.binomial(n, k) / (6 * mp.mpf(delta)))
    risk = bounds.compression_kl_risk(k=k, mean_loss=mean, n=n, delta=delta)
    assert_root_from_above(risk, lambda p: price - (n - k) * kl(p))


@given(st.integers(1, 150), st.integers(0, 150), deltas)
def test_pick_to_learn_against_its_defining_sum(n, k, delta):
    k %= n

    def excess(risk):
        terms = (mp.binomial(m, k) * (1 - risk) ** (m - n) for m in range(k, n))
        return 1 - delta * mp.fsum(terms) / (n * mp.binomial(n, k))

    assert_root_from_above(bounds.pick_to_learn_risk(k=k, n=n, delta=delta), excess)


@pytest.mark.parametrize("k", [0, 7, 10**6])
def test_pick_to_learn_at_a_billion_rows(k):
    n = 10**9

    def excess(p):
        mass = mp.binomial(n, k) * p**k * (1 - p) ** (n - k)
        return 1 - 0.05 * (1 - binomial_cdf(k, n, p)) / (n * p * mass)

    assert_root_from_above(bounds.pick_to_learn_risk(k=k, n=n, delta=0.05), excess)


def test_keeping_every_row_says_nothing():
    assert bounds.pick_to_learn_risk(k=5, n=5, delta=0.05) == 1
    assert bounds.compression_risk(k=5, errors=0, n=5, delta=0.05) == 1
    assert bounds.holdout_risk(errors=5, n=5, delta=0.05) == 1
    assert bounds.convex_program_risk(variables=9, n=5, delta=0.05) == 1


@given(sizes, st.integers(1, 200), deltas)
def test_counting(n, k, delta):
    k = min(k, n)
    log = -mp.log(delta)

    def root(count):
        return mp.sqrt(mp.log(count) / (2 * n))

    def total(rows, term):
        return mp.fsum(mp.binomial(rows, j) * term(j) for j in range(k + 1))

    assert_just_above(bounds.compression_arc(k=k, n=n), root((2 * mp.e * n / k) ** k))
    assert_just_above(bounds.compression_arc(k=k, n=n, sharp=True), root(total(n, lambda j: 2**j)))
    ordered = 8 * total(n, lambda j: 2**j * mp.factorial(j))
    assert_just_above(bounds.compression_arc(k=k, n=n, ordered=True, side_bits=3), root(ordered))
    rho = root(total(n, lambda j: 1))
    assert_just_above(bounds.vc_arc(vc_dimension=k, n=n), rho)
    gap = min(2 * rho + mp.sqrt(log / (2 * n)), 2 * root(total(2 * n, lambda j: 1) / delta))
    assert_just_above(bounds.vc_gap(vc_dimension=k, n=n, delta=delta), gap)
    fast = bounds.counting_risk(log_count=k, training_loss=0.25, n=n, delta=delta, rate=2)
    assert_just_above(fast, (0.5 + (k + log) / n) / mp.log(2 - mp.exp(-2)))


@given(sizes, deltas, st.floats(0.01, 0.99), st.floats(0.01, 1.99), amounts, amounts)
def test_theorem_8_and_its_neighbours(n, delta, alpha, eta, lipschitz, diameter):
    given = {"n": n, "delta": delta, "strong_convexity": alpha, "lipschitz": lipschitz}
    run = {"smoothness": 1, "step_size": eta, "diameter": diameter, "loss_range": 3, **given}
    alpha, eta, lipschitz = map(mp.mpf, (alpha, eta, lipschitz))
    gamma = mp.sqrt(1 - 2 * alpha * eta + alpha * eta**2)
    m = max(mp.ceil(mp.log(2 * mp.mpf(diameter) * n) / -mp.log(gamma)), 0)

    def ten(log_cover):
        return (
            12 * mp.sqrt(log_cover / n)
            + 3 * mp.sqrt(8 * mp.log(2 / mp.mpf(delta)) / n)
            + 2 * lipschitz / n
        )

    assert_just_above(bounds.sgd_gap(**run), ten(m * mp.log(2)))
    m = min(m, n)
    assert_just_above(bounds.sgd_larger_class_gap(**run), ten(m * mp.log(2 * mp.e * n / max(m, 1))))
    assert_just_above(bounds.sgd_larger_class_gap(ordered=True, **run), ten(m * mp.log(2 * n)))
    s = 2 * lipschitz**2 / (alpha * n)
    assert_just_above(bounds.stability_excess_risk(**given), 2 * s / delta)
    assert_just_above(
        bounds.stability_gap(**given), s + (2 * n * s + 1) * mp.sqrt(-mp.log(delta) / (2 * n))
    )


@given(st.lists(st.integers(0, 300), min_size=1, max_size=40), st.floats(0, 1), amounts, deltas)
def test_cover_restart_and_ball(ages, gamma, radius, delta):
    n, log = len(ages) + 3, -mp.log(delta)
    given = {"lipschitz": 2, "radius": radius, "n": n, "loss_range": 3}
    run = {"ages": ages, "contraction": gamma, **given}
    rho = [radius * mp.mpf(gamma) ** age for age in sorted(ages)] + [0]
    tail = 3 * mp.sqrt(log / (2 * n))
    cover = min(4 * r + 3 * mp.sqrt(2 * (k * mp.log(2) + log) / n) for k, r in enumerate(rho))
    arc = min(2 * r + 3 * mp.sqrt(k * mp.log(2) / (2 * n)) for k, r in enumerate(rho))
    assert_just_above(bounds.sgd_cover_gap(delta=delta, **run), cover)
    assert_just_above(bounds.sgd_cover_arc(**run), arc)
    assert_just_above(
        bounds.sgd_restart_gap(delta=delta, **run), tail + mp.fsum(min(3, 4 * r) for r in rho) / n
    )
    assert_just_above(bounds.ball_gap(delta=delta, **given), 4 * mp.mpf(radius) / mp.sqrt(n) + tail)


def test_theorem_8_takes_one_step_when_gamma_is_zero():
    run = {"strong_convexity": 1, "smoothness": 1, "step_size": 1, "diameter": 1, "loss_range": 1}
    expected = 4 * mp.sqrt(mp.log(2) / 100) + mp.sqrt(8 * mp.log(4) / 100)
    assert_just_above(bounds.sgd_gap(n=100, delta=0.5, lipschitz=0, **run), expected)


def test_the_command_evaluates_and_solves(command):
    result = command.json("bound", "holdout-risk", "--errors", 50, "--n", 1000, "--delta", 0.05)
    assert (result["value"], result["vacuous"]) == (pytest.approx(0.062863403512), False)
    # 0.99²⁹⁹ is the first power below 0.05.
    assert (
        command.json("bound", "holdout_risk", "--errors", 0, "--delta", 0.05, "--solve-n", 0.01)[
            "n"
        ]
        == 299
    )
    lemma = ("bound", "gap-from-arc", "--worst-case-arc", 0.05, "--delta", 0.05)
    assert "at most 0.3718" in command.text(*lemma, "--n", 1000, "--no-sharp")
    assert "vacuous" in command.text(*lemma, "--n", 3)
    assert "No n up to" in command.error(*lemma, "--solve-n", 0.05)
    assert "either --n or --solve-n" in command.error(*lemma)
    run = (
        "--ages",
        0,
        1,
        "--contraction",
        0,
        "--lipschitz",
        1,
        "--radius",
        1,
        "--n",
        2,
        "--delta",
        0.5,
    )
    assert command.json("bound", "sgd-restart-gap", *run)["value"] == pytest.approx(
        0.5 + 0.41627730
    )


@pytest.mark.parametrize("name", bounds.__all__)
def test_every_inequality_has_a_command(command, name):
    assert "--json" in command.text("bound", name.replace("_", "-"), "--help")


def test_the_printed_stability_bound_is_not_one_on_the_gap():
    """The mean of n coins minimises (θ − z)²/2, with L = α = 1. The chances are exact."""
    n, p = 10**6, 0.1
    given = {"lipschitz": 1, "strong_convexity": 1, "n": n, "delta": 0.05}
    mean, chance = np.arange(n + 1) / n, binom.pmf(np.arange(n + 1), n, p)
    excess = (mean - p) ** 2 / 2
    gap = excess + (p * (1 - p) - mean * (1 - mean)) / 2
    assert chance[gap > bounds.stability_excess_risk(**given)].sum() > 0.2
    assert chance[excess > bounds.stability_excess_risk(**given)].sum() < 0.05
    assert chance[gap > bounds.stability_gap(**given)].sum() < 0.05
