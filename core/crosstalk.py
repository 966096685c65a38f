"""A voice that reaches several channels is kept on one of them.

Speech on two channels is one voice if both of these hold:

- At some delay, their phases keep a fixed relation at each frequency, as any path from one source gives:
  panning, inversion, spaced microphones, bleed or echo. The relation is learnt from earlier chunks alone, so
  unrelated signals agree by about zero.
- They do not each have frequencies at which they are the louder, as two people at two microphones do.
"""

import math
from typing import Any

import numpy as np

from .arrays import Array
from .conditioning import CHUNK
from .kernels import kernel

# The probability that keeps a run of speech open in the segmenter.
_SPEECH = 0.2
_WINDOW = np.hanning(2 * CHUNK + 1)[:-1].astype(np.float32)
# 190 Hz to 2.2 kHz: where voices are strongest, and where codecs keep the waveform.
_LOWEST_BIN, _BINS = 12, 128
# Counts of chunks. Delays of up to a second are found, and a room may ring for 220 ms more.
_DELAYS, _TAIL = 33, 7
_PAST = _DELAYS + _TAIL
# From this delay on, the later channel is the copy, unless it is this much clearer than the other.
_ECHO_DELAY, _LOUDEST_ECHO_DB = 3, 15.0
# A copy may outlast its source's speech by this much.
_LINGER = 5

# What is left of a running sum after each chunk.
_PHASE_MEMORY, _MEMORY = 0.95, 0.8
_TAIL_DECAY = 0.77
# The least agreement, and the greatest share of frequencies 3 dB louder than the other's, in one voice.
_AGREEMENT, _OWN_SHARE, _LOUDER = 0.22, 0.2, 2**0.5
# A channel far below the other is never the louder anywhere, so it must agree by this much more for each dB.
_FAR_DB, _FARTHEST_DB, _AGREEMENT_PER_DB = 20.0, 40.0, 0.01

# A channel that has had a voice for this many chunks keeps it until another is this much clearer.
_SETTLED, _TAKE_OVER_DB = 10, 6.0
# A voice is as good as at its loudest on a channel that has this share of its power for most of the time.
_NEAR_LOUDEST, _VOTE_MEMORY = 0.32, 0.95
_NOISE_RISE, _QUIETEST_NOISE = 1.02, 1e-8

# The rows of a filter's `levels`, and the columns that follow the delays in its `sums`.
_POWER, _NOISE, _SINCE_SPEECH, _KEPT, _SINCE_KEPT = range(5)
_TOTAL, _OWN, _OWN_TOTAL = range(_DELAYS, _DELAYS + 3)


def channel_bit(channel: Any) -> Any:
    """A channel's place in a mask of 63 bits. The 64th shares the first's."""
    return 1 << channel % 63


class CrosstalkFilter:
    """Causal, and independent of block size."""

    def __init__(self, channels: int) -> None:
        self._samples = np.zeros((channels, (_PAST + 1) * CHUNK), np.float32)
        self._spectra: Array | None = None
        self._phases = np.zeros((channels, channels, _DELAYS, 2, _BINS), np.float32)
        self._sums = np.zeros((channels, channels, _DELAYS + 3))
        self._levels = np.repeat([[0.0], [1.0], [_DELAYS], [0.0], [_DELAYS]], channels, 1)
        self._bits = channel_bit(np.arange(channels, dtype=np.int64))
        self._votes = np.zeros((channels, channels))

    def push(self, samples: Array, probabilities: Array, gates: Array) -> tuple[Array, Array]:
        """The probabilities of speech, less copies; and where each channel's latest voice is loudest.

        `samples` is float32 (channels, chunks × CHUNK). The rest, and the results, are (chunks, channels):
        `gates` is from `TwinFinder`, and a voice's channels are a bit mask.
        """
        recent = np.concatenate((self._samples, samples), 1)
        self._samples = recent[:, -self._samples.shape[1] :].copy()
        # Spectra are the dear part, and matter only while there is speech on channels that differ.
        speaking = gates[:, (probabilities >= _SPEECH).any(0) | (self._levels[_SINCE_SPEECH] < _DELAYS)]
        if (speaking == speaking[:, :1]).all():
            spectra, self._spectra = np.zeros((0, 0, 0, 0), np.float32), None
        else:
            past = _spectra(recent[:, : (_PAST + 1) * CHUNK]) if self._spectra is None else self._spectra
            spectra = np.concatenate((past, _spectra(recent[:, _PAST * CHUNK :])), 1)
            self._spectra = spectra[:, -_PAST:].copy()
        kept, reach = np.array(probabilities, np.float32, order="C"), np.tile(self._bits, (len(gates), 1))
        _filter(
            recent,
            spectra,
            gates,
            self._phases,
            self._sums,
            self._levels,
            self._bits,
            self._votes,
            kept,
            reach,
        )
        return kept, reach


def _spectra(samples: Array) -> Array:
    """(channels, chunks, 3, bins): each bin's magnitude, then its value over the root of that."""
    frames = np.lib.stride_tricks.sliding_window_view(samples, 2 * CHUNK, 1)[:, ::CHUNK]
    bins = np.fft.rfft(frames * _WINDOW)[..., _LOWEST_BIN : _LOWEST_BIN + _BINS]
    magnitudes = np.abs(bins) + 1e-9
    roots = np.sqrt(magnitudes)
    return np.stack((magnitudes, bins.real / roots, bins.imag / roots), 2, dtype=np.float32)


