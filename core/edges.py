"""Edge detectors on a waveform, and the series that its visibility graph is drawn on.

Edges cut the signal into segments. The series is the standard deviation of the segments' means over sliding
windows (Pentari et al., fig. 2, steps 1 to 4).
"""

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Array
from .errors import TonegraphError
from .graph_input import checked_series, window_step
from .kernels import kernel, zeros

DETECTORS = ("canny", "sobel", "prewitt", "all")
CANNY_SIGMA = 2**0.5
CANNY_QUANTILE = 0.7
SOBEL_RMS_MULTIPLE = 2.0

# Gradients are antisymmetric filters; these are their taps at distances 1, 2, ...
_RADIUS = 7
_GAUSSIAN = np.exp(-0.5 * (np.arange(1 - _RADIUS, _RADIUS) / CANNY_SIGMA) ** 2)
_CANNY_TAPS = np.convolve(_GAUSSIAN / _GAUSSIAN.sum(), [-1, 0, 1])[_RADIUS + 1 :].astype(np.float32)
_DIFFERENCE_TAPS = np.eye(_RADIUS, dtype=np.float32)[0]
_HISTORY = 2 * _RADIUS + 2


def detect_edges(signal: ArrayLike, detector: str = "canny") -> Array:
    """One flag per sample: whether the gradient's magnitude peaks there, above the detector's threshold.

    Sobel and Prewitt differ only across an image's rows, so on a waveform they agree. "all" is the union.
    """
    if detector not in DETECTORS:
        raise TonegraphError(f"unknown edge detector {detector!r}: choose from {', '.join(DETECTORS)}")
    samples = checked_series(signal, np.float32)
    flags = np.zeros(len(samples), np.bool_)
    if len(samples) < 3:
        return flags
    padded = np.concatenate([samples[:1].repeat(_RADIUS), samples, samples[-1:].repeat(_RADIUS)])
    magnitude = np.empty_like(samples)
    if detector in ("canny", "all"):
        _gradient(padded, _CANNY_TAPS, magnitude)
        rank = int(np.ceil(CANNY_QUANTILE * (len(samples) - 1)))
        _flag_peaks(magnitude, float(np.partition(magnitude, rank)[rank]), flags[1:-1])
    if detector != "canny":
        _gradient(padded, _DIFFERENCE_TAPS, magnitude)
        rms = np.sqrt(np.square(magnitude, dtype=np.float64).mean())
        _flag_peaks(magnitude, SOBEL_RMS_MULTIPLE * float(rms), flags[1:-1])
    return flags


def structural_series(signal: ArrayLike, window: int, overlap: int, detector: str = "canny") -> Array:
    """The series of a whole signal, as if scaled to [0, 1]. `window` and `overlap` count segments."""
    step = window_step(window, overlap)
    samples = checked_series(signal, np.float32)
    flags = detect_edges(samples, detector)
    segments = np.count_nonzero(flags) + 1
    if segments < window:
        return np.empty(0)
    series, means, state = np.empty(segments // step + 1), np.empty(window), np.zeros(3)
    count = _cut(samples, flags, step, means, state, series)
    # One more edge closes the last segment.
    count += _cut(np.zeros(1, np.float32), np.ones(1, np.bool_), step, means, state, series[count:])
    return series[:count] / (float(samples.max()) - float(samples.min()))


class StructuralStream:
    """The series of a signal that arrives in hops. Canny's threshold is the mean gradient so far."""

    def __init__(self, window: int, overlap: int) -> None:
        self._step = window_step(window, overlap)
        self._history = np.zeros(_HISTORY, np.float32)
        self._means = np.empty(window)
        self._state = np.zeros(5)

    def push(self, hops: Array) -> tuple[Array, Array]:
        """For contiguous float32 (hops, samples): the new points, and their running count after each hop."""
        return _stream(hops, _CANNY_TAPS, self._history, self._step, self._means, self._state)


@kernel()
def _gradient(padded: Array, taps: Array, magnitude: Array) -> None:
    for i in range(len(magnitude)):
        total = np.float32(0)
        for k in range(_RADIUS):
            # Unsigned indices spare the wrap-around check, which lets the loop vectorise.
            total += taps[k] * (
                padded[np.uint64(i + _RADIUS + 1 + k)] - padded[np.uint64(i + _RADIUS - 1 - k)]
            )
        magnitude[i] = abs(total)


@kernel()
def _flag_peaks(magnitude: Array, threshold: float, flags: Array) -> None:
    """Hysteresis is left out: in one dimension, peaks touch only when they are equally strong."""
    for i in range(len(flags)):
        here = magnitude[np.uint64(i + 1)]
        is_peak = (here >= magnitude[i]) & (here >= magnitude[np.uint64(i + 2)])
        flags[i] |= is_peak & (here >= threshold) & (here > 0)


@kernel()
def _cut(samples: Array, flags: Array, step: int, means: Array, state: Array, series: Array) -> int:
    """Write points to `series` and count them. `state`: the open segment's sum and length, means held."""
    total, length, held = state[0], int(state[1]), int(state[2])
    count = 0
    for i in range(len(samples)):
        if flags[i] and length:
            means[held] = total / length
            total, length, held = 0.0, 0, held + 1
            if held == len(means):
                first = second = 0.0
                for mean in means:
                    first += mean - means[0]
                    second += (mean - means[0]) ** 2
                series[count] = np.sqrt(max(second / held - (first / held) ** 2, 0.0))
                count, held = count + 1, held - step
                for k in range(held):
                    means[k] = means[k + step]
        total += samples[i]
        length += 1
    state[0], state[1], state[2] = total, length, held
    return count


@kernel(fastmath={"reassoc"})
def _stream(
    hops: Array, taps: Array, history: Array, step: int, means: Array, state: Array
) -> tuple[Array, Array]:
    size = hops.shape[1]
    series = zeros(hops.size // step + 1, np.float64)
    counts = zeros(len(hops), np.int64)
    padded = zeros(_HISTORY + size, np.float32)
    magnitude = zeros(size + 2, np.float32)
    flags = zeros(size, np.bool_)
    count = 0
    for h in range(len(hops)):
        for i in range(size):
            padded[np.uint64(_HISTORY + i)] = hops[h, i]
            flags[i] = False
        for i in range(_HISTORY):
            padded[i], history[i] = history[i], padded[size + i]
        _gradient(padded, taps, magnitude)
        total = np.float32(0)
        for i in range(size):
            total += magnitude[i]
        state[3] += total
        state[4] += size
        _flag_peaks(magnitude, state[3] / state[4], flags)
        count += _cut(padded[_RADIUS + 1 : _RADIUS + 1 + size], flags, step, means, state, series[count:])
        counts[h] = count
    return series[:count], counts
