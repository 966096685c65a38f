"""Rooms, noise, microphones, clipping and telephones, alike for every corpus so that they say nothing."""

from dataclasses import dataclass

import numpy as np
import soxr
from scipy import fft, signal

from ...core.arrays import Array
from ...core.timing import RATE

# Playing a clip faster or slower makes a smaller or larger speaker of it.
SPEEDS = (1.0, 0.91, 1.1)
_MU = 255


def change_speed(samples: Array, speed: float) -> Array:
    """Resample, so that tempo, pitch and formants all scale by `speed`."""
    return samples if speed == 1 else soxr.resample(samples, RATE * speed, RATE, "MQ")


def add_noise(samples: Array, noise: Array, snr_db: float, start: int = 0) -> Array:
    """Add `noise`, looped from `start`, at a ratio of whole-clip powers."""
    stretch = np.resize(np.roll(noise, -start), len(samples))
    return samples + stretch * np.float32(_rms(samples) / _rms(stretch) * 10 ** (-snr_db / 20))


def reverberate(samples: Array, response: Array) -> Array:
    """Convolve with a room's response, keeping the clip's timing, length and power."""
    direct = int(np.argmax(np.abs(response)))
    wet = signal.fftconvolve(samples, response[: direct + RATE])[direct : direct + len(samples)]
    return (wet * (_rms(samples) / _rms(wet))).astype(np.float32)


def telephone(samples: Array) -> Array:
    """Through 8 kHz, 8-bit µ-law and back."""
    narrow = np.clip(soxr.resample(samples, RATE, 8_000), -1, 1)
    codes = np.round(np.sign(narrow) * np.log1p(_MU * np.abs(narrow)) / np.log1p(_MU) * 127) / 127
    decoded = np.sign(codes) * np.expm1(np.abs(codes) * np.log1p(_MU)) / _MU
    return np.resize(soxr.resample(decoded.astype(np.float32), 8_000, RATE), len(samples))


def overdrive(samples: Array, gain_db: float) -> Array:
    """Clip as an input does whose gain is this much too high for the clip's peak."""
    return np.clip(samples * np.float32(10 ** (gain_db / 20) / (np.abs(samples).max() + 1e-9)), -1, 1)


@dataclass(frozen=True)
class RecordingConditions:
    """Draws recording conditions. The same generator state gives the same conditions for any clip."""

    noises: list[Array]
    rooms: list[Array]

    def apply(self, samples: Array, random: np.random.Generator) -> Array:
        """One clip through randomly drawn conditions."""
        chances = random.random(8) < (0.4, 0.7, 0.33, 0.35, 0.17, 0.12, 0.15, 0.15)
        room, coloured, noisy, hissing, narrow, humming, clipped, muffled = chances
        draws = random.spawn(7)
        if room:
            samples = reverberate(samples, self._room(draws[0]))
        if noisy and self.noises:
            noise = self.noises[draws[1].integers(len(self.noises))]
            samples = add_noise(samples, noise, draws[1].uniform(4, 28), int(draws[1].integers(len(noise))))
        if hissing:
            tilt, snr_db = draws[2].uniform(0, 45), draws[2].uniform(12, 40)
            hiss = _filtered(draws[2].standard_normal(RATE, np.float32), np.linspace(0, -tilt, 8))
            samples = add_noise(samples, hiss, snr_db)
        if coloured:
            gains_db = draws[3].normal(0, 3, 8) + np.linspace(-1, 1, 8) * draws[3].normal(0, 4)
            gains_db[0] -= draws[3].exponential(8)
            samples = _filtered(samples, gains_db)
        if muffled:
            samples = _low_passed(samples, draws[4].uniform(3_000, 7_500))
        if humming:
            samples = add_noise(samples, _hum(draws[5]), draws[5].uniform(5, 30))
        if clipped:
            samples = overdrive(samples, draws[6].uniform(3, 26))
        peak = np.float32(10 ** random.uniform(-1.7, -0.1))
        samples = samples * (peak / (np.abs(samples).max() + np.float32(1e-9)))
        return telephone(samples) if narrow else samples

    def _room(self, random: np.random.Generator) -> Array:
        if self.rooms and random.random() < 0.3:
            return change_speed(self.rooms[random.integers(len(self.rooms))], random.uniform(0.8, 1.3))
        decay_s = random.uniform(0.12, 0.8)
        seconds = np.arange(int(decay_s * RATE)) / RATE
        tail = random.standard_normal(len(seconds), np.float32) * 10 ** (-3 * seconds / decay_s)
        tail = _filtered(tail.astype(np.float32), np.linspace(0, -random.uniform(0, 12), 8))
        tail *= 10 ** (-random.uniform(-6, 14) / 20) / np.linalg.norm(tail)
        tail[0] = 1
        return tail


def _hum(random: np.random.Generator) -> Array:
    """A second of mains hum, with its harmonics."""
    orders = np.arange(1, 9, dtype=np.float32)[:, None]
    angles = np.arange(RATE, dtype=np.float32) * np.float32(2 * np.pi * random.choice((50, 60)) / RATE)
    strengths = random.random((8, 1), np.float32) * orders ** -np.float32(random.uniform(0.5, 2.5))
    return (strengths * np.sin(orders * angles)).sum(0)


def _low_passed(samples: Array, cutoff_hz: float) -> Array:
    """As a codec or an old recorder leaves it."""
    return signal.sosfilt(signal.butter(10, cutoff_hz, fs=RATE, output="sos"), samples).astype(np.float32)


def _filtered(samples: Array, gains_db: Array) -> Array:
    """Zero-phase equalisation, with gains at octaves from 62.5 Hz to 8 kHz."""
    size = fft.next_fast_len(len(samples) + 256, real=True)
    octaves = np.log2(np.maximum(fft.rfftfreq(size, 1 / RATE), 62.5) / 62.5)
    gains = (10 ** (np.interp(octaves, np.arange(8), gains_db) / 20)).astype(np.float32)
    return fft.irfft(fft.rfft(samples, size) * gains, size)[: len(samples)]


def _rms(samples: Array) -> float:
    return float(np.sqrt(np.mean(np.square(samples)))) + 1e-9
