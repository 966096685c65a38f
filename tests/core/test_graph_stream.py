import pickle

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tonegraph.core import correlation_graph, graph_measures, visibility_graph
from tonegraph.core.edges import StructuralStream
from tonegraph.core.errors import TonegraphError
from tonegraph.core.graph_contours import CONTOURS, ContourStream
from tonegraph.core.graph_stream import (
    GRAPH_FEATURES,
    MEASURES,
    MEMORY_HOPS,
    SEGMENT_OVERLAP,
    SEGMENTS,
    STRIDE,
    GraphStream,
)
from tonegraph.core.graph_texture import TEXTURE, TextureStream
from tonegraph.core.timing import HOP, WINDOW_HOPS


def voice(hops):
    """Samples, pitch and loudness, each with a row for every hop."""
    random, frames = np.random.default_rng(0), np.arange(hops * 20)
    pitch = (30 + 3 * np.sin(frames / 9) + random.normal(0, 0.2, len(frames))) * (frames % 30 < 22)
    loudness = 8 * np.sin(frames / 5) + random.normal(0, 1, len(frames))
    tone = np.sin(np.cumsum(np.repeat(27.5 * 2 ** (pitch / 12), 160)) * 2 * np.pi / 16_000)
    samples = (tone + random.normal(0, 0.2, len(tone))) * np.repeat(10 ** (loudness / 20), 160) / 10
    return [values.astype(np.float32).reshape(hops, -1) for values in (samples, pitch, loudness)]


def eleven(samples, first_hop):
    series, counts = StructuralStream(SEGMENTS, SEGMENT_OVERLAP).push(samples)
    series = series[[0, *counts][first_hop] :]
    correlation = correlation_graph(samples[first_hop:, ::STRIDE].ravel(), HOP // STRIDE, 0)
    return [*graph_measures(len(series), visibility_graph(series)), *graph_measures(*correlation)[:5]]


def test_the_contract_names_come_first():
    names = ["degree", "clustering", "density", "mean", "modularity"]
    expected = [f"visibility_{n}" for n in [*names, "energy"]] + [f"correlation_{n}" for n in names]
    assert list(MEASURES) == list(GRAPH_FEATURES[:11]) == expected
    assert len(set(GRAPH_FEATURES)) == len(GRAPH_FEATURES)


@given(st.lists(st.integers(0, 60), max_size=8))
def test_batching_and_later_audio_change_nothing(cuts):
    inputs, whole, pieces = voice(60), GraphStream(), GraphStream()
    batches = zip(*(np.split(values, sorted(cuts)) for values in inputs), strict=True)
    assert np.array_equal(np.concatenate([pieces.push(*batch) for batch in batches]), whole.push(*inputs))
    assert np.array_equal(pieces.measures(), whole.measures())


@pytest.mark.parametrize("hops", [1, 5, 30, 60])
def test_rows_cover_the_window_and_measures_the_utterance(hops):
    inputs, stream = voice(hops), GraphStream()
    rows = stream.push(*inputs)
    assert rows.shape == (hops, len(GRAPH_FEATURES)) and rows.dtype == np.float32
    assert rows[-1, :11] == pytest.approx(eleven(inputs[0], max(hops - WINDOW_HOPS, 0)), rel=1e-5)
    assert stream.measures() == pytest.approx(eleven(inputs[0], max(hops - MEMORY_HOPS, 0)))
    row, pitch = dict(zip(GRAPH_FEATURES, rows[-1], strict=True)), inputs[1][-WINDOW_HOPS:]
    pooled = [row["pitch_height"], row["pitch_height_spread"], row["pitch_presence"]]
    assert pooled == pytest.approx(
        [pitch[pitch > 0].mean(), pitch[pitch > 0].std(), (pitch > 0).mean()], 1e-4
    )


@pytest.mark.parametrize("gain", [1e-4, 0.3, -1, 50])
def test_gain_and_polarity_change_nothing(gain):
    samples, pitch, loudness = voice(10)
    scaled = GraphStream().push(samples * gain, pitch, loudness + 20 * np.log10(abs(gain)))
    assert scaled == pytest.approx(GraphStream().push(samples, pitch, loudness), rel=1e-3, abs=1e-3)


@pytest.mark.parametrize("pitch", [0, 30])
@pytest.mark.parametrize("pattern", [[0], [1], [1, -1], [1e-30, 0], [1e6, 0, 0, 0], [1] + [0] * 6_399])
def test_degenerate_audio_gives_finite_values(pattern, pitch):
    stream = GraphStream()
    assert not stream.measures().any()
    rows = stream.push(np.resize(pattern, 4 * HOP), np.full(80, pitch), np.full(80, -190))
    assert np.isfinite(rows).all() and np.isfinite(stream.measures()).all()


def test_state_stays_small():
    stream, inputs = GraphStream(), voice(50)
    for _ in range(10):
        stream.push(*inputs)
    assert len(pickle.dumps(stream)) < 400_000


def test_part_of_a_hop_is_refused():
    with pytest.raises(TonegraphError, match="whole hops"):
        GraphStream().push(np.zeros(HOP), np.zeros(19), np.zeros(20))


def test_contour_nodes_match_the_visibility_graph_of_what_is_in_reach():
    pitch = np.random.default_rng(1).uniform(20, 40, (4, 20)).astype(np.float32)
    rows = ContourStream().push(pitch, np.zeros_like(pitch)).reshape(80, -1)
    for frame in range(2, 80):
        row, past = (
            dict(zip(CONTOURS, rows[frame], strict=True)),
            pitch.ravel()[max(frame - 40, 0) : frame + 1],
        )
        graph, node = nx.Graph(visibility_graph(past).tolist()), len(past) - 1
        assert (row["pitch_degree"], row["pitch_span"]) == (graph.degree[node], node - min(graph[node]))
        assert row["pitch_horizontal_degree"] == (visibility_graph(past, horizontal=True) == node).sum()
        assert np.nan_to_num(row["pitch_clustering"]) == pytest.approx(nx.clustering(graph, node))


def test_waveform_degrees_match_the_visibility_graphs_above_and_below():
    samples = voice(1)[0]
    wave = samples[0].astype(float)
    edges = np.concatenate([visibility_graph(wave), visibility_graph(-wave)])
    degrees = np.bincount(edges[np.diff(edges)[:, 0] <= 6, 1]).reshape(20, -1).mean(axis=1)
    assert TextureStream().push(samples)[0, 1:, TEXTURE.index("wave16000_degree")] == pytest.approx(
        degrees[1:]
    )
