"""Holding decoded audio to its container's timeline, through lost packets, jitter and clock drift."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import av

# Less than a usual packet, and more than the rounding of timestamps.
_TOLERANCE_S = 0.012
# Late packets are back on time within this much audio. After lost ones, the offset stays.
_JITTER_S = 2.0
# Timestamps that go further back have started again, as where recordings were joined.
_MAX_OVERLAP_S = 0.2


class _Held(NamedTuple):
    frame: av.AudioFrame
    # The audio before the frame, and how much later than that its timestamp is.
    heard_s: float
    offset_s: float


def follow_timestamps(
    frames: Iterable[av.AudioFrame], tick_s: float, first_s: float
) -> Iterator[tuple[av.AudioFrame, float]]:
    """Each frame, with the seconds that are missing before it, or that it overlaps if negative.

    The first is due at `first_s`. Frames wait only while their timestamps disagree with the count of samples.
    """
    held: deque[_Held] = deque()
    heard_s, offset_s, accepted_s = first_s, 0.0, 0.0

    def release() -> tuple[av.AudioFrame, float]:
        nonlocal accepted_s
        step_s = 0.0
        if abs(held[0].offset_s - accepted_s) >= _TOLERANCE_S:
            steps = [each.offset_s - accepted_s for each in held]
            lasting_s = max(min(steps), 0.0) + min(max(steps), 0.0)
            step_s = lasting_s if abs(lasting_s) >= _TOLERANCE_S else 0.0
        accepted_s += step_s
        return held.popleft().frame, step_s if step_s > -_MAX_OVERLAP_S else 0.0

    for frame in frames:
        if tick_s and frame.pts is not None:
            offset_s = frame.pts * tick_s - heard_s
        duration_s = frame.samples / frame.sample_rate
        if held or abs(offset_s - accepted_s) >= _TOLERANCE_S:
            held.append(_Held(frame, heard_s, offset_s))
            while held and (
                abs(offset_s - accepted_s) < _TOLERANCE_S or heard_s - held[0].heard_s > _JITTER_S
            ):
                yield release()
        else:
            yield frame, 0.0
        heard_s += duration_s
    while held:
        yield release()
