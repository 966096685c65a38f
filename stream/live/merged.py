"""Several microphones as the channels of one, lined up by the clock, since each sound card has its own."""

import math
from collections.abc import Sequence

import numpy as np
import soxr

from ...core.arrays import Array
from ...core.timing import RATE
from .capture_buffer import Capture
from .microphone import Microphone

# An input that has drifted this far from the clock is put back, by a cut or by silence.
_DRIFT = round(0.03 * RATE)
# The others wait this long for an input that has stalled.
_PATIENCE = round(0.5 * RATE)


class _Input:
    """One microphone's frames that are not yet merged. Positions are samples at 16 kHz since `origin`."""

    def __init__(self, name: str, microphone: Microphone, channels: int) -> None:
        self.name, self.microphone = name, microphone
        self.frames = np.zeros((0, channels), np.float32)
        self.end = 0
        self._capture: Capture | None = None
        self._resampler: soxr.ResampleStream | None = None

    def pull(self, now: float, origin: float) -> int:
        """Take what the microphone has. Returns the position up to which it lost audio, or 0."""
        capture, lost_until = self.microphone.capture, 0
        if capture is not self._capture:
            self._capture, self._resampler = capture, None
        while True:
            lost_s, frames = capture.read(now)
            if frames is None and not lost_s:
                return lost_until
            position = round((capture.read_until - origin) * RATE)
            if frames is None:
                lost_until, self._resampler = position, None
            else:
                self._append(frames, capture.sample_rate, position)

    def take(self, start: int, stop: int) -> Array:
        """The frames between two positions, with silence where there are none."""
        first = self.end - len(self.frames)
        taken = np.zeros((stop - start, self.frames.shape[1]), np.float32)
        held = self.frames[max(start - first, 0) : max(stop - first, 0)]
        taken[max(first - start, 0) :][: len(held)] = held
        self.frames = self.frames[max(stop - first, 0) :]
        return taken

    def _append(self, frames: Array, rate: int, heard_until: int) -> None:
        width, fresh = self.frames.shape[1], self._resampler is None
        self._resampler = self._resampler or soxr.ResampleStream(rate, RATE, width)
        # A device may come back with another number of channels.
        resampled = self._resampler.resample_chunk(frames.take(range(width), 1, mode="wrap"))
        drift = heard_until - round(self._resampler.delay()) - len(resampled) - self.end
        if fresh and drift > _PATIENCE:
            self.frames, self.end = self.frames[:0], self.end + drift
        elif fresh or abs(drift) > _DRIFT:
            resampled = np.pad(resampled, ((max(drift, 0), 0), (0, 0)))[max(-drift, 0) :]
        self.frames, self.end = np.concatenate((self.frames, resampled)), self.end + len(resampled)


class MergedCapture:
    """Reads as a `Capture` does, for as long as any of its microphones is open. A lost one is silent."""

    sample_rate, waiting = RATE, 0

    def __init__(self, microphones: dict[str, Microphone], widths: Sequence[int]) -> None:
        self.name, self.channels = " + ".join(microphones), sum(widths)
        self._inputs = [
            _Input(*named, width) for named, width in zip(microphones.items(), widths, strict=True)
        ]
        self._origin = math.inf
        self._position: int | None = None
        self._lost_until = 0
        self._ended = False

    @property
    def missing(self) -> list[str]:
        """The names of the microphones that are lost."""
        return [each.name for each in self._inputs if each.microphone.capture.ended]

    @property
    def ended(self) -> bool:
        self._ended |= len(self.missing) == len(self._inputs)
        return self._ended

    @property
    def read_until(self) -> float:
        return self._origin + (self._position or 0) / RATE

    def read(self, now: float) -> tuple[float, Array | None]:
        if self._ended:
            return 0.0, None
        # Early enough for audio that was already waiting.
        self._origin = min(self._origin, now - 60)
        self._lost_until = max(self._lost_until, *(each.pull(now, self._origin) for each in self._inputs))
        newest = max(each.end for each in self._inputs)
        if not newest:
            return 0.0, None
        if self._position is None:
            self._position = min(each.end - len(each.frames) for each in self._inputs if each.end)
        start = self._position
        if self._lost_until > start:
            self._position = self._lost_until
            return (self._position - start) / RATE, None
        ends = [each.end for each in self._inputs if not each.microphone.capture.ended]
        self._position = max(min(ends, default=newest), newest - _PATIENCE, start)
        if self._position == start:
            return 0.0, None
        return 0.0, np.concatenate([each.take(start, self._position) for each in self._inputs], 1)


class MergedMicrophones:
    """Stands in for a `Microphone`. Its inputs must share one `arrived`."""

    def __init__(self, microphones: dict[str, Microphone]) -> None:
        self._microphones = microphones
        self._widths = [microphone.capture.channels for microphone in microphones.values()]
        self._capture = MergedCapture(microphones, self._widths)
        self.arrived = next(iter(microphones.values())).arrived

    @property
    def capture(self) -> MergedCapture:
        if self._capture.ended and len(self._capture.missing) < len(self._microphones):
            self._capture = MergedCapture(self._microphones, self._widths)
        return self._capture

    def start(self) -> None:
        for microphone in self._microphones.values():
            microphone.start()
