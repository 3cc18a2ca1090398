import itertools
import math

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from reference import cantor, plain_cover_size
from scipy.optimize import brentq
from scipy.spatial.distance import cdist, pdist
from sklearn.datasets import load_digits, load_iris, load_wine

import genbound as gb
from genbound._geometry import clique_cover, set_cover, space

SCIPY_NAME = {"manhattan": "cityblock"}
GRID = np.array(list(itertools.product(range(10), repeat=2)))
metrics = st.sampled_from(["euclidean", "manhattan", "chebyshev", "hamming"])


def small_sets(most, side=5):
    return arrays(
        int,
        st.tuples(st.integers(3, most), st.just(2)),
        elements=st.integers(0, side),
        fill=st.nothing(),
    )


def assert_witnesses_hold(points, result, metric="euclidean"):
    points = np.reshape(points, (len(points), -1))
    name = SCIPY_NAME.get(metric, metric)
    assert set(np.concatenate(result.cover)) == set(range(len(points)))
    assert len(result.cover) == result.cover_size_upper >= result.cover_size_lower
    for rows in result.cover:
        assert 0 < pdist(points[rows], name).max() <= result.scale
    assert (pdist(points[result.packing], name) > result.scale).all()
    assert (result.lower_proof == "packing") == (len(result.packing) == result.cover_size_lower)
    assert result.scale == pytest.approx(result.covering_diameter, rel=2e-5)


@pytest.mark.parametrize(
    ("points", "metric", "size", "nabla", "delta", "dimension"),
    [
        ([0, 1, 2], "euclidean", 2, 1, 2, 1),
        ([0, 1, 3], "euclidean", 2, 2, 3, 1.709511291),
        ([0, 0, 1, 1, 3], "euclidean", 2, 2, 3, 1.709511291),
        (np.float32([10000, 10001, 10003]), "euclidean", 2, 2, 3, 1.709511291),
        (0.1 * np.arange(6), "euclidean", 3, 0.1, 0.5, 0.682606194),
        (cantor(5), "euclidean", 32, 3**-5, 1, math.log(2, 3)),
        (GRID, "euclidean", 50, 1, 9 * 2**0.5, 1.537866901),
        (GRID, "chebyshev", 25, 1, 9, 1.464973521),
        (load_iris().data, "euclidean", 25, 0.734846923, 7.085195834, 1.420447022),
        (load_wine().data, "euclidean", 11, 133.222155815, 1402.191865081, 1.018744980),
    ],
)
def test_known_answers(points, metric, size, nabla, delta, dimension):
    result = gb.finite_dimension(points, metric=metric, time_limit=60)
    assert (result.exact, result.cover_size_lower) == (True, size)
    found = result.covering_diameter, result.diameter, result.lower, result.upper
    assert found == pytest.approx((nabla, delta, dimension, dimension), abs=2e-9)
    assert_witnesses_hold(points, result, metric)


@pytest.mark.parametrize("time_limit", [0, 1])
def test_digits_is_bracketed(time_limit):
    points = load_digits().data
    result = gb.finite_dimension(points, time_limit=time_limit)
    assert (result.covering_diameter, result.diameter) == pytest.approx(
        (32.109188716, 77.038951187)
    )
    assert 170 <= result.cover_size_lower <= 194
    assert 180 <= result.cover_size_upper <= 215
    assert not result.exact
    assert_witnesses_hold(points, result)


@pytest.mark.parametrize("points", [[5.0], [[1, 2]] * 4, [0.0, -0.0]])
def test_one_point_has_dimension_zero(points):
    result = gb.finite_dimension(points)
    assert (result.lower, result.upper, result.exact, result.focal) == (0, 0, True, False)


@pytest.mark.parametrize(
    ("points", "focal_points"),
    [
        ([0, 7], [0, 1]),  # no two distances are equal, and yet it is focal
        ([[0, 0], [1, 0], [0.5, 0.75**0.5]], [0, 1, 2]),
        ([[-1, 0], [1, 0], [0, 9]], [2]),
    ],
)
def test_focal_sets_have_infinite_dimension(points, focal_points):
    result = gb.finite_dimension(points)
    assert (result.lower, result.focal, result.to_dict()["upper"]) == (math.inf, True, None)
    assert result.focal_points.tolist() == focal_points


def test_a_pentagon_needs_more_than_its_packing():
    angles = 2 * np.pi * np.arange(5) / 5
    result = gb.finite_dimension(np.c_[np.cos(angles), np.sin(angles)])
    assert (result.cover_size_lower, len(result.packing), result.lower_proof) == (3, 2, "solver")


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_the_unit_does_not_matter(scale):
    assert gb.finite_dimension(scale * GRID).upper == pytest.approx(1.537866901)


