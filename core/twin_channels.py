"""Which channels need a speech gate of their own. Most stereo has one signal twice, or a silent side."""

import numpy as np

from .arrays import Array
from .conditioning import CHUNK
from .kernels import kernel, zeros

SILENT = -1

# Powers are of the first difference, in which hum and bass count for little. This is above 16-bit dither.
_SILENT_POWER = 1e-9
# Twins share all but this much of their power, over the last two seconds; and in each chunk, of what is
# above the noise, so that a tone on both hides no speech on one.
_UNSHARED = 0.01
_MEMORY = 1 - 1 / 64
_ABOVE_NOISE = 3.0
_NOISE_RISE = 1.02
# The gate hears a much fainter copy less well.
_FAINTEST_TWIN = 1 / 16
# A channel keeps its gate for this many chunks after it last had something of its own.
_HOLD_CHUNKS = 64


class TwinFinder:
    """Causal, and independent of block size."""

    def __init__(self, channels: int) -> None:
        self._products = np.zeros((channels, channels))
        self._noise = np.ones((channels, channels))
        self._held = np.zeros(channels, np.int64)
        self._held[0] = _HOLD_CHUNKS

    def push(self, samples: Array) -> Array:
        """For each chunk and channel, the channel whose gate serves it: itself, an earlier twin, or SILENT.

        `samples` is float32 (channels, 1 + chunks × CHUNK).
        """
        return _find_twins(np.ascontiguousarray(samples), self._products, self._noise, self._held)


@kernel(fastmath=True)
def _find_twins(samples: Array, products: Array, noise: Array, held: Array) -> Array:
    channels = len(samples)
    gates = zeros((samples.shape[1] // CHUNK, channels), np.int64)
    slopes, powers = zeros((channels, CHUNK), np.float32), zeros(channels, np.float64)
    for chunk in range(len(gates)):
        sounding = False
        for b in range(channels):
            row = samples[b, chunk * CHUNK :]
            for i in range(CHUNK):
                slopes[b, i] = row[i + 1] - row[i]
            powers[b] = _mean_product(slopes[b], slopes[b])
            products[b, b] = _MEMORY * products[b, b] + powers[b] + 1e-20
            noise[b, b] = min(noise[b, b] * _NOISE_RISE, powers[b] + _SILENT_POWER)
            sounding |= powers[b] >= _SILENT_POWER
        for b in range(channels):
            gate = SILENT if powers[b] < _SILENT_POWER else b
            for a in range(b - 1, -1, -1):
                product = _mean_product(slopes[a], slopes[b])
                products[a, b] = _MEMORY * products[a, b] + product + 1e-20
                gain = products[a, b] / products[a, a]
                rest = max(powers[b] - 2 * gain * product + gain * gain * powers[a], _SILENT_POWER)
                noise[a, b] = min(noise[a, b] * _NOISE_RISE, rest)
                if (
                    gain * products[a, b] >= (1 - _UNSHARED) * products[b, b]
                    and rest <= max(_UNSHARED * (powers[b] - noise[b, b]), _ABOVE_NOISE * noise[a, b])
                    and products[a, a] >= _FAINTEST_TWIN * products[b, b]
                ):
                    gate = gates[chunk, a]
            # Silence everywhere stops no gate, so that one live channel is heard just as it would be alone.
            held[b] = _HOLD_CHUNKS if gate == b else max(held[b] - sounding, 0)
            gates[chunk, b] = b if held[b] else gate
    return gates


@kernel(fastmath=True)
def _mean_product(first: Array, second: Array) -> float:
    total = np.float32(0)
    for i in range(CHUNK):
        total += first[i] * second[i]
    return float(total) / CHUNK
