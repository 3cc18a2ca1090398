"""Each inequality against mpmath: never below it, and close."""

import mpmath as mp
import pytest
from hypothesis import given
from hypothesis import strategies as st

from genbound import bounds
from genbound._report import numbers

mp.mp.dps = 40
sizes = st.integers(1, 200) | st.integers(1, 10**9)
deltas = st.floats(1e-12, 0.999)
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
