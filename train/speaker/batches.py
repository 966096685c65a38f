"""Training batches, augmented as they are drawn so that no view is seen twice.

Most voices were recorded once, calmly, on one microphone. Each crop therefore gets a channel of its own, and
some get a raised voice; a change of speed makes a new person.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from ...core.arrays import Array
from ...core.mel import FRAME_LENGTH, FRAME_STEP, FRAMES_PER_HOP, mel_filters
from ...core.timing import RATE
from ..data.augment import RecordingConditions, reverberate
from .corpora import CALM_CORPORA, CORPUS_SHARES, SpeechClip

SPEEDS = (0.85, 0.92, 1.0, 1.08, 1.17)
_SPEED_SHARES = (0.1, 0.2, 0.4, 0.2, 0.1)
_FRAMES = 9 * FRAMES_PER_HOP
_SAMPLES = (_FRAMES - 1) * FRAME_STEP + FRAME_LENGTH
_ROOM_SAMPLES, _FFT_SIZE = 12_000, 40_960
# Cepstral coefficients below 1.4 ms hold the formants, and none of the pitch.
_ENVELOPE_ORDER = 22


class Batches:
    """Draws log-mel crops and their identities, of which there are `identity_count`."""

    def __init__(
        self, clips: Sequence[SpeechClip], conditions: RecordingConditions, device: str, seed: int
    ) -> None:
        self._device = device
        people = Counter((clip.corpus, clip.speaker) for clip in clips)
        numbers = {person: number for number, person in enumerate(people)}
        sizes = Counter(corpus for corpus, _ in people)
        self.identity_count = len(people) * len(SPEEDS)
        self._people = self._tensor([numbers[clip[:2]] for clip in clips])
        self._shares = self._tensor(
            [CORPUS_SHARES[c.corpus] / sizes[c.corpus] / people[c[:2]] for c in clips]
        )
        self._first_clips = self._tensor(np.unique(self._people.cpu(), return_index=True)[1])
        self._calm = self._tensor([clip.corpus in CALM_CORPORA for clip in clips])
        self._lengths = self._tensor([len(clip.samples) for clip in clips])
        self._starts = self._lengths.cumsum(0) - self._lengths
        self._speech = torch.cat([torch.from_numpy(clip.samples) for clip in clips]).to(device)
        self._speeds, self._speed_shares = self._tensor(SPEEDS), self._tensor(_SPEED_SHARES)
        self._window = torch.hann_window(FRAME_LENGTH, device=device)
        self._filters = self._tensor(mel_filters().T)
        self._hz = torch.fft.rfftfreq(FRAME_LENGTH, 1 / RATE, device=device)
        self._octaves = (self._hz.clamp(min=62.5) / 1000).log2()
        noise = np.concatenate([n[: 20 * RATE] / (n.std() + 1e-9) for n in conditions.noises])
        self._noise = self._power(self._tensor(noise)[None])[0]
        self._rooms = torch.fft.rfft(self._tensor(_room_responses(conditions, seed)), _FFT_SIZE)
        bins = len(self._hz)
        cosines = torch.cos(torch.outer(torch.linspace(0, torch.pi, bins), torch.arange(_ENVELOPE_ORDER)))
        self._to_envelope = (cosines @ torch.linalg.pinv(cosines)).to(device)

    def draw(self, count: int, invented: int = 0) -> tuple[Tensor, Tensor, Tensor]:
        """Log-mel crops, the same undegraded, and identities. The first `invented` are new voices."""
        clips = torch.multinomial(self._shares, count, replacement=True)
        speed_numbers = torch.multinomial(self._speed_shares, count, replacement=True)
        speeds = self._speeds[speed_numbers] * self._uniform(count, 0.99, 1.01)
        speeds[:invented] = self._uniform(invented, 0.85, 1.17)
        crops = self._crop(clips, speeds)
        raised = self._chance(count, torch.where(self._calm[clips], 0.25, 0.1)) * self._uniform(
            count, -0.3, 1
        )
        lift = raised * self._uniform(count, 0.3, 0.9)
        pitch_octaves = self._uniform(count, -0.25, 0.25)
        pitch_octaves[invented:] = 0
        clean = self._raise_voice(self._power(crops), 0 * raised, pitch_octaves)
        power = self._power(self._overdrive(self._reverberate(crops)))
        degraded = self._record(self._raise_voice(power, raised, pitch_octaves + lift))
        # Left as they are, crops keep the cues that tell voices apart within one recording.
        degraded = torch.where(self._chance(count, 0.25)[:, None, None], clean, degraded)
        return (
            self._log_mel(degraded),
            self._log_mel(clean),
            self._people[clips] * len(SPEEDS) + speed_numbers,
        )

    def plain(self, identities: Tensor) -> Tensor:
        """Log-mel of a crop of each identity, as it was recorded."""
        clips = self._first_clips[identities // len(SPEEDS)]
        return self._log_mel(self._power(self._crop(clips, self._speeds[identities % len(SPEEDS)])))

    def _crop(self, clips: Tensor, speeds: Tensor) -> Tensor:
        """Resampled crops. A clip that is too short repeats."""
        lengths = self._lengths[clips, None]
        spare = lengths - _SAMPLES * speeds[:, None]
        first = self._uniform(len(clips), 0, 1)[:, None] * torch.where(spare > 0, spare, lengths)
        offsets = torch.arange(_SAMPLES, device=self._device) * speeds[:, None]
        index = self._starts[clips, None] + (first.long() + offsets.long()) % (lengths - 1)
        return torch.lerp(self._speech[index].float(), self._speech[index + 1].float(), offsets.frac())

    def _reverberate(self, samples: Tensor) -> Tensor:
        rooms = self._rooms[torch.randint(len(self._rooms), (len(samples),), device=self._device)]
        wet = torch.fft.irfft(torch.fft.rfft(samples, _FFT_SIZE) * rooms, _FFT_SIZE)[:, :_SAMPLES]
        return torch.where(self._chance(len(samples), 0.35)[:, None], wet, samples)

    def _overdrive(self, samples: Tensor) -> Tensor:
        decibels = self._chance(len(samples), 0.1) * self._uniform(len(samples), 2, 18)
        limits = (samples.abs().amax(1) * 10 ** (-decibels / 20))[:, None]
        return samples.clamp(-limits, limits)

    def _power(self, samples: Tensor) -> Tensor:
        power: Tensor = torch.fft.rfft(samples.unfold(1, FRAME_LENGTH, FRAME_STEP) * self._window).abs() ** 2
        return power

    def _raise_voice(self, power: Tensor, effort: Tensor, pitch_octaves: Tensor) -> Tensor:
        """What shouting does: higher harmonics under the same envelope, a higher first formant, less tilt."""
        logs = (power + 1e-9 * power.mean((1, 2), keepdim=True) + 1e-20).log()
        envelope = logs @ self._to_envelope
        bins = torch.arange(len(self._hz), device=self._device)
        harmonics = _warp(logs - envelope, bins * 2 ** -pitch_octaves[:, None])
        opening = effort * self._uniform(len(power), 0, 0.18)
        envelope = _warp(envelope, bins / (1 + opening[:, None] * torch.exp(-((self._hz / 1300) ** 2))))
        tilt_db = (effort * self._uniform(len(power), 1, 4.5))[:, None] * self._octaves.clamp(-3, 1.3)
        return (envelope + harmonics).exp() * 10 ** (tilt_db[:, None] / 10)

    def _record(self, power: Tensor) -> Tensor:
        """Noise, talk in the background, a microphone's colour and a telephone's band."""
        count = len(power)
        power = _unit(power)
        firsts = torch.randint(len(self._noise) - _FRAMES, (count, 1), device=self._device)
        noise = self._noise[firsts + torch.arange(_FRAMES, device=self._device)]
        hiss = torch.empty_like(power).exponential_() * self._gain(
            -self._uniform(count, 0, 7)[:, None] * self._octaves
        )
        for sound, chance, low_db, high_db in (
            (noise, 0.25, 5, 28),
            (hiss, 0.5, 10, 42),
            (power.roll(1, 0), 0.1, 14, 26),
        ):
            level = self._chance(count, chance) * 10 ** (-self._uniform(count, low_db, high_db) / 10)
            power = power + _unit(sound) * level[:, None, None]
        knots = torch.randn(count, 1, 12, device=self._device) * 3
        ripple_db = _warp(knots, ((self._octaves + 4) * 11 / 7).expand(count, -1))[:, 0]
        colour_db = ripple_db + torch.randn(count, 1, device=self._device) * 1.2 * self._octaves
        power = power * self._gain(colour_db * self._chance(count, 0.75)[:, None])
        telephone = self._chance(count, 0.2)
        quantising = telephone * 10 ** (-self._uniform(count, 30, 45) / 10)
        power = power + power.mean(2, keepdim=True) * quantising[:, None, None]
        high_hz = torch.where(self._chance(count, 0.3), self._uniform(count, 5000, 8000), 9000)
        high_hz = torch.where(telephone, self._uniform(count, 3400, 3950), high_hz)
        low_hz = self._uniform(count, 40, 330) * self._chance(count, torch.where(telephone, 0.6, 0.2))
        band = ((high_hz[:, None] - self._hz) / 25).sigmoid() / (1 + (low_hz[:, None] / (self._hz + 1)) ** 6)
        return power * band[:, None]

    def _log_mel(self, power: Tensor) -> Tensor:
        """As `core.acoustics` scales it, at the start of a run or after louder speech."""
        bands = power @ self._filters
        peaks = bands[..., 2:58].sum(2).unflatten(1, (-1, FRAMES_PER_HOP)).amax(2).cummax(1).values
        earlier = peaks[:, -1] * 10 ** self._uniform(len(power), -1, 0.7)
        peaks = peaks.maximum(earlier[:, None]).repeat_interleave(FRAMES_PER_HOP, 1)
        return (bands * (20 / (peaks[..., None] + 1e-19)) + 3e-6).log10() / 4 + 1

    @staticmethod
    def _gain(decibels: Tensor) -> Tensor:
        return torch.pow(10, decibels[:, None] / 10)

    def _uniform(self, count: int, low: float, high: float) -> Tensor:
        return torch.empty(count, device=self._device).uniform_(low, high)

    def _chance(self, count: int, probability: float | Tensor) -> Tensor:
        return self._uniform(count, 0, 1) < probability

    def _tensor(self, values: Sequence[float] | Array) -> Tensor:
        tensor = torch.as_tensor(np.asarray(values), device=self._device)
        return tensor.float() if tensor.is_floating_point() else tensor


def _room_responses(conditions: RecordingConditions, seed: int, count: int = 1000) -> Array:
    random = np.random.default_rng(seed)
    impulse = np.eye(1, _ROOM_SAMPLES, 40, dtype=np.float32)[0]
    return np.stack([reverberate(impulse, conditions._room(random)) for _ in range(count)])


def _unit(power: Tensor) -> Tensor:
    return power / (power.mean((1, 2), keepdim=True) + 1e-20)


def _warp(spectra: Tensor, positions: Tensor) -> Tensor:
    """Read (clips, frames, bins) at each clip's fractional `positions`."""
    positions = positions.clamp(0, spectra.shape[2] - 1.001)[:, None]
    below = positions.long().expand(-1, spectra.shape[1], -1)
    return torch.lerp(spectra.gather(2, below), spectra.gather(2, below + 1), positions.frac())
