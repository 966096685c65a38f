"""The two graphs of each utterance, drawn again from its recording, which they also identify."""

import math
from pathlib import Path
from statistics import median
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array
from ...core.correlation import correlation_graph
from ...core.edges import StructuralStream
from ...core.errors import TonegraphError
from ...core.graph_stream import SEGMENT_OVERLAP, SEGMENTS, STRIDE
from ...core.timing import HOP
from ...core.visibility import visibility_graph
from ...stream.replay.byte_source import open_local
from ...stream.replay.decoder import Decoder
from .sessions import PackedGraphs, Session, Turn
from .turn_audio import LONGEST_S, frames_by_turn, runs_of

# How far the drawn graphs' degrees may be from the logged ones, in the median. A lossy copy stays within it.
_MAX_MISMATCH = 0.12
_EXACT = 0.005
# Containers disagree about a recording's length by a frame or two.
_SLACK_S = 0.5


class _Drawn(NamedTuple):
    mismatch: float
    graphs: PackedGraphs | None


def add_graphs(session: Session, audio: Path, verify: bool) -> None:
    """Give each turn its graphs. With `verify`, refuse audio whose graphs are not those that were logged."""
    wrong = f"{audio} is not the recording that the log has as {session.source}"
    turns = [turn for turn in session.turns if turn.measures]
    with open_local(audio) as file, Decoder(file, str(audio), track=session.track) as decoder:
        if max((turn.channel or 1 for turn in turns), default=1) > decoder.channels:
            raise TonegraphError(f"{wrong}: it has fewer channels")
        # A user's last segment may end after the recording does.
        excess_s = (decoder.duration_s or math.inf) - min(session.end, session.duration_s or math.inf)
        if verify and excess_s < -_SLACK_S:
            raise TonegraphError(f"{wrong}: it is shorter")
        drawn = {
            index: _closest(session, turns[index], frames, decoder.sample_rate)
            for index, frames in frames_by_turn(decoder, session, turns)
        }
    whole = [index for index, turn in enumerate(turns) if turn.end - turn.start <= LONGEST_S]
    if verify and whole and median(drawn[i].mismatch if i in drawn else 1 for i in whole) > _MAX_MISMATCH:
        raise TonegraphError(f"{wrong}: its sound differs")
    if verify and not whole and _SLACK_S < excess_s < math.inf:
        raise TonegraphError(f"{wrong}: it is longer")
    for index, (_, graphs) in drawn.items():
        turns[index].graphs = graphs


def _closest(session: Session, turn: Turn, frames: Array, rate: int) -> _Drawn:
    """A turn without a channel was heard on one of them, or on their mix: its measures tell which."""
    channels = [frames[:, turn.channel - 1]] if turn.channel else list(frames.T)
    best = _Drawn(math.inf, None)
    for samples in channels if len(channels) == 1 else [*channels, frames.mean(1)]:
        best = min(best, _draw(turn, runs_of(session, turn, samples, rate)), key=lambda each: each.mismatch)
        if best.mismatch < _EXACT:
            break
    return best


def _draw(turn: Turn, runs: list[Array]) -> _Drawn:
    """The longest run's graphs. The logged measures are a mean over all the runs."""
    if not runs:
        return _Drawn(math.inf, None)
    graphs, degrees = zip(*map(_graphs_of, runs), strict=True)
    lengths = [len(hops) for hops in runs]
    drawn = np.average(degrees, 0, lengths)
    logged = np.abs([turn.measures.get(f"{name}_degree", 0.0) for name in ("visibility", "correlation")])
    mismatch = (np.abs(drawn - logged) / np.maximum(drawn + logged, 1e-9)).sum()
    return _Drawn(float(mismatch), graphs[np.argmax(lengths)])


def _graphs_of(hops: Array) -> tuple[PackedGraphs, tuple[float, float]]:
    """The graphs, and the degree of each."""
    series, _ = StructuralStream(SEGMENTS, SEGMENT_OVERLAP).push(np.ascontiguousarray(hops))
    edges = visibility_graph(series)
    nodes, pairs, weights = correlation_graph(hops[:, ::STRIDE].ravel(), HOP // STRIDE, 0)
    matrix = np.zeros((nodes, nodes))
    matrix[pairs[:, 0], pairs[:, 1]] = matrix[pairs[:, 1], pairs[:, 0]] = weights
    strongest = float(f"{matrix.max(initial=0):.3g}")
    graphs = PackedGraphs(_as_bytes(series), edges.astype("<u2").tobytes(), _as_bytes(matrix), strongest)
    return graphs, (2.0 * len(edges), matrix.sum())


def _as_bytes(values: Array) -> bytes:
    return (values / (values.max(initial=0) or 1) * 255).round().astype("u1").tobytes()
