"""A voice that reaches several channels is kept on one of them.

Speech on two channels is one voice if both of these hold:

- At some delay, their phases keep a fixed relation at each frequency, as any path from one source gives:
  panning, inversion, spaced microphones, bleed or echo. The relation is learnt from earlier chunks alone, so
  unrelated signals agree by about zero.
- They do not each have frequencies at which they are the louder, as two people at two microphones do.
"""

import math

import numpy as np

from .arrays import Array
from .conditioning import CHUNK
from .kernels import kernel

_SPEECH = 0.2
_WINDOW = np.hanning(2 * CHUNK + 1)[:-1].astype(np.float32)
# 190 Hz to 2.2 kHz: where voices are strongest, and where codecs keep the waveform.
_LOWEST_BIN, _BINS = 12, 128
# Counts of chunks. Delays of up to 640 ms are found, and a room may ring for 220 ms more.
_DELAYS, _TAIL = 21, 7
_PAST = _DELAYS + _TAIL
# From this delay on, the later channel is the copy however loud it is.
_ECHO_DELAY = 3
# A copy may outlast its source's speech by this much.
_LINGER = 5

# What is left of a running sum after each chunk.
_PHASE_MEMORY, _MEMORY = 0.95, 0.8
_TAIL_DECAY = 0.77
# The least agreement, and the greatest share of frequencies 3 dB louder than the other's, in one voice.
_AGREEMENT, _OWN_SHARE = 0.22, 0.2
_LOUDER = 2**0.5

# A channel that has had a voice for this many chunks keeps it until another is this much clearer.
_SETTLED, _TAKE_OVER_DB = 10, 6.0
# A voice is as good as at its loudest on a channel that has this share of its power.
_NEAR_LOUDEST = 0.25
_NOISE_RISE, _QUIETEST_NOISE = 1.02, 1e-8

# The rows of a filter's `levels`, and the columns that follow the delays in its `sums`.
_POWER, _NOISE, _IDLE, _KEPT = range(4)
_TOTAL, _OWN, _OWN_TOTAL = range(_DELAYS, _DELAYS + 3)


class CrosstalkFilter:
    """Causal, and independent of block size."""

    def __init__(self, channels: int) -> None:
        self._samples = np.zeros((channels, (_PAST + 1) * CHUNK), np.float32)
        self._spectra: Array | None = None
        self._phases = np.zeros((channels, channels, _DELAYS, 2, _BINS), np.float32)
        self._sums = np.zeros((channels, channels, _DELAYS + 3))
        self._levels = np.repeat([[0.0], [1.0], [_DELAYS], [0.0]], channels, 1)
        self._reach = np.uint64(1) << np.arange(channels, dtype=np.uint64)

    def push(self, samples: Array, probabilities: Array, gates: Array) -> tuple[Array, Array]:
        """The probabilities of speech, less copies; and where each channel's latest voice is loudest.

        `samples` is float32 (channels, chunks × CHUNK). The rest, and the results, are (chunks, channels):
        `gates` is from `TwinFinder`, and a voice's channels are a bit mask.
        """
        recent = np.concatenate((self._samples, samples), 1)
        self._samples = recent[:, -self._samples.shape[1] :].copy()
        # Spectra are the dear part, and matter only while there is speech on channels that differ.
        speaking = gates[:, (probabilities >= _SPEECH).any(0) | (self._levels[_IDLE] < _DELAYS)]
        if (speaking == speaking[:, :1]).all():
            spectra, self._spectra = np.zeros((0, 0, 0, 0), np.float32), None
        else:
            past = _spectra(recent[:, : (_PAST + 1) * CHUNK]) if self._spectra is None else self._spectra
            spectra = np.concatenate((past, _spectra(recent[:, _PAST * CHUNK :])), 1)
            self._spectra = spectra[:, -_PAST:].copy()
        kept, reach = np.array(probabilities, np.float32, order="C"), np.empty(gates.shape, np.uint64)
        _filter(recent, spectra, gates, self._phases, self._sums, self._levels, self._reach, kept, reach)
        return kept, reach


def _spectra(samples: Array) -> Array:
    """(channels, chunks, 3, bins): each bin's magnitude, then the cosine and sine of its phase."""
    frames = np.lib.stride_tricks.sliding_window_view(samples, 2 * CHUNK, 1)[:, ::CHUNK]
    bins = np.fft.rfft(frames * _WINDOW)[..., _LOWEST_BIN : _LOWEST_BIN + _BINS]
    magnitudes = np.abs(bins) + 1e-9
    return np.stack((magnitudes, bins.real / magnitudes, bins.imag / magnitudes), 2, dtype=np.float32)


