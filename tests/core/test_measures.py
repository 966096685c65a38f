import subprocess
import sys

import networkx as nx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tonegraph import core
from tonegraph.core import communities, graph_measures, signal_measures, visibility_graph
from tonegraph.core.errors import TonegraphError
from tonegraph.core.measures import measure_spans


def as_networkx(nodes, edges, weights):
    graph = nx.empty_graph(nodes)
    graph.add_weighted_edges_from(
        (a, b, w) for (a, b), w in zip(np.asarray(edges).tolist(), weights, strict=True)
    )
    return graph


@st.composite
def graphs(draw):
    nodes = draw(st.integers(2, 14))
    pair = st.lists(st.integers(0, nodes - 1), min_size=2, max_size=2, unique=True)
    edges = draw(st.lists(pair, min_size=1, max_size=40, unique_by=frozenset))
    weight = draw(st.sampled_from([st.just(1.0), st.floats(0.01, 3)]))
    return nodes, edges, [draw(weight) for _ in edges]


@settings(max_examples=100)
@given(graphs())
def test_measures_match_networkx_and_the_eigenvalues(parts):
    graph, labels = as_networkx(*parts), communities(*parts)
    adjacency = nx.to_numpy_array(graph)
    assert graph_measures(*parts) == pytest.approx(
        [
            adjacency.sum(),
            nx.average_clustering(graph, weight="weight"),
            nx.density(graph) * np.mean(parts[2]),
            adjacency.mean(),
            nx.community.modularity(graph, [np.flatnonzero(labels == label) for label in set(labels)]),
            (np.linalg.eigvalsh(adjacency) ** 2).sum(),
        ],
        abs=1e-9,
    )


@given(graphs(), st.randoms())
def test_the_order_of_edges_changes_nothing(parts, random):
    nodes, edges, weights = parts
    order = random.sample(range(len(edges)), len(edges))
    shuffled = graph_measures(nodes, [edges[k][::-1] for k in order], [weights[k] for k in order])
    assert np.array_equal(shuffled, graph_measures(*parts))


def test_communities_are_as_good_as_networkx_finds():
    gaps = []
    for seed in range(20):
        edges = visibility_graph(np.random.default_rng(seed).random(80))
        graph = as_networkx(80, edges, np.ones(len(edges)))
        theirs = nx.community.modularity(graph, nx.community.louvain_communities(graph, seed=seed))
        gaps.append(theirs - graph_measures(80, edges)[4])
    assert np.mean(gaps) < 0.003 and max(gaps) < 0.02


def test_a_ring_of_cliques_splits_into_its_cliques():
    assert communities(20, list(nx.ring_of_cliques(4, 5).edges)).tolist() == np.repeat(range(4), 5).tolist()


@pytest.mark.parametrize("nodes", [0, 1, 2, 9])
def test_a_graph_without_edges_measures_zero(nodes):
    assert graph_measures(nodes, []).tolist() == [0] * 6
    assert communities(nodes, []).tolist() == list(range(nodes))


def test_a_span_measures_as_its_own_series_would():
    series = np.random.default_rng(0).random(60)
    edges, spans = visibility_graph(series), np.array([[0, 0], [0, 20], [7, 45], [30, 60], [59, 60]])
    expected = [graph_measures(stop - first, visibility_graph(series[first:stop])) for first, stop in spans]
    assert np.array_equal(measure_spans(edges, np.ones(len(edges)), spans), expected)


@pytest.mark.parametrize(
    "graph",
    [
        (2, [[0, 2]]),
        (2, [[-1, 1]]),
        (-1, []),
        (2, [[1, 1]]),
        (2, [[0, 1], [1, 0]]),
        (2, [[0.5, 1]]),
        (3, [0, 1, 2]),
        (2, [[0, 1]], [0]),
        (2, [[0, 1]], [np.nan]),
        (2, [[0, 1]], [1, 1]),
    ],
)
@pytest.mark.parametrize("function", [graph_measures, communities])
def test_malformed_graphs_are_refused(function, graph):
    with pytest.raises(TonegraphError):
        function(*graph)


def test_a_signal_has_the_measures_of_its_two_graphs_at_any_gain():
    signal = np.random.default_rng(0).normal(size=60_000)
    series = core.structural_series(signal, 200, 50)
    visibility = graph_measures(len(series), visibility_graph(series))
    correlation = graph_measures(*core.correlation_graph(signal, 10_000, 2_000))
    assert visibility.all() and correlation.all()
    assert signal_measures(signal / -1024) == pytest.approx([*visibility, *correlation[:5]])


@pytest.mark.parametrize("signal", [[], [0.5], np.zeros(50_000), np.ones(50_000)])
def test_silent_and_tiny_signals_measure_zero(signal):
    assert signal_measures(signal).tolist() == [0] * len(core.MEASURES)


def test_exports_load_only_when_used():
    assert all(getattr(core, name) for name in core.__all__)
    check = "import sys, tonegraph.core.errors; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check]).returncode == 0
