"""Before the speech gate: DC removal, then a bounded causal gain and spectra for the gate alone."""

import numpy as np

from .arrays import Array
from .kernels import kernel, zeros

CHUNK = 512
CHUNK_CONTEXT = 64
# A chunk with its context, and its end mirrored, makes four half-overlapping frames.
GATE_FRAMES, GATE_BINS = 4, 129
_FRAME = 256
# The scale undoes that of NumPy's "forward" transform, which is its fastest in single precision.
_WINDOW = (np.hanning(_FRAME + 1)[:-1] * _FRAME).astype(np.float32)

_DC_POLE = 0.99
_TARGET_RMS = 0.2
_MAX_GAIN = 100.0
# The remembered peak halves in about 2 s.
_RELEASE = 0.99
# The background stays this far below the target: lifted further, it would hide the onset of speech. Its
# remembered level doubles in about a second.
_HEADROOM = 40.0
_RISE = 1.02


@kernel(fastmath={"contract"})
def remove_dc(samples: Array, state: Array) -> Array:
    """A 25 Hz high-pass. `state` holds the last input, the last output, and whether there was any."""
    filtered = zeros(len(samples), np.float32)
    if len(samples) and not state[2]:
        state[0], state[2] = samples[0], 1
    last_in, last_out = state[0], state[1]
    for i in range(len(samples)):
        # Without the tiny offset, silence would decay into denormal numbers and be the slowest input.
        last_out = (samples[i] - last_in + 1e-30) + _DC_POLE * last_out
        last_in = samples[i]
        filtered[i] = last_out if abs(last_out) >= 1e-12 else 0.0
    state[0], state[1] = last_in, last_out
    return filtered


def gate_spectra(samples: Array, levels: Array) -> Array:
    """Magnitudes (n, frames × bins) of CHUNK_CONTEXT + n × CHUNK samples, scaled by the recent level.

    `levels` holds the RMS of the recent peak and of the background.
    """
    frames = np.empty(((len(samples) - CHUNK_CONTEXT) // CHUNK, GATE_FRAMES, _FRAME), np.float32)
    _fill_frames(samples, levels, frames)
    return np.abs(np.fft.rfft(frames, norm="forward")).reshape(len(frames), -1)


@kernel(fastmath=True)
def _fill_frames(samples: Array, levels: Array, frames: Array) -> None:
    for c in range(len(frames)):
        chunk = samples[c * CHUNK : (c + 1) * CHUNK + CHUNK_CONTEXT]
        power = 0.0
        for i in range(len(chunk)):
            power += chunk[i] * chunk[i]
        rms = np.sqrt(power / len(chunk))
        levels[0] = max(levels[0] * _RELEASE, rms, _TARGET_RMS / _MAX_GAIN)
        levels[1] = min(levels[1] * _RISE + 1e-6, rms)
        gain = np.float32(_TARGET_RMS / max(levels[0], _HEADROOM * levels[1]))
        for f in range(GATE_FRAMES):
            rest, frame = chunk[f * _FRAME // 2 :], frames[c, f]
            for i in range(min(len(rest), _FRAME)):
                frame[i] = rest[i] * gain * _WINDOW[i]
            for i in range(len(rest), _FRAME):
                frame[i] = rest[2 * len(rest) - 2 - i] * gain * _WINDOW[i]
