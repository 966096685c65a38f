import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tonegraph.core import correlation_graph
from tonegraph.core.correlation import CorrelationGraph
from tonegraph.core.errors import TonegraphError


def matrix(nodes, edges, weights):
    lower = np.zeros((nodes, nodes))
    lower[edges[:, 1], edges[:, 0]] = weights
    return lower


@given(st.integers(0, 99), st.integers(3, 100), st.integers(1, 100), st.sampled_from([1e-20, 1, 1e20]))
def test_weights_are_absolute_pearson_correlations(seed, window, step, gain):
    signal, step = np.random.default_rng(seed).normal(5, 1, 300), min(step, window)
    windows = [signal[start : start + window] for start in range(0, 301 - window, step)]
    graph = correlation_graph(signal * gain, window, window - step)
    assert matrix(*graph) == pytest.approx(np.tril(abs(np.corrcoef(windows)), -1), abs=1e-4)


def test_silent_and_flat_windows_have_no_edges():
    ramp = np.arange(100.0)
    nodes, edges, weights = correlation_graph(np.r_[ramp, np.zeros(100), np.full(100, 0.1), -ramp], 100, 0)
    assert (nodes, edges.tolist(), weights.tolist()) == (4, [[0, 3]], [pytest.approx(1)])


@pytest.mark.parametrize(("length", "nodes"), [(0, 0), (9, 0), (10, 1)])
def test_short_signals(length, nodes):
    count, edges, _ = correlation_graph(np.arange(length), 10, 5)
    assert (count, len(edges)) == (nodes, 0)


@given(st.lists(st.integers(0, 12), max_size=4), st.integers(1, 14))
def test_growing_links_each_window_to_the_recent_ones(cuts, capacity):
    windows = np.random.default_rng(0).normal(size=(12, 50))
    graph = CorrelationGraph(50, capacity)
    edges, weights = zip(*map(graph.add, np.split(windows, sorted(cuts))), strict=True)
    expected = np.triu(np.tril(abs(np.corrcoef(windows)), -1), 1 - capacity)
    assert matrix(12, np.concatenate(edges), np.concatenate(weights)) == pytest.approx(expected, abs=1e-5)


def test_refusals():
    with pytest.raises(TonegraphError, match="limit is 2,000"):
        correlation_graph(np.zeros(5_000), 10, 9)
    with pytest.raises(TonegraphError, match="windows of 50"):
        CorrelationGraph(50, 4).add(np.zeros((1, 49)))
