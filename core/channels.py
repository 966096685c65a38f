"""Several channels to one, without halving or cancelling a voice that only some of them carry."""

import numpy as np

from .arrays import Array
from .kernels import kernel

# Channel power is remembered for about this many frames: a third of a second at 48 kHz.
_MEMORY_FRAMES = 16_384
_REWEIGH_FRAMES = 64


class ChannelMixer:
    """Weights channels by their recent power, and flips one that is in opposite phase to the loudest.

    Identical channels, or one live channel beside silent ones, come out unchanged. The mix is causal and does
    not depend on block size.
    """

    def __init__(self) -> None:
        self._products = np.zeros((0, 0))
        self._weights = np.zeros((2, 0))
        self._position = 0

    def push(self, frames: Array) -> Array:
        """Mix a (frames, channels) block of finite samples to float32 (frames,)."""
        channels = frames.shape[1]
        if channels == 1:
            return np.ascontiguousarray(frames[:, 0], np.float32)
        if len(self._products) != channels:
            self._products = np.zeros((channels, channels))
            self._weights = np.full((2, channels), 1 / channels)
        mono = _mix(np.array(frames, np.float32, order="C"), self._products, self._weights, self._position)
        self._position += len(frames)
        return mono


def to_mono(frames: Array) -> Array:
    """Mix a whole (frames, channels) recording."""
    return ChannelMixer().push(frames)


@kernel()
def _mix(frames: Array, products: Array, weights: Array, position: int) -> Array:
    """The rows of `weights` are those at the start and the end of a stretch, which fades between them."""
    mono = np.zeros(len(frames), np.float32)
    start = 0
    while start < len(frames):
        phase = (position + start) % _REWEIGH_FRAMES
        if phase == 0:
            _reweigh(frames[start], products, weights)
        count = min(_REWEIGH_FRAMES - phase, len(frames) - start)
        stretch, mixed = frames[start : start + count], mono[start : start + count]
        for channel in range(frames.shape[1]):
            first = np.float32(weights[0, channel])
            step = np.float32((weights[1, channel] - weights[0, channel]) / _REWEIGH_FRAMES)
            for t in range(count):
                mixed[t] += (first + step * np.float32(phase + t)) * stretch[t, channel]
        start += count
    return mono


@kernel(inline="always")
def _reweigh(frame: Array, products: Array, weights: Array) -> None:
    loudest, total = 0, 0.0
    for a in range(len(frame)):
        weights[0, a] = weights[1, a]
        for b in range(a + 1):
            products[a, b] *= 1 - _REWEIGH_FRAMES / _MEMORY_FRAMES
            products[a, b] += np.float64(frame[a]) * frame[b]
            products[b, a] = products[a, b]
        total += products[a, a]
        if products[a, a] > products[loudest, loudest]:
            loudest = a
    if total > 1e-20:
        # The loudest channel keeps its sign, so a change of loudest never inverts the mix.
        sign = -1.0 if weights[0, loudest] < 0 else 1.0
        for a in range(len(frame)):
            opposed = products[a, loudest] < -0.3 * np.sqrt(products[a, a] * products[loudest, loudest])
            weights[1, a] = products[a, a] / total * (-sign if opposed else sign)
