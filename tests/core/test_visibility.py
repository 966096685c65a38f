from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from ts2vg import HorizontalVG, NaturalVG

from tonegraph.core import visibility, visibility_graph
from tonegraph.core.errors import TonegraphError

RANDOM = np.random.default_rng(0)
SERIES = {
    "noise": RANDOM.random(500),
    "walk": RANDOM.normal(size=2_000).cumsum(),
    "ties": RANDOM.integers(0, 3, 300).astype(float),
    "flat": np.full(50, 0.3),
    "silent": np.zeros(50),
    "rising": np.linspace(0, 1, 300),
    "falling": np.linspace(1, 0, 300),
    "convex": np.arange(200.0) ** 2,
    "concave": np.sqrt(np.arange(200.0)),
    "sine": np.sin(np.arange(600) / 17),
    "two": np.array([1.0, 1.0]),
}


def pairs(edges):
    return sorted((min(a, b), max(a, b)) for a, b in np.asarray(edges).tolist())


def by_definition(series, horizontal):
    def limit(a, b, k):
        if horizontal:
            return min(series[a], series[b])
        return series[a] + (series[b] - series[a]) * Fraction(k - a, b - a)

    everyone = combinations(range(len(series)), 2)
    return [(a, b) for a, b in everyone if all(series[k] < limit(a, b, k) for k in range(a + 1, b))]


@settings(max_examples=200)
@given(st.lists(st.integers(-3, 3) | st.integers(-500, 500), max_size=30), st.booleans())
def test_matches_the_definition_in_exact_arithmetic(series, horizontal):
    assert pairs(visibility_graph(series, horizontal=horizontal)) == by_definition(series, horizontal)


@pytest.mark.parametrize("name", SERIES)
@pytest.mark.parametrize("builder", [NaturalVG, HorizontalVG])
def test_matches_ts2vg(name, builder):
    edges = visibility_graph(SERIES[name], horizontal=builder is HorizontalVG)
    assert pairs(edges) == pairs(builder().build(SERIES[name]).edges)
    assert (np.diff(edges[:, 1]) >= 0).all()


@pytest.mark.parametrize(("dip", "count"), [(5e-16, 2), (1e-12, 3)])
def test_a_point_within_rounding_of_the_line_blocks_the_view(dip, count):
    assert len(visibility_graph([0, 0.5 - dip, 1])) == count


@pytest.mark.parametrize("series", [[1, np.nan], [np.inf, 1], [[1, 2], [3, 4]], 3])
def test_refuses_what_is_not_a_finite_series(series):
    with pytest.raises(TonegraphError):
        visibility_graph(series)


def test_refuses_a_graph_with_too_many_edges(monkeypatch):
    monkeypatch.setattr(visibility, "MAX_EDGES", 1_000)
    with pytest.raises(TonegraphError, match="shorter series"):
        visibility_graph(SERIES["convex"])


@given(st.integers(0, 999), st.sampled_from([1, 5, 64, 65, 66, 127, 128]), st.sampled_from([0, 1, 9]))
def test_a_short_series_has_the_edges_that_it_has_within_a_long_one(seed, length, decimals):
    steps = np.random.default_rng(seed).normal(size=200)
    for series in (steps.round(decimals), steps.cumsum().round(decimals), np.arange(200.0) ** 2):
        edges = visibility_graph(series)
        assert visibility_graph(series[:length]).tolist() == edges[edges[:, 1] < length].tolist()