@kernel()
def _filter(
    samples: Array, spectra: Array, gates: Array, phases: Array, sums: Array, levels: Array, bits: Array,
    votes: Array, kept: Array, reaches: Array,
) -> None:  # fmt: skip
    channels = len(samples)
    for t in range(len(kept)):
        for c in range(channels):
            _follow_level(samples[c, (_PAST + 1 + t) * CHUNK :], levels, c)
            levels[_SINCE_SPEECH, c] = 0 if kept[t, c] >= _SPEECH else levels[_SINCE_SPEECH, c] + 1
        for a in range(channels):
            for b in range(a):
                active = max(levels[_SINCE_SPEECH, a], levels[_SINCE_SPEECH, b]) < _DELAYS
                # Two copies need no comparing, which keeps an array's cost in step with its size.
                active &= _leads(levels, a) or _leads(levels, b) or gates[t, a] == gates[t, b]
                if active and gates[t, a] != gates[t, b]:
                    gap_db = abs(10 * math.log10(levels[_POWER, a] / levels[_POWER, b]))
                    same, lag = _compare(spectra, t + _PAST, a, b, gap_db, phases, sums)
                else:
                    same, lag = active, 0
                    for i in range(sums.shape[2]):
                        sums[a, b, i] = sums[b, a, i] = 0
                if not same:
                    continue
                head_start_db = math.copysign(_LOUDEST_ECHO_DB, lag) if abs(lag) >= _ECHO_DELAY else 0.0
                a_is_copy = _clarity(levels, a) <= _clarity(levels, b) + head_start_db
                copy, source = (a, b) if a_is_copy else (b, a)
                if levels[_SINCE_SPEECH, source] <= abs(lag) + _LINGER:
                    kept[t, copy] = 0
                if abs(lag) < _ECHO_DELAY and levels[_POWER, copy] >= _NEAR_LOUDEST * levels[_POWER, source]:
                    reaches[t, source] |= bits[copy]
        for c in range(channels):
            speaks = kept[t, c] >= _SPEECH
            memory = _VOTE_MEMORY if levels[_KEPT, c] else 0.0
            reached, reaches[t, c] = reaches[t, c], bits[c]
            for other in range(channels):
                if speaks:
                    votes[c, other] = memory * votes[c, other] + (1 if reached & bits[other] else -1)
                if votes[c, other] > 0:
                    reaches[t, c] |= bits[other]
            levels[_KEPT, c] = min(max(levels[_KEPT, c] + (1 if speaks else -1), 0), _SETTLED)
            levels[_SINCE_KEPT, c] = 0 if 2 * levels[_KEPT, c] >= _SETTLED else levels[_SINCE_KEPT, c] + 1


@kernel(fastmath=True)
def _follow_level(samples: Array, levels: Array, channel: int) -> None:
    energy = np.float32(0)
    for i in range(CHUNK):
        energy += samples[i] * samples[i]
    power = energy / CHUNK + 1e-20
    levels[_POWER, channel] = _MEMORY * levels[_POWER, channel] + power
    levels[_NOISE, channel] = max(min(levels[_NOISE, channel] * _NOISE_RISE, power), _QUIETEST_NOISE)


@kernel()
def _leads(levels: Array, channel: int) -> bool:
    """Whether the channel has a voice, or had one recently enough for its echo to be heard."""
    return levels[_KEPT, channel] > 0 or levels[_SINCE_KEPT, channel] < _DELAYS


@kernel()
def _clarity(levels: Array, channel: int) -> float:
    """Midway between level, which finds the nearest microphone, and signal to noise, which avoids music."""
    decibels = 10 * math.log10(levels[_POWER, channel] / math.sqrt(levels[_NOISE, channel]))
    return decibels + _TAKE_OVER_DB * levels[_KEPT, channel] / _SETTLED


@kernel()
def _compare(
    spectra: Array, now: int, a: int, b: int, gap_db: float, phases: Array, sums: Array
) -> tuple[bool, int]:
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
    needed = _AGREEMENT + _AGREEMENT_PER_DB * min(max(gap_db - _FAR_DB, 0.0), _FARTHEST_DB - _FAR_DB)
    return agreement > needed and own_share < _OWN_SHARE, lag


@kernel(fastmath=True)
def _agreement(heard: Array, sources: Array, now: int, phases: Array, sums: Array) -> tuple[float, int]:
    """The best delay's mean cosine between the phase difference and its past mean, weighted by magnitude."""
    sums[_TOTAL] *= _MEMORY
    for f in range(_BINS):
        sums[_TOTAL] += heard[0, f]
    best, memory = 0, np.float32(_PHASE_MEMORY)
    for delay in range(_DELAYS):
        agreeing, source, mean = np.float32(0), sources[now - delay], phases[delay]
        for f in range(_BINS):
            source_real, source_imag = source[1, f], source[2, f]
            real = heard[1, f] * source_real + heard[2, f] * source_imag
            imag = heard[2, f] * source_real - heard[1, f] * source_imag
            mean_real, mean_imag = mean[0, f], mean[1, f]
            sizes = (mean_real * mean_real + mean_imag * mean_imag) * source[0, f]
            agreeing += (real * mean_real + imag * mean_imag) * np.sqrt(
                heard[0, f] / (sizes + np.float32(1e-30))
            )
        # Loops that write one row each are vectorised.
        for f in range(_BINS):
            mean[0, f] = memory * mean[0, f] + heard[1, f] * source[1, f] + heard[2, f] * source[2, f]
        for f in range(_BINS):
            mean[1, f] = memory * mean[1, f] + heard[2, f] * source[1, f] - heard[1, f] * source[2, f]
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
