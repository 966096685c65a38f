"""A causal pitch tracker: normalised cross-correlation at 4 kHz, refined at 16 kHz."""

import numpy as np

from .arrays import Array
from .kernels import kernel, zeros
from .mel import CONTEXT, FRAME_STEP, FRAMES_PER_HOP
from .timing import RATE

_DECIMATION = 4
_LOWPASS = (np.sinc(np.arange(-8, 8) / 7 + 1 / 14) * np.hanning(18)[1:-1]).astype(np.float32)
# Rumble correlates at every lag; a mild pre-emphasis weakens it.
_EMPHASIS = np.float32(0.7)
_WINDOW = 96
_SHORTEST, _LONGEST = 6, 66
_VOICED = 0.55
# Every multiple of the period correlates too; this tilt prefers the shortest.
_LAG_PENALTY = 0.25 / _LONGEST
_CONTINUITY = 0.08


@kernel(fastmath=True)
def _dot(a: Array, a_start: int, b: Array, b_start: int, length: int) -> np.float32:
    total = np.float32(0)
    # Unsigned indices spare the wrap-around check, which lets the loop vectorise.
    for i in range(length):
        total += a[np.uint64(a_start + i)] * b[np.uint64(b_start + i)]
    return total


@kernel(fastmath=True)
def track_pitch(hops: Array, audible: Array, previous: float) -> tuple[Array, Array]:
    """Per frame of (hops, CONTEXT + HOP) samples: semitones above 27.5 Hz (0 if unvoiced), and periodicity.

    Only `audible` frames are searched, from 61 to 667 Hz. `previous` is the pitch of the frame before.
    """
    pitch = zeros((len(hops), FRAMES_PER_HOP), np.float32)
    periodicity = zeros(pitch.shape, np.float32)
    low = zeros(hops.shape[1] // _DECIMATION, np.float32)
    energy = zeros(len(low) + 1, np.float64)
    scores = zeros(_LONGEST + 2, np.float64)
    fine = zeros(7, np.float64)
    for h in range(len(hops)):
        samples = hops[h]
        last = np.float32(0)
        for i in range(3, len(low)):
            smooth = _dot(samples, 4 * i - 12, _LOWPASS, 0, 16)
            low[i] = smooth - _EMPHASIS * last
            last = smooth
            energy[i + 1] = energy[i] + np.float64(low[i]) ** 2
        for frame in range(FRAMES_PER_HOP):
            stop = CONTEXT + (frame + 1) * FRAME_STEP
            end = stop // _DECIMATION
            own = energy[end] - energy[end - _WINDOW]
            expected = RATE / _DECIMATION / 27.5 * 2 ** (-previous / 12) if previous > 0 else 0.0
            previous = 0.0
            if not audible[h, frame] or own <= 1e-18:
                continue
            for lag in range(_SHORTEST - 1, _LONGEST + 2):
                other = max(energy[end - lag] - energy[end - lag - _WINDOW], 0.01 * own)
                scores[lag] = _dot(low, end - _WINDOW, low, end - lag - _WINDOW, _WINDOW) / np.sqrt(
                    own * other
                )
            best, best_score, strength = 0, 0.0, 0.0
            for lag in range(_SHORTEST, _LONGEST + 1):
                before, peak, after = scores[lag - 1], scores[lag], scores[lag + 1]
                if peak > before and peak >= after:
                    peak += (after - before) ** 2 / (8 * (2 * peak - before - after))
                    score = peak - _LAG_PENALTY * lag + _CONTINUITY * (abs(lag - expected) < 0.12 * lag)
                    if score > best_score:
                        best, best_score, strength = lag, score, peak
            periodicity[h, frame] = min(strength, 1.0)
            if strength < _VOICED:
                continue
            span = _WINDOW * _DECIMATION
            top = 1
            for k in range(7):
                past = stop - (best * _DECIMATION + k - 3)
                norm = np.sqrt(_dot(samples, past - span, samples, past - span, span) + 1e-20)
                fine[k] = _dot(samples, stop - span, samples, past - span, span) / norm
                if 1 < k < 6 and fine[k] > fine[top]:
                    top = k
            curve = 2 * fine[top] - fine[top - 1] - fine[top + 1]
            shift = (fine[top + 1] - fine[top - 1]) / (2 * curve) if curve > 0 else 0.0
            period = best * _DECIMATION + top - 3 + min(max(shift, -1.0), 1.0)
            pitch[h, frame] = 12 * np.log2(RATE / period / 27.5)
            previous = pitch[h, frame]
    return pitch, periodicity
