"""Short-range visibility graphs of the waveform itself, at six rates from 16 kHz down to 500 Hz.

A smooth wave sees further than a jagged one, and its links are flatter, so these graphs follow voice quality.
"""

import numpy as np

from .arrays import Array
from .kernels import kernel, zeros
from .mel import FRAMES_PER_HOP
from .timing import HOP, RATE

_SCALES = 6
_REACH = 6
_RATES = [RATE >> scale for scale in range(_SCALES)]
TEXTURE = (
    *(f"wave{rate}_{name}" for rate in _RATES for name in ("degree", "strength")),
    "wave_rewiring",
)
_COLUMNS = len(TEXTURE)


class TextureStream:
    """The state of one utterance's waveform graphs."""

    def __init__(self) -> None:
        self._history = np.zeros((_SCALES, _REACH), np.float32)
        self._last = np.zeros(_COLUMNS, np.float32)

    def push(self, hops: Array) -> Array:
        """(hops, frames, `TEXTURE`) for contiguous float32 (hops, HOP) samples."""
        return _describe(hops, self._history, self._last)


@kernel(fastmath=True)
def _count_links(wave: Array, links: Array) -> None:
    """How many earlier samples each one sees, from above and from below so that polarity does not matter."""
    for i in range(len(links)):
        here = wave[np.uint64(i + _REACH)]
        lowest = highest = here - wave[np.uint64(i + _REACH - 1)]
        count = np.float32(2)
        for lag in range(2, _REACH + 1):
            slope = (here - wave[np.uint64(i + _REACH - lag)]) * np.float32(1 / lag)
            count += np.float32(slope < lowest) + np.float32(slope > highest)
            lowest, highest = min(lowest, slope), max(highest, slope)
        links[i] = count


@kernel(fastmath=True)
def _describe(hops: Array, history: Array, last: Array) -> Array:
    rows = zeros((len(hops), FRAMES_PER_HOP, _COLUMNS), np.float32)
    wave, coarser = zeros(_REACH + HOP, np.float32), zeros(_REACH + HOP, np.float32)
    links, powers = zeros(HOP, np.float32), zeros(FRAMES_PER_HOP, np.float32)
    for h in range(len(hops)):
        for i in range(HOP):
            wave[np.uint64(_REACH + i)] = hops[h, i]
        for scale in range(_SCALES):
            size = HOP >> scale
            width = size // FRAMES_PER_HOP
            for i in range(_REACH):
                wave[i], history[scale, i] = history[scale, i], wave[size + i]
            _count_links(wave, links[:size])
            for f in range(FRAMES_PER_HOP):
                degree = rise = power = np.float32(0)
                for k in range(width):
                    i = f * width + k
                    here = wave[np.uint64(i + _REACH)]
                    degree += links[np.uint64(i)]
                    rise += (here - wave[np.uint64(i + _REACH - 1)]) ** 2
                    power += here * here
                if scale == 0:
                    powers[f] = power / width + 1e-30
                rows[h, f, 2 * scale] = degree / width
                rows[h, f, 2 * scale + 1] = np.log(np.float32(min(rise / width / powers[f], 1e2) + 1e-5))
            for i in range(size // 2):
                inner = wave[np.uint64(2 * i + _REACH - 1)] + wave[np.uint64(2 * i + _REACH)]
                outer = wave[np.uint64(2 * i + _REACH - 2)] + wave[np.uint64(2 * i + _REACH + 1)]
                coarser[np.uint64(_REACH + i)] = np.float32(0.375) * inner + np.float32(0.125) * outer
            wave, coarser = coarser, wave
        for f in range(FRAMES_PER_HOP):
            change = np.float32(0)
            for column in range(1, 8, 2):
                change += abs(rows[h, f, column] - last[column])
                last[column] = rows[h, f, column]
            rows[h, f, _COLUMNS - 1] = np.log(change + np.float32(0.1))
    return rows
