"""Pitch, loudness, jitter, shimmer and MFCC of speech in ordinary units, for people rather than models."""

from collections import defaultdict

import numpy as np

from .acoustics import MFCC_COUNT, PROSODY
from .arrays import Array
from .kernels import kernel, zeros
from .mel import FRAME_STEP
from .summary import audible
from .timing import RATE

VOICE_STATISTICS = (
    "pitch_mean_hz",
    "pitch_sd_hz",
    "pitch_sd_semitones",
    "voiced_percent",
    "loudness_mean_db",
    "loudness_sd_db",
    "jitter_percent",
    "shimmer_percent",
    *(f"mfcc{number}_{name}" for number in range(1, MFCC_COUNT + 1) for name in ("mean", "sd")),
)
_PITCH = MFCC_COUNT + PROSODY.index("pitch")
# Whisper's log-mel counts 40 dB as one.
_MEL_DB = 40
_LEVEL_FRAME = 640
_AUDIBLE_POWER = 1e-3
# The pitch tracker's window ends with its frame, so it describes the sound about this many samples earlier.
_PITCH_DELAY = 160
# Praat's defaults: neighbouring cycles that differ by more than this are not compared.
_PERIOD_FACTOR, _AMPLITUDE_FACTOR = 1.3, 1.6
_SIMILAR_CYCLES = 0.5
# A pitch this many semitones from its utterance's median is taken for the tracker's octave error.
_OCTAVE_ERROR = 11


class VoiceStatistics:
    """Running sums over any amount of speech."""

    def __init__(self) -> None:
        self._sums: dict[str, Array] = defaultdict(lambda: np.zeros((3, 1)))

    def add(self, samples: Array, descriptors: Array) -> None:
        """Take one utterance: (hops, HOP) samples, and their (hops, frames, DESCRIPTORS)."""
        semitones, heard = descriptors[..., _PITCH].ravel().astype(float), audible(descriptors)
        voiced = semitones > 0
        if voiced.any():
            voiced &= abs(semitones - np.median(semitones[voiced])) < _OCTAVE_ERROR
        hertz = 27.5 * 2 ** (semitones / 12)
        expected = np.where(voiced, RATE / hertz, 0)
        # The tracker drops the most irregular frames, and jitter would be too low without them.
        for _ in range(2):
            expected[1:] = np.where(expected[1:], expected[1:], expected[:-1])
        periods, amplitudes = _cycles(samples.ravel(), expected).T
        powers = np.square(samples.reshape(-1, _LEVEL_FRAME), dtype=float).mean(1)
        powers = powers[powers > _AUDIBLE_POWER * powers.max()]
        values = {
            "hertz": hertz[voiced],
            "semitones": semitones[voiced],
            "voiced": heard[:, _PITCH] > 0,
            "power": powers,
            "level": 10 * np.log10(powers),
            "period": periods[periods > 0],
            "period_change": _changes(periods, _PERIOD_FACTOR),
            "amplitude": amplitudes[amplitudes > 0],
            "amplitude_change": _changes(amplitudes, _AMPLITUDE_FACTOR),
            "mfcc": heard[:, :MFCC_COUNT].astype(float) * _MEL_DB,
        }
        for name, rows in values.items():
            table = rows if rows.ndim == 2 else rows[:, None]
            self._sums[name] = self._sums[name] + [(table**power).sum(0) for power in range(3)]

    def values(self) -> dict[str, float]:
        """The `VOICE_STATISTICS` that are defined: a whisper, say, has no pitch."""
        with np.errstate(all="ignore"):
            mean = {name: total / count for name, (count, total, _) in self._sums.items()}
            sd = {
                name: np.sqrt(np.maximum(squares / count - mean[name] ** 2, 0))
                for name, (count, _, squares) in self._sums.items()
            }
            values = np.concatenate(
                (
                    mean["hertz"],
                    sd["hertz"],
                    sd["semitones"],
                    100 * mean["voiced"],
                    10 * np.log10(mean["power"]),
                    sd["level"],
                    100 * mean["period_change"] / mean["period"],
                    100 * mean["amplitude_change"] / mean["amplitude"],
                    np.column_stack((mean["mfcc"], sd["mfcc"])).ravel(),
                )
            )
        named = zip(VOICE_STATISTICS, values.round(4).tolist(), strict=True)
        return {name: value for name, value in named if np.isfinite(value)}


def _changes(values: Array, factor: float) -> Array:
    low, high = np.minimum(values[1:], values[:-1]), np.maximum(values[1:], values[:-1])
    return (high - low)[high < factor * low]


@kernel(fastmath=True)
def _cycles(samples: Array, expected: Array) -> Array:
    """Each glottal cycle's period and amplitude; zeros break the chain. `expected` is each frame's period.

    As in Praat, a cycle is followed to the stretch that correlates best with it, to a fraction of a sample.
    """
    cycles, scores = zeros((len(samples) // 8, 2), np.float64), zeros(512, np.float64)
    count, place, following = 0, 0.0, False
    while place + _PITCH_DELAY < len(samples):
        period, centre = expected[int(place + _PITCH_DELAY) // FRAME_STEP], round(place)
        half, shortest, longest = int(period / 2), int(0.8 * period), int(1.25 * period) + 1
        if not period or centre < half or centre + 2 * longest + half >= len(samples):
            count, place, following = count + int(following), place + FRAME_STEP / 2, False
            continue
        if not following:
            place, following = float(centre + np.argmax(np.abs(samples[centre : centre + 2 * half]))), True
            continue
        cycle = samples[centre - half : centre + half]
        for lag in range(shortest - 1, longest + 2):
            later, product, power = samples[centre - half + lag :], np.float32(0), np.float32(1e-30)
            for i in range(len(cycle)):
                product += cycle[i] * later[i]
                power += later[i] * later[i]
            scores[lag] = product / np.sqrt(power)
        best = shortest + np.argmax(scores[shortest : longest + 1])
        before, peak, after = scores[best - 1], scores[best], scores[best + 1]
        energy = weights = own = 0.0
        for i in range(len(cycle)):
            own += cycle[i] * cycle[i]
            distance = (centre - half + i - place) / (0.2 * period)
            if abs(distance) < 1:
                weight = (1 + np.cos(np.pi * distance)) ** 2
                energy, weights = energy + weight * cycle[i] ** 2, weights + weight
        if peak > max(before, after, _SIMILAR_CYCLES * np.sqrt(own)):
            period = best + (after - before) / (2 * (2 * peak - before - after))
            cycles[count, 0], cycles[count, 1] = period, np.sqrt(energy / weights)
        else:
            following = False
        count, place = count + 1, place + period
    return cycles[:count]
