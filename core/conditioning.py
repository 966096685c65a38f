"""Before the speech gate: DC removal, and a bounded causal gain for the gate alone."""

import numpy as np

from .arrays import Array
from .kernels import kernel

CHUNK = 512
CHUNK_CONTEXT = 64

_DC_POLE = 0.99
_TARGET_RMS = 0.2
_MAX_GAIN = 100.0
# The remembered peak halves in about 2 s.
_RELEASE = 0.99
# The background stays this far below the target: lifted further, it would hide the onset of speech. Its
# remembered level doubles in about a second.
_HEADROOM = 40.0
_RISE = 1.02


@kernel()
def remove_dc(samples: Array, state: Array) -> Array:
    """A 25 Hz high-pass. `state` holds the last input, the last output, and whether there was any."""
    filtered = np.empty(len(samples), np.float32)
    if len(samples) and not state[2]:
        state[0], state[2] = samples[0], 1
    last_in, last_out = state[0], state[1]
    for i in range(len(samples)):
        last_out = samples[i] - last_in + _DC_POLE * last_out
        # Decaying into denormal numbers would make silence the slowest input.
        if abs(last_out) < 1e-12:
            last_out = 0.0
        last_in = samples[i]
        filtered[i] = last_out
    state[0], state[1] = last_in, last_out
    return filtered


@kernel(fastmath=True)
def levelled_chunks(samples: Array, levels: Array) -> Array:
    """Cut CHUNK_CONTEXT + n × CHUNK samples into n overlapping rows, scaled by the recent level.

    `levels` holds the RMS of the recent peak and of the background.
    """
    count = (len(samples) - CHUNK_CONTEXT) // CHUNK
    chunks = np.empty((count, CHUNK_CONTEXT + CHUNK), np.float32)
    for c in range(count):
        chunk = samples[c * CHUNK : (c + 1) * CHUNK + CHUNK_CONTEXT]
        power = 0.0
        for i in range(len(chunk)):
            power += chunk[i] * chunk[i]
        rms = np.sqrt(power / len(chunk))
        levels[0] = max(levels[0] * _RELEASE, rms, _TARGET_RMS / _MAX_GAIN)
        levels[1] = min(levels[1] * _RISE + 1e-6, rms)
        gain = np.float32(_TARGET_RMS / max(levels[0], _HEADROOM * levels[1]))
        for i in range(len(chunk)):
            chunks[c, i] = chunk[i] * gain
    return chunks