def test_rounding_in_single_precision_breaks_no_tie():
    assert gb.finite_dimension(np.float32(0.1) * np.float32(GRID)).cover_size_upper == 50


@pytest.mark.parametrize("dimensions", [3, 12, 40])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "chebyshev"])
def test_every_way_to_a_distance_agrees_with_scipy(metric, dimensions):
    rng = np.random.default_rng(dimensions)
    # Two far clusters, where inner products would lose every digit.
    points = (
        rng.random((300, 2)) @ rng.normal(size=(2, dimensions))
        + 1e7 * (np.arange(300) % 2)[:, None]
    )
    matrix = cdist(points, points, SCIPY_NAME.get(metric, metric))
    result = gb.finite_dimension(points, metric=metric, time_limit=60)
    assert result.diameter == pytest.approx(matrix.max(), rel=1e-12)
    assert result.covering_diameter == pytest.approx(np.sort(matrix)[:, 1].max(), rel=1e-10)
    assert result.cover_size_lower == plain_cover_size(matrix <= result.scale)
    assert gb.finite_dimension(matrix, metric="precomputed").upper == pytest.approx(result.upper)


def test_the_diameter_of_a_circle_is_exact_without_all_pairs():
    angles = np.random.default_rng(0).uniform(0, 2 * np.pi, 3000)
    points = np.c_[np.cos(angles), np.sin(angles)]
    assert gb.finite_dimension(points, time_limit=0).diameter == pytest.approx(
        pdist(points).max(), rel=1e-14
    )


@pytest.mark.parametrize("seed", range(6))
def test_exact_answers_match_a_plain_solver_in_any_row_order(seed):
    rng = np.random.default_rng(seed)
    points = rng.random((250, 2 + seed % 2))
    result = gb.finite_dimension(points, time_limit=60)
    assert result.exact
    assert result.cover_size_upper == plain_cover_size(cdist(points, points) <= result.scale)
    assert gb.finite_dimension(rng.permutation(points), time_limit=60).upper == result.upper
    assert_witnesses_hold(points, result)


@pytest.mark.parametrize("path", ["dense", "windows"])
def test_the_paths_for_large_sets_bracket_the_truth(monkeypatch, path):
    points = np.random.default_rng(1).random((500, 2))
    truth = gb.finite_dimension(points, time_limit=60).cover_size_upper
    if path == "dense":
        monkeypatch.setattr(space, "MOST_EDGES", 100)
        monkeypatch.setattr(clique_cover, "_CORE", 40)
    else:
        monkeypatch.setattr(set_cover, "EXACT_LIMIT", 10)
        monkeypatch.setattr(set_cover, "_WINDOW", 30)
    result = gb.finite_dimension(points, time_limit=1)
    assert result.cover_size_lower <= truth <= result.cover_size_upper
    assert_witnesses_hold(points, result)


def test_one_outlier_is_named():
    points = np.r_[np.random.default_rng(0).random((400, 2)), [[30, 0]]]
    result = gb.finite_dimension(points)
    assert (result.outliers.tolist(), result.cover_size_upper) == ([400], 2)
    assert "One point sets ∇: row 400" in str(result)
    assert not len(gb.finite_dimension(GRID).outliers)


@given(small_sets(5), metrics)
def test_definition_12_and_theorems_11_and_14(points, metric):
    points = np.unique(points, axis=0)
    assume(len(points) >= 2)
    d = cdist(points, points, SCIPY_NAME.get(metric, metric))
    everyone = range(len(points))
    subsets = [s for size in everyone[1:] for s in itertools.combinations(everyone, size + 1)]
    width = {s: d[np.ix_(s, s)].max() for s in subsets}
    families = (f for size in everyone[1:] for f in itertools.combinations(subsets, size))
    covers = {(len(f), max(map(width.get, f))) for f in families if len(set().union(*f)) == len(d)}
    proper = [(size, widest) for size, widest in covers if widest < d.max() - 1e-9]
    has_focal_point = (np.sort(d)[:, 1] > d.max() - 1e-9).any()
    result = gb.finite_dimension(points, metric=metric)
    assert result.focal == has_focal_point == (not proper)
    if proper:

        def excess(s):
            scales = {widest for _, widest in proper}
            least = (min(k * (w / d.max()) ** s for k, w in proper if w <= a) for a in scales)
            return max(least) - 1

        assert result.upper == pytest.approx(brentq(excess, 0, 1e3))


