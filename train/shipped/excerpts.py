"""Random stretches of recordings as the log-mel that the networks read."""

from typing import NamedTuple

import numpy as np

from ...core.acoustics import AcousticStream
from ...core.arrays import Array
from ...core.mel import CONTEXT
from ...core.timing import HOP
from ..data.augment import change_speed
from .corpora import Recording

# Before an excerpt, so that a room has something to reverberate.
_MARGIN = 2 * HOP


class Excerpt(NamedTuple):
    """`hops` hops of `samples`, behind a margin. The samples may be degraded before `mel` is taken."""

    samples: Array
    hops: int

    def mel(self, lead: int = 1) -> Array:
        """(hops, frames, bands). The first `lead` hops take their level from the next, as pre-roll does."""
        windows = np.lib.stride_tricks.sliding_window_view(self.samples[_MARGIN - CONTEXT :], CONTEXT + HOP)
        hops = np.array(windows[::HOP][: self.hops], np.float32, order="C")
        return AcousticStream().push(hops, min(lead, self.hops - 1)).mel


def excerpt(recording: Recording, speed: float, most_hops: int, random: np.random.Generator) -> Excerpt:
    """Its speech at `speed`, on a randomly shifted grid of hops; or some stretch of it, if that is longer."""
    start = recording.speech_start / speed - random.uniform(0, HOP)
    length = max(round((recording.speech_end / speed - start) / HOP + random.uniform(0, 1)), 1)
    hops = min(length, most_hops)
    first = round((start + HOP * random.integers(length - hops + 1) - _MARGIN) * speed)
    size = _MARGIN + hops * HOP
    wanted = round(size * speed) + 2
    samples = recording.samples[max(first, 0) : first + wanted]
    samples = np.pad(samples, (max(-first, 0), wanted - len(samples) - max(-first, 0)))
    return Excerpt(change_speed(samples, speed)[:size], hops)
