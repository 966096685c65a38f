"""Frame descriptors at 100 Hz: log-mel for the encoder, MFCC, and prosody. None depends on gain."""

from typing import NamedTuple

import numpy as np

from .arrays import Array
from .kernels import kernel, zeros
from .mel import FRAMES_PER_HOP, MEL_BANDS, mel_filters, spectra
from .pitch import track_pitch

MFCC_COUNT = 13
PROSODY = (
    "pitch",
    "pitch_slope",
    "jitter",
    "voicing",
    "periodicity",
    "loudness",
    "shimmer",
    "alpha_ratio",
    "hammarberg",
    "low_tilt",
    "centroid",
    "flux",
)
_PROSODY_COUNT = len(PROSODY)

_FILTERS = mel_filters()
_FILTER_SPANS = np.array(
    [(np.flatnonzero(row)[0], np.flatnonzero(row)[-1] + 1) for row in _FILTERS], np.uint32
)
_DCT = np.cos(np.pi / MEL_BANDS * np.outer(np.arange(1, MFCC_COUNT + 1), np.arange(MEL_BANDS) + 0.5))
_DCT = (_DCT * np.sqrt(2 / MEL_BANDS)).astype(np.float32)
# Mel bands nearest 100 Hz, 500 Hz, 1 kHz, 2 kHz and 3.4 kHz. Level and tilt stay inside the telephone band.
_B100, _B500, _B1K, _B2K, _B3K4 = 2, 12, 26, 44, 58
# The loudest frame so far is scaled to this power, typical of the speech that Whisper learned from.
_PEAK_POWER = 20.0
_FLOOR = 3e-6
# Frames more than 28 dB below the peak are not searched for pitch: there, hum would pass for a voice.
_AUDIBLE = 10**-2.8


class Frames(NamedTuple):
    """Each field is (hops, frames, ...). `loudness` is in dB with an arbitrary offset."""

    mel: Array
    mfcc: Array
    prosody: Array
    pitch: Array
    loudness: Array


class AcousticStream:
    """The state of one run of speech. Levels are relative to its loudest frame up to the end of each hop."""

    def __init__(self) -> None:
        self._peak = np.full(1, 1e-19)
        self._last_mel = np.zeros(MEL_BANDS, np.float32)
        # The previous frame's pitch, pitch slope and loudness.
        self._last = np.zeros(3, np.float32)

    def push(self, hops: Array, lead: int = 0) -> Frames:
        """Describe contiguous float32 (hops, CONTEXT + HOP) samples.

        The first `lead` hops take the level of the hop after them, so that pre-roll is not lifted to speech.
        """
        bands, loudness, audible = _normalised_bands(spectra(hops), self._peak, lead)
        # NumPy's vectorised logarithm is several times faster than Numba's.
        mel = np.log(bands)
        mel *= np.float32(0.25 / np.log(10))
        mel += np.float32(1)
        pitch, periodicity = track_pitch(hops, audible, self._last[0])
        mfcc, prosody = _describe(bands, mel, pitch, periodicity, loudness, self._last_mel, self._last)
        return Frames(mel, mfcc, prosody, pitch, loudness)


@kernel(fastmath=True)
def _normalised_bands(spectrum: Array, peak: Array, lead: int) -> tuple[Array, Array, Array]:
    bands = zeros((len(spectrum), FRAMES_PER_HOP, MEL_BANDS), np.float32)
    loudness = zeros((len(spectrum), FRAMES_PER_HOP), np.float32)
    audible = zeros((len(spectrum), FRAMES_PER_HOP), np.bool_)
    peaks = zeros(len(spectrum), np.float64)
    power = zeros(spectrum.shape[2], np.float32)
    for h in range(len(spectrum)):
        for f in range(FRAMES_PER_HOP):
            level = 1e-19
            for k in range(len(power)):
                value = spectrum[h, f, k]
                power[k] = value.real * value.real + value.imag * value.imag
            for b in range(MEL_BANDS):
                band = np.float32(0)
                for k in range(_FILTER_SPANS[b, 0], _FILTER_SPANS[b, 1]):
                    band += _FILTERS[b, k] * power[k]
                bands[h, f, b] = band
                if _B100 <= b < _B3K4:
                    level += float(band)
            loudness[h, f] = level
            peak[0] = max(peak[0], level)
        peaks[h] = peak[0]
    for h in range(len(spectrum)):
        reference = peaks[max(h, lead)]
        gain = np.float32(_PEAK_POWER / reference)
        for f in range(FRAMES_PER_HOP):
            audible[h, f] = loudness[h, f] > _AUDIBLE * reference
            loudness[h, f] = 10 * np.log10(loudness[h, f] + 1e-5 * reference)
            for b in range(MEL_BANDS):
                bands[h, f, b] = bands[h, f, b] * gain + np.float32(_FLOOR)
    return bands, loudness, audible


@kernel(fastmath=True)
def _describe(
    bands: Array, mel: Array, pitch: Array, periodicity: Array, loudness: Array, last_mel: Array, last: Array
) -> tuple[Array, Array]:
    mfcc = zeros((len(mel), FRAMES_PER_HOP, MFCC_COUNT), np.float32)
    prosody = zeros((len(mel), FRAMES_PER_HOP, _PROSODY_COUNT), np.float32)
    for h in range(len(mel)):
        for f in range(FRAMES_PER_HOP):
            power, logs, row = bands[h, f], mel[h, f], prosody[h, f]
            for c in range(MFCC_COUNT):
                total = np.float32(0)
                for b in range(MEL_BANDS):
                    total += _DCT[c, b] * logs[b]
                mfcc[h, f, c] = total
            low = middle = high = low_peak = high_peak = moment = flux = 0.0
            for b in range(_B100, _B3K4):
                if b < _B500:
                    low += power[b]
                elif b < _B1K:
                    middle += power[b]
                else:
                    high += power[b]
                if b < _B2K:
                    low_peak = max(low_peak, power[b])
                else:
                    high_peak = max(high_peak, power[b])
                moment += b * power[b]
                flux += abs(logs[b] - last_mel[b])
                last_mel[b] = logs[b]
            slope = pitch[h, f] - last[0]
            # A jump of more than two semitones in 10 ms is an onset or a tracking error, not intonation.
            if pitch[h, f] == 0 or abs(slope) > 2:
                slope = 0.0
            row[0] = pitch[h, f]
            row[1] = slope
            row[2] = abs(slope - last[1])
            row[3] = pitch[h, f] > 0
            row[4] = periodicity[h, f]
            row[5] = 10 * np.log10((low + middle + high) / _PEAK_POWER)
            row[6] = min(abs(loudness[h, f] - last[2]), 10.0) if last[0] > 0 else 0.0
            row[7] = 10 * np.log10(high / (low + middle))
            row[8] = 10 * np.log10(low_peak / high_peak)
            row[9] = 10 * np.log10(middle / low)
            row[10] = moment / (low + middle + high)
            row[11] = flux / (_B3K4 - _B100)
            last[0], last[1], last[2] = pitch[h, f], slope, loudness[h, f]
    return mfcc, prosody