@given(small_sets(14, 9), st.floats(0.2, 1), st.floats(0.1, 10))
def test_theorem_15_divides_the_dimension_by_the_exponent(points, exponent, factor):
    image = gb.finite_dimension(factor * cdist(points, points) ** exponent, metric="precomputed")
    assert image.upper == pytest.approx(gb.finite_dimension(points).upper / exponent)


@given(small_sets(14, 9), metrics)
def test_theorem_16(points, metric):
    result = gb.finite_dimension(points, metric=metric)
    assume(result.n_distinct > 2 and not result.focal)
    ratio = result.diameter / result.covering_diameter
    assert 0 < result.upper <= math.log(result.n_distinct - 1) / math.log(ratio) + 1e-12
    assert_witnesses_hold(points, result, metric)


def test_the_papers_misprint_of_theorem_16_is_false():
    assert gb.finite_dimension([0, 1, 2]).upper > (math.log(3) - 1) / math.log(2)


def test_theorem_17_holds_for_some_sequences_only():
    for stage in range(2, 10):
        assert gb.finite_dimension(cantor(stage)).upper == pytest.approx(math.log(2, 3))
    twinned = np.r_[cantor(7), cantor(7) + 3.0**-14]  # these converge to the same set
    assert gb.finite_dimension(twinned).upper < 0.4


def test_the_slope_estimates_the_classical_dimension():
    square = gb.finite_dimension(np.random.default_rng(0).random((4000, 2)), time_limit=0).slope
    assert square.status == "estimate"
    assert 1.6 < square.estimate < 2  # the edges, which need extra balls, bias it down
    assert gb.finite_dimension(cantor(10)).slope.estimate == pytest.approx(math.log(2, 3), abs=0.05)


@pytest.mark.parametrize(
    ("points", "options", "cause"),
    [
        ([], {}, "no points"),
        ([0, np.nan], {}, "position 1 holds NaN or infinity"),
        ([[0, 1], [np.inf, 2]], {}, "NaN or infinity"),
        ([[0, 1], [2]], {}, "table of numbers"),
        (np.zeros((2, 2, 2)), {}, "Flatten"),
        (np.arange(200_000), {}, "limit is 110,000"),
        ([0, 1], {"metric": "cosine"}, "metric"),
        ([0, 1], {"time_limit": -1}, "time_limit"),
        ([[0, 1, 2], [1, 0, 1]], {"metric": "precomputed"}, "not square"),
        ([[0, 1], [2, 0]], {"metric": "precomputed"}, "not symmetric"),
        ([[1, 2], [2, 1]], {"metric": "precomputed"}, "diagonal"),
        ([[0, -1], [-1, 0]], {"metric": "precomputed"}, "negative"),
        ([[0, 1, 4], [1, 0, 1], [4, 1, 0]], {"metric": "precomputed"}, "squared distances"),
    ],
)
def test_refusals_name_the_cause(points, options, cause):
    with pytest.raises(ValueError, match=cause):
        gb.finite_dimension(points, **options)


@pytest.mark.parametrize(
    "content",
    [
        "0\n1\n3\n",
        "x,y\n0,5\n1,5\n3,5\n",
        "0 5\n1  5\n3 5\n",
        "x;y\n0;0,5\n1;0,5\n3;0,5\n",
        "0,5\n1,5\n3,5",
    ],
)
def test_the_command_reads_tables_with_or_without_a_header(command, tmp_path, content):
    (tmp_path / "points.csv").write_text(content)
    result = command.json("dimension", tmp_path / "points.csv")
    assert (result["n_points"], result["upper"]) == (3, pytest.approx(1.709511291))


def test_the_command_reads_arrays_and_refuses_text(command, tmp_path):
    np.save(tmp_path / "grid.npy", GRID)
    assert "25 (exact" in command.text("dimension", tmp_path / "grid.npy", "--metric", "chebyshev")
    path = tmp_path / "words.csv"
    path.write_text("x,kind\n0,a\n1,a\n3,b\n")
    assert "'kind' holds text" in command.error("dimension", path)
    assert command.json("dimension", path, "--drop", "kind")["cover_size_upper"] == 2
    assert command.json("dimension", path, "--metric", "hamming")["focal"]


@pytest.mark.parametrize("shift", [0, 17 * 10**14, 2**62])
def test_whole_numbers_are_exact_wherever_they_lie(shift):
    points = np.array([0, 10**6, 10**6 + 1, 5 * 10**6, 6 * 10**6]) + shift
    assert gb.finite_dimension(points).cover_size_upper == 3


def test_repeats_that_rounding_has_parted_are_pointed_out():
    assert (
        "2 points have a neighbour within" in gb.finite_dimension([0.1 + 0.2, 0.3, 1, 2]).notes[0]
    )
    assert gb.finite_dimension([0.3, 0.3, 1, 2]).notes == ()
