"""The voice head's last layer: the directions in which speakers differ most, beside how each one varies."""

from collections.abc import Iterable

import numpy as np
import torch
from scipy import linalg

from ...core.acoustics import AcousticStream
from ...core.segmenter import MAX_HOPS
from ...core.timing import HOP
from ...models.encoder.network import Encoder
from ...models.encoder.shape import VOICE_WIDTH
from ..data.augment import SPEEDS, RecordingConditions, change_speed
from ..fit.precision import fast_precision
from .corpora import Recording

_STRETCH_HOPS = 6
_RIDGE = 0.3


@torch.no_grad()
def fit_voice_projection(
    encoder: Encoder, recordings: Iterable[Recording], channels: RecordingConditions, seed: int
) -> None:
    """Set `voice_out` by linear discriminant analysis. A speaker at another speed counts as another one."""
    random = np.random.default_rng(seed)
    stretches, voices = [], []
    with fast_precision():
        for recording in recordings:
            # Ordinary speech has most of the speakers, and few clips of each.
            for speed in [random.choice(SPEEDS)] if recording.acted else SPEEDS:
                samples = change_speed(recording.samples, speed)
                samples = channels.apply(samples, random) if random.random() < 0.5 else samples
                count = min(round((recording.speech_end - recording.speech_start) / speed / HOP), MAX_HOPS)
                if count < _STRETCH_HOPS - 1:
                    continue
                mel = (
                    AcousticStream()
                    .push(recording.hops(samples, int(recording.speech_start / speed), count), 1)
                    .mel
                )
                frames = encoder(torch.from_numpy(mel).flatten(0, 1)[None], torch.arange(count)[None])[0]
                for part in (
                    encoder.voice_features(frames).float().tensor_split(max(count // _STRETCH_HOPS, 1))
                ):
                    stretches.append(part.mean(0).numpy())
                    voices.append(f"{recording.speaker} {speed}")
    rows, owners = np.array(stretches), np.unique(voices, return_inverse=True)[1]
    centre, spread = rows.mean(0), rows.std(0) + 0.02 * rows.std(0).mean()
    rows = (rows - centre) / spread
    means = np.array([rows[owners == voice].mean(0) for voice in range(owners.max() + 1)])
    residuals, width = rows - means[owners], rows.shape[1]
    within = residuals.T @ residuals / len(rows) + _RIDGE * np.eye(width)
    axes = linalg.eigh(
        means.T @ means / len(means), within, subset_by_index=(width - VOICE_WIDTH, width - 1)
    )[1]
    encoder.voice_out.weight.copy_(torch.from_numpy(axes.T / spread))
    encoder.voice_out.bias.copy_(torch.from_numpy(-centre / spread @ axes))
