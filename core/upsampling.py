"""Telephone audio to twice its rate, promptly. soxr works in blocks, which at 8 kHz hold back 115 ms."""

import functools

import numpy as np
import soxr

from .arrays import Array
from .kernels import kernel, zeros

# Input samples on each side of an output sample: 12 ms at 8 kHz. soxr's response is below 1e-7 beyond them.
_REACH = 96


class Upsampler:
    """soxr's own filter, applied sample by sample. It stands in for `soxr.ResampleStream`."""

    # Input frames that it holds back.
    DELAY = _REACH

    def __init__(self, channels: int) -> None:
        self._channels = channels
        self.clear()

    def clear(self) -> None:
        """Start afresh."""
        self._held = np.zeros((self._channels, _REACH - 1), np.float32)

    def resample_chunk(self, frames: Array, last: bool = False) -> Array:
        """Take float32 (frames, channels). With `last`, what is held back comes out too."""
        padding = np.zeros((self._channels, _REACH * last), np.float32)
        samples = np.ascontiguousarray(np.concatenate((self._held, frames.T, padding), 1))
        count = max(samples.shape[1] - 2 * _REACH + 1, 0)
        self._held = samples[:, count:].copy()
        return _double(samples, count, _taps())


@functools.cache
def _taps() -> Array:
    """The weights of the even and of the odd output samples, oldest input first."""
    impulse = np.zeros(2 * _REACH, np.float32)
    impulse[_REACH] = 1
    return np.ascontiguousarray(soxr.resample(impulse, 1, 2).reshape(-1, 2)[::-1].T)


@kernel(fastmath=True)
def _double(samples: Array, count: int, taps: Array) -> Array:
    doubled = zeros((2 * count, len(samples)), np.float32)
    for channel in range(len(samples)):
        for i in range(count):
            even = odd = np.float32(0)
            window = samples[channel, i:]
            for k in range(2 * _REACH):
                even += taps[0, k] * window[k]
                odd += taps[1, k] * window[k]
            doubled[2 * i, channel], doubled[2 * i + 1, channel] = even, odd
    return doubled
