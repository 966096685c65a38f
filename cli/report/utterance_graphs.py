"""The two graphs of each utterance, drawn again from its recording."""

import math
from collections import deque
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np

from ...core.arrays import Array
from ...core.conditioning import remove_dc
from ...core.correlation import correlation_graph
from ...core.edges import StructuralStream
from ...core.errors import TonegraphError
from ...core.graph_stream import MEMORY_HOPS, SEGMENT_OVERLAP, SEGMENTS, STRIDE
from ...core.mel import CONTEXT
from ...core.timing import HOP, HOP_S, RATE
from ...core.visibility import visibility_graph
from ...stream.pipeline.intake import Intake
from ...stream.pipeline.segmentation import cut_hops
from ...stream.replay.byte_source import open_local
from ...stream.replay.decoder import Decoder
from .sessions import PackedGraphs, Session, Turn

# More utterances at once than there can be channels means a log that no monitor wrote.
_MAX_OVERLAPPING = 256
# Audio before a turn, after which the filters are where the monitor's were.
_SETTLING_S = 0.1
# How far the drawn graphs' degrees may be from the logged ones, in the median. A lossy copy stays within it.
_MAX_MISMATCH = 0.12
_EXACT = 0.005
# Containers disagree about a recording's length by a frame or two.
_SLACK_S = 0.5


def add_graphs(session: Session, audio: Path, verify: bool) -> None:
    """Give each turn its graphs. With `verify`, refuse audio whose graphs are not those that were logged."""
    wrong = f"{audio} is not the recording that {session.source} was logged from"
    turns = [turn for turn in session.turns if turn.measures]
    with open_local(audio) as file, Decoder(file, str(audio), track=session.track) as decoder:
        if max((turn.channel or 1 for turn in turns), default=1) > decoder.channels:
            raise TonegraphError(f"{wrong}: it has fewer channels")
        spans = [_whole_hops(turn, session.grid_s) for turn in turns]
        graphs = {
            index: _closest_graphs(turns[index], frames, decoder.sample_rate, spans[index])
            for index, frames in _cut(decoder, [(max(start - _SETTLING_S, 0), end) for start, end in spans])
        }
        is_short = len(graphs) < len(turns) or (decoder.duration_s or math.inf) < session.end - _SLACK_S
    if verify and is_short:
        raise TonegraphError(f"{wrong}: it is shorter")
    if verify and graphs and median(_mismatch(turns[i], graphs[i]) for i in graphs) > _MAX_MISMATCH:
        raise TonegraphError(f"{wrong}: its sound differs")
    for index, packed in graphs.items():
        turns[index].graphs = packed


def _closest_graphs(turn: Turn, frames: Array, rate: int, span: tuple[float, float]) -> PackedGraphs:
    """A turn without a channel was heard on one of them, or on their mix: its measures tell which."""
    channels = [frames[:, turn.channel - 1]] if turn.channel else [*frames.T, frames.mean(1)]
    tried = []
    for samples in channels[: 1 if frames.shape[1] == 1 else None]:
        tried.append(_graphs_of(_hops_of(turn, samples, rate, span)))
        if _mismatch(turn, tried[-1]) < _EXACT:
            break
    return min(tried, key=partial(_mismatch, turn))


def _hops_of(turn: Turn, samples: Array, rate: int, span: tuple[float, float]) -> Array:
    """The hops that the monitor measured, from samples that begin `_SETTLING_S` before the span."""
    start, end = span
    intake = Intake(rate, 1, "f32le", None, False)
    intake.add(samples)
    samples = remove_dc(np.concatenate(list(intake.drain()))[:, 0], np.zeros(3))
    samples = samples[round(min(start, _SETTLING_S) * RATE) :][: round((end - start) * RATE)]
    hops = cut_hops(samples)[:, CONTEXT:]
    # The monitor passes over a hop that lies wholly in a short pause.
    updated = {math.floor((point[0] - start) / HOP_S) for point in turn.trace} or {0}
    first, last = min(updated), max(updated)
    return hops[[n for n in range(len(hops)) if n in updated or not first < n < last]]


def _graphs_of(hops: Array) -> PackedGraphs:
    series, _ = StructuralStream(SEGMENTS, SEGMENT_OVERLAP).push(hops)
    nodes, pairs, weights = correlation_graph(hops[:, ::STRIDE].ravel(), HOP // STRIDE, 0)
    correlations = np.zeros((nodes, nodes))
    correlations[pairs[:, 0], pairs[:, 1]] = correlations[pairs[:, 1], pairs[:, 0]] = weights
    edges, strongest = visibility_graph(series), float(f"{correlations.max(initial=0):.3g}")
    return PackedGraphs(_as_bytes(series), edges.astype("<u2").tobytes(), _as_bytes(correlations), strongest)


def _as_bytes(values: Array) -> bytes:
    return (values / (values.max(initial=0) or 1) * 255).round().astype("u1").tobytes()


def _mismatch(turn: Turn, graphs: PackedGraphs) -> float:
    drawn = {
        "visibility_degree": len(graphs.edges) / 2,
        "correlation_degree": sum(graphs.correlations) / 255 * graphs.strongest,
    }
    logged = {name: turn.measures.get(name, value) for name, value in drawn.items()}
    return sum(abs(drawn[name] - logged[name]) / (drawn[name] + abs(logged[name]) or 1) for name in drawn)


def _whole_hops(turn: Turn, grid_s: float) -> tuple[float, float]:
    """The measures cover at most the last `MEMORY_HOPS`. Events round their times to 0.1 ms."""
    first = math.floor((turn.start - grid_s + 1e-4) / HOP_S)
    last = max(math.ceil((turn.end - grid_s - 1e-4) / HOP_S), first + 1)
    return max(grid_s + max(first, last - MEMORY_HOPS) * HOP_S, 0), grid_s + last * HOP_S


def _cut(decoder: Decoder, spans: Sequence[tuple[float, float]]) -> Iterator[tuple[int, Array]]:
    if not spans:
        return
    rate = decoder.sample_rate
    waiting = deque(
        sorted((round(start * rate), round(end * rate), i) for i, (start, end) in enumerate(spans))
    )
    position, last = waiting[0][0], max(end for _, end, _ in waiting)
    open_spans: dict[tuple[int, int, int], list[Array]] = {}
    for frames, lost_frames in decoder.blocks(2.0, position / rate, max(last, position + 1) / rate):
        first = position + lost_frames
        position = first + len(frames)
        while waiting and waiting[0][0] < position:
            open_spans[waiting.popleft()] = []
        if len(open_spans) > _MAX_OVERLAPPING:
            raise TonegraphError(f"the log has over {_MAX_OVERLAPPING} utterances at once: it is damaged")
        for (start, end, index), parts in list(open_spans.items()):
            parts.append(frames[max(start - first, 0) : max(end - first, 0)])
            if end <= position:
                yield index, np.concatenate(open_spans.pop((start, end, index)))
    for (_, _, index), parts in open_spans.items():
        yield index, np.concatenate(parts)
