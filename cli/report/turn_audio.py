"""The audio that each turn's graphs were measured on, cut again from its recording."""

import math
from collections import deque
from collections.abc import Iterator, Sequence

import numpy as np

from ...core.arrays import Array
from ...core.conditioning import remove_dc
from ...core.errors import TonegraphError
from ...core.graph_stream import MEMORY_HOPS
from ...core.mel import CONTEXT
from ...core.timing import HOP_S, RATE
from ...stream.pipeline.intake import Intake
from ...stream.pipeline.segmentation import cut_hops, find_speech
from ...stream.pipeline.user_segments import SEGMENT_MIN_CHUNKS, WARM_UP
from ...stream.replay.decoder import Decoder
from .sessions import Session, Turn

# Of a longer segment, only the beginning is read.
LONGEST_S = 120.0
# More utterances at once than there can be channels means a log that no monitor wrote.
_MAX_OVERLAPPING = 256
# Audio before a turn, after which the filters and the gate are where the monitor's were.
_SETTLING_S = WARM_UP / RATE


def frames_by_turn(decoder: Decoder, session: Session, turns: Sequence[Turn]) -> Iterator[tuple[int, Array]]:
    """Each turn's index and frames, in one pass. Turns that the recording does not reach are left out."""
    spans = (_span(session, turn) for turn in turns)
    return _cut(decoder, [(max(start - _SETTLING_S, 0), end) for start, end in spans])


def runs_of(session: Session, turn: Turn, samples: Array, rate: int) -> list[Array]:
    """The hops of each run of speech in one channel of a turn's frames. Only a user's segment has several."""
    start, end = _span(session, turn)
    intake = Intake(rate, 1, "f32le", None, False)
    intake.add(samples)
    samples = np.concatenate(list(intake.drain()))[:, 0]
    before_recording = round(max(_SETTLING_S - start, 0) * RATE)
    samples = np.pad(samples, (before_recording, 0))[: WARM_UP + round((end - start) * RATE)]
    if session.segmented:
        runs = find_speech(samples, WARM_UP, SEGMENT_MIN_CHUNKS)
        return [run.hops[:, CONTEXT:] for run in runs if len(run.hops)]
    hops = cut_hops(remove_dc(samples, np.zeros(3))[WARM_UP:])[:, CONTEXT:]
    # The monitor passes over a hop that lies wholly in a short pause.
    updated = {math.floor((point[0] - start) / HOP_S) for point in turn.trace} or {0}
    inner = range(min(updated), max(updated))
    kept = [n for n in range(len(hops)) if n in updated or n not in inner]
    return [hops[kept]] if kept else []


def _span(session: Session, turn: Turn) -> tuple[float, float]:
    if session.segmented:
        return turn.start, min(turn.end, turn.start + LONGEST_S)
    # Whole hops, no more than the measures cover. Events round their times to 0.1 ms.
    first = math.floor((turn.start - session.grid_s + 1e-4) / HOP_S)
    last = max(math.ceil((turn.end - session.grid_s - 1e-4) / HOP_S), first + 1)
    return max(session.grid_s + max(first, last - MEMORY_HOPS) * HOP_S, 0), session.grid_s + last * HOP_S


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
