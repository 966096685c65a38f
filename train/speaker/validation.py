"""The trials that choose among networks: validation speakers, through the pipeline's own log-mel."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from ...core.acoustics import AcousticStream
from ...core.arrays import Array
from ...core.mel import CONTEXT
from ...core.timing import HOP, RATE
from ..data.augment import RecordingConditions, telephone
from .corpora import CALM_CORPORA, SpeechClip
from .verification import CLIP_S, equal_error_rate

_HOPS = int(CLIP_S * RATE) // HOP
_MOST_CLIPS = 400


class _Trial(NamedTuple):
    mel: Tensor
    share: Tensor
    speakers: list[str]
    emotions: list[str]


class Validation:
    """Read speech and acted emotions: as recorded, by telephone, and each clip in conditions of its own."""

    def __init__(self, clips: Sequence[SpeechClip], conditions: RecordingConditions, device: str) -> None:
        random = np.random.default_rng(0)
        channels: dict[str, Callable[[Array], Array]] = {
            "": lambda samples: samples,
            " 8 kHz": telephone,
            " mixed": lambda samples: conditions.apply(samples, random),
        }
        self._trials = {}
        for corpus, channel in [
            *((corpus, channel) for corpus in ("ordinary", "crema-d") for channel in channels),
            *((corpus, "") for corpus in ("voices", "banglaser", "emotale")),
        ]:
            chosen = [clip for clip in clips if clip.corpus == corpus]
            chosen = [chosen[index] for index in random.permutation(len(chosen))[:_MOST_CLIPS]]
            samples = [channels[channel](clip.samples[: _HOPS * HOP].astype(np.float32)) for clip in chosen]
            self._trials[corpus + channel] = _Trial(
                *padded_mel(samples, device),
                [clip.speaker for clip in chosen],
                [] if corpus in CALM_CORPORA else [clip.label for clip in chosen],
            )

    @torch.no_grad()
    def error_rates(self, embed: Callable[[Tensor, Tensor], Tensor]) -> dict[str, float]:
        """Each trial's equal-error rate. Acted speech is compared across emotions."""
        return {
            name: round(equal_error_rate(embed(mel, share).cpu().numpy(), speakers, emotions), 2)
            for name, (mel, share, speakers, emotions) in self._trials.items()
        }


def padded_mel(clips: Sequence[Array], device: str) -> tuple[Tensor, Tensor]:
    """The log-mel of each clip's first `CLIP_S`, and the share of that which is not padding."""
    cut = [samples[: _HOPS * HOP] for samples in clips]
    shares = [len(samples) / (_HOPS * HOP) for samples in cut]
    return torch.tensor(np.stack([*map(_log_mel, cut)]), device=device), torch.tensor(shares, device=device)


def _log_mel(samples: Array) -> Array:
    padded = np.pad(samples.astype(np.float32), (CONTEXT, _HOPS * HOP - len(samples)))
    hops = np.lib.stride_tricks.sliding_window_view(padded, CONTEXT + HOP)[::HOP].copy()
    return np.concatenate(AcousticStream().push(hops, lead=1).mel)
