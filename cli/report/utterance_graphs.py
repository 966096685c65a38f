"""The two graphs of each utterance, drawn again from its recording."""

import math
import os
from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import soxr

from ...core.arrays import Array
from ...core.channels import to_mono
from ...core.conditioning import remove_dc
from ...core.correlation import correlation_graph
from ...core.edges import StructuralStream
from ...core.errors import TonegraphError
from ...core.graph_stream import MEMORY_HOPS, SEGMENT_OVERLAP, SEGMENTS, STRIDE
from ...core.timing import HOP, HOP_S, RATE
from ...core.visibility import visibility_graph
from ...stream.replay.byte_source import open_local
from ...stream.replay.decoder import Decoder

# More utterances at once than there can be channels means a log that no monitor wrote.
_MAX_OVERLAPPING = 256
# Audio before a span, after which the filters are where the monitor's were.
_SETTLING_S = 0.1


class Span(NamedTuple):
    """A stretch of one channel, counted from 1, or of their mix. `updates_s` has a time in each update."""

    start_s: float
    end_s: float
    channel: int | None
    updates_s: Sequence[float] = ()


class Graphs(NamedTuple):
    """The series of segment spreads, its (edges, 2) visibility graph, and the (hops, hops) correlations."""

    series: Array
    edges: Array
    correlations: Array


def utterance_graphs(
    path: str | os.PathLike[str], spans: Sequence[Span], grid_s: float = 0.0
) -> Iterator[tuple[int, Graphs]]:
    """Each span's index and graphs, in one pass over the file. Spans that it does not reach are left out.

    A span is widened to the whole hops that the monitor heard. `grid_s` is the end of any one of them.
    """
    if not spans:
        return
    with open_local(path) as file, Decoder(file, os.fspath(path)) as decoder:
        if max(span.channel or 1 for span in spans) > decoder.channels:
            raise TonegraphError(
                f"{path} has fewer channels than the log: give the audio that it was made from"
            )
        heard = [_whole_hops(span, grid_s) for span in spans]
        for index, frames in _cut(decoder, [(max(start - _SETTLING_S, 0), end) for start, end in heard]):
            np.nan_to_num(frames, copy=False, posinf=0.0, neginf=0.0)
            channel = spans[index].channel
            mono = np.ascontiguousarray(frames[:, channel - 1]) if channel else to_mono(frames)
            samples = remove_dc(soxr.resample(mono.clip(-1e6, 1e6), decoder.sample_rate, RATE), np.zeros(3))
            start, end = heard[index]
            samples = samples[round(min(start, _SETTLING_S) * RATE) :][: round((end - start) * RATE)]
            hops = np.pad(samples, (0, -len(samples) % HOP)).reshape(-1, HOP)
            updated = {int((time - start) / HOP_S) for time in spans[index].updates_s} or {0}
            # The monitor passes over a hop that lies wholly in a short pause.
            first, last = min(updated), max(updated)
            yield (
                index,
                _graphs_of(hops[[n for n in range(len(hops)) if n in updated or not first < n < last]]),
            )


def _graphs_of(hops: Array) -> Graphs:
    series, _ = StructuralStream(SEGMENTS, SEGMENT_OVERLAP).push(hops)
    nodes, pairs, weights = correlation_graph(hops[:, ::STRIDE].ravel(), HOP // STRIDE, 0)
    correlations = np.zeros((nodes, nodes))
    correlations[pairs[:, 0], pairs[:, 1]] = weights
    return Graphs(series, visibility_graph(series), correlations + correlations.T)


def _whole_hops(span: Span, grid_s: float) -> tuple[float, float]:
    # Events round their times to 0.1 ms.
    first = math.floor((span.start_s - grid_s + 1e-4) / HOP_S)
    last = min(max(math.ceil((span.end_s - grid_s - 1e-4) / HOP_S), first + 1), first + MEMORY_HOPS)
    return max(grid_s + first * HOP_S, 0), grid_s + last * HOP_S


def _cut(decoder: Decoder, spans: Sequence[tuple[float, float]]) -> Iterator[tuple[int, Array]]:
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
