"""The graph kernels and the forest beside the libraries that do the same, on one core.

Usage: python benchmarks/graphs.py [AUDIO]   (the default is the demo clip)
"""

import itertools
import sys
import time
import timeit
from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from skimage.feature import canny
from sklearn.ensemble import RandomForestClassifier
from threadpoolctl import threadpool_limits
from ts2vg import NaturalVG

from tonegraph.core import MEASURES, signal_measures, visibility_graph
from tonegraph.models.forest import Forest
from tonegraph.stream.replay.decoder import read_audio
from tonegraph.train.fit.export_forest import forest_arrays

RATE = 48_000
CLIP_S = 3


def stopwatch(function):
    """A function that gives the CPU seconds of one call, from a run of at least 20 ms."""
    timer, calls = timeit.Timer(function, timer=time.process_time), 1
    while timer.timeit(calls) < 0.02:
        calls *= 2
    return lambda: timer.timeit(calls) / calls


def compare(task, ours, peer, theirs):
    """The best of nine runs, taken in turns so that a busy machine slows both sides."""
    watches = stopwatch(ours), stopwatch(theirs)
    own, other = np.min([[watch() for watch in watches] for _ in range(9)], axis=0)
    print(f"| {task} | {own * 1e6:,.1f} | {peer} | {other * 1e6:,.0f} | {other / own:,.1f}× |", flush=True)


def require(agrees, what):
    if not agrees:
        sys.exit(f"the two sides disagree on {what}")


def ts2vg_graph(series):
    return NaturalVG().build(series)


def in_turn(function, inputs):
    """A new input for each call: on a repeated one, the processor learns every branch by heart."""
    turns = itertools.cycle(inputs)
    return lambda: function(next(turns))


def visibility():
    for points in (100, 10_000):
        random, count = np.random.default_rng(0), 200_000 // points
        shapes = {
            "noise": random.random((count, points)),
            "random walk": random.normal(size=(count, points)).cumsum(axis=1),
            "monotone, straight": np.arange(points, dtype=float)[None],
            "monotone, random steps": random.random((count, points)).cumsum(axis=1),
        }
        for shape, series in shapes.items():
            edges = {frozenset(edge) for edge in visibility_graph(series[0]).tolist()}
            require(edges == set(map(frozenset, ts2vg_graph(series[0]).edges)), shape)
            task = f"visibility graph, {points:,} points, {shape}"
            compare(
                task, in_turn(visibility_graph, list(series)), "ts2vg", in_turn(ts2vg_graph, list(series))
            )


def networkx_measures(graph):
    nodes, total = len(graph), 2 * graph.size("weight")
    return [
        total,
        nx.average_clustering(graph, weight="weight" if nx.is_weighted(graph) else None),
        total / (nodes * (nodes - 1)),
        total / nodes**2,
        nx.community.modularity(graph, nx.community.louvain_communities(graph, seed=0)),
    ]


def library_measures(signal):
    scaled = (signal.astype(float) - signal.min()) / np.ptp(signal)
    # Three rows is the smallest image in which scikit-image finds edges.
    edges = canny(np.tile(scaled, (3, 1)), 2**0.5, 0.28, 0.7, use_quantiles=True, mode="nearest")[1]
    starts = np.r_[0, np.flatnonzero(edges)]
    means = np.add.reduceat(scaled, starts) / np.diff(starts, append=len(scaled))
    structural = networkx_measures(
        ts2vg_graph(sliding_window_view(means, 200)[::150].std(axis=1)).as_networkx()
    )
    correlations = np.nan_to_num(abs(np.corrcoef(sliding_window_view(scaled, 10_000)[::8_000])))
    np.fill_diagonal(correlations, 0)
    return [*structural, structural[0], *networkx_measures(nx.from_numpy_array(correlations))]


def measures(path):
    signal = read_audio(path, RATE)[: CLIP_S * RATE]
    for name, own, other in zip(MEASURES, signal_measures(signal), library_measures(signal), strict=True):
        # Two runs of Louvain's method need not find the same communities.
        require(np.isclose(own, other, rtol=0.02, atol=0.02 * name.endswith("modularity")), name)
    task = f"11 measures, {len(signal) / RATE:.1f} s of speech at 48 kHz"
    peers = "scikit-image, ts2vg, networkx"
    compare(task, partial(signal_measures, signal), peers, partial(library_measures, signal))


def forest():
    random = np.random.default_rng(0)
    rows = random.normal(size=(3_000, 100)).astype(np.float32)
    classes = (rows[:, :6] + random.normal(size=(len(rows), 6))).argmax(axis=1)
    theirs = RandomForestClassifier(300, random_state=0).fit(rows[:2_000], classes[:2_000])
    ours, unseen = Forest(forest_arrays(theirs)), rows[2_000:]
    require(np.allclose(ours.predict(unseen), theirs.predict_proba(unseen), atol=1e-6), "probabilities")

    task, singles = "one prediction, 300 trees, 100 features", list(unseen[:, None])
    compare(task, in_turn(ours.predict, singles), "scikit-learn", in_turn(theirs.predict_proba, singles))


if __name__ == "__main__":
    print("| Task | Ours, CPU µs | Peer | Theirs, CPU µs | Speed-up |\n|---|--:|---|--:|--:|")
    with threadpool_limits(1):
        visibility()
        measures(sys.argv[1] if len(sys.argv) > 1 else Path(__file__).parents[1] / "cli" / "demo.opus")
        forest()