@kernel()
def _filter(
    samples: Array, spectra: Array, gates: Array, phases: Array, sums: Array, levels: Array, reach: Array,
    kept: Array, reaches: Array,
) -> None:  # fmt: skip
    channels, one = len(samples), np.uint64(1)
    for t in range(len(kept)):
        for c in range(channels):
            _follow_level(samples[c, (_PAST + 1 + t) * CHUNK :], levels, c)
            levels[_IDLE, c] = 0 if kept[t, c] >= _SPEECH else levels[_IDLE, c] + 1
            reaches[t, c] = one << np.uint64(c)
        for a in range(channels):
            for b in range(a):
                active = max(levels[_IDLE, a], levels[_IDLE, b]) < _DELAYS
                if active and gates[t, a] != gates[t, b]:
                    same, lag = _compare(spectra, t + _PAST, a, b, phases, sums)
                else:
                    same, lag = active, 0
                    for i in range(sums.shape[2]):
                        sums[a, b, i] = sums[b, a, i] = 0
                if not same:
                    continue
                a_is_copy = lag > 0 if abs(lag) >= _ECHO_DELAY else _clarity(levels, a) <= _clarity(levels, b)
                copy, source = (a, b) if a_is_copy else (b, a)
                if levels[_IDLE, source] <= abs(lag) + _LINGER:
                    kept[t, copy] = 0
                if levels[_POWER, copy] >= _NEAR_LOUDEST * levels[_POWER, source]:
                    reaches[t, source] |= one << np.uint64(copy)
        for c in range(channels):
            speaks = kept[t, c] >= _SPEECH
            levels[_KEPT, c] = min(max(levels[_KEPT, c] + (1 if speaks else -1), 0), _SETTLED)
            reaches[t, c] = reach[c] = reaches[t, c] if speaks else reach[c]


@kernel(fastmath=True)
def _follow_level(samples: Array, levels: Array, channel: int) -> None:
    energy = np.float32(0)
    for i in range(CHUNK):
        energy += samples[i] * samples[i]
    power = energy / CHUNK + 1e-20
    levels[_POWER, channel] = _MEMORY * levels[_POWER, channel] + power
    levels[_NOISE, channel] = max(min(levels[_NOISE, channel] * _NOISE_RISE, power), _QUIETEST_NOISE)


@kernel()
def _clarity(levels: Array, channel: int) -> float:
    """Midway between level, which finds the nearest microphone, and signal to noise, which avoids music."""
    decibels = 10 * math.log10(levels[_POWER, channel] / math.sqrt(levels[_NOISE, channel]))
    return decibels + _TAKE_OVER_DB * levels[_KEPT, channel] / _SETTLED


@kernel()
def _compare(spectra: Array, now: int, a: int, b: int, phases: Array, sums: Array) -> tuple[bool, int]:
    """Whether the two are one voice, and by how many chunks `a` lags `b`."""
    agreement, lag, own_share = -1.0, 0, 1.0
    for sign, late, early in ((1, a, b), (-1, b, a)):
        value, delay = _agreement(
            spectra[late, now], spectra[early], now, phases[late, early], sums[late, early]
        )
        if value > agreement:
            agreement, lag = value, sign * delay
    at_a, at_b = now + min(lag, 0), now - max(lag, 0)
    for this, at, other, other_at in ((a, at_a, b, at_b), (b, at_b, a, at_a)):
        own_share = min(
            own_share, _own_share(spectra[this, at, 0], spectra[other], other_at, sums[this, other])
        )
    return agreement > _AGREEMENT and own_share < _OWN_SHARE, lag


@kernel(fastmath=True)
def _agreement(heard: Array, sources: Array, now: int, phases: Array, sums: Array) -> tuple[float, int]:
    """The best delay's mean cosine between the phase difference and its past mean, weighted by magnitude."""
    sums[_TOTAL] *= _MEMORY
    for f in range(_BINS):
        sums[_TOTAL] += heard[0, f]
    best = 0
    for delay in range(_DELAYS):
        source, mean = sources[now - delay], phases[delay]
        agreeing = np.float32(0)
        for f in range(_BINS):
            cosine = heard[1, f] * source[1, f] + heard[2, f] * source[2, f]
            sine = heard[2, f] * source[1, f] - heard[1, f] * source[2, f]
            size = np.sqrt(mean[0, f] * mean[0, f] + mean[1, f] * mean[1, f] + np.float32(1e-20))
            agreeing += heard[0, f] * (cosine * mean[0, f] + sine * mean[1, f]) / size
            weight = np.sqrt(heard[0, f] * source[0, f])
            mean[0, f] = np.float32(_PHASE_MEMORY) * mean[0, f] + weight * cosine
            mean[1, f] = np.float32(_PHASE_MEMORY) * mean[1, f] + weight * sine
        sums[delay] = _MEMORY * sums[delay] + agreeing
        if sums[delay] > sums[best]:
            best = delay
    return sums[best] / sums[_TOTAL], best


@kernel(fastmath=True)
def _own_share(magnitudes: Array, others: Array, at: int, sums: Array) -> float:
    """The share of recent magnitude in bins that are louder than the other channel's, or than its tail."""
    own = total = 0.0
    for f in range(1, _BINS - 1):
        rival, decay = max(others[at, 0, f - 1], others[at, 0, f + 1]), 1.0
        for age in range(_TAIL + 1):
            rival = max(rival, decay * others[at - age, 0, f])
            decay *= _TAIL_DECAY
        own += magnitudes[f] * (magnitudes[f] > _LOUDER * rival)
        total += magnitudes[f]
    sums[_OWN], sums[_OWN_TOTAL] = _MEMORY * sums[_OWN] + own, _MEMORY * sums[_OWN_TOTAL] + total
    return sums[_OWN] / sums[_OWN_TOTAL]
