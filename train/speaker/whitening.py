"""Shrinks the directions in which emotion moves one person's embedding (within-class normalisation)."""

from collections.abc import Callable, Sequence

import numpy as np
import torch

from .corpora import CALM_CORPORA, SpeechClip
from .resemblyzer import ClipEmbedder
from .validation import padded_mel

# In mean variances. The last all but leaves the embedding as it is.
_RIDGES = (1, 3, 10, 1000)
_CLIPS_A_PASS = 128


@torch.no_grad()
def whiten(embedder: ClipEmbedder, clips: Sequence[SpeechClip], validate: Callable[[str], float]) -> None:
    """Fold the map that `validate` gives the lowest error into the network's projection."""
    project = embedder.network.project
    acted = [clip for clip in clips if clip.corpus not in (*CALM_CORPORA, "bursts")]
    parts = (acted[first : first + _CLIPS_A_PASS] for first in range(0, len(acted), _CLIPS_A_PASS))
    mels = (padded_mel([clip.samples for clip in part], project.weight.device.type) for part in parts)
    voices = torch.nn.functional.normalize(torch.cat([embedder.eval()(*mel) for mel in mels])).cpu()
    speakers = np.array([clip.corpus + clip.speaker for clip in acted])
    for speaker in set(speakers):
        voices[speakers == speaker] -= voices[speakers == speaker].mean(0)
    variances, axes = torch.linalg.eigh(voices.T.cov().to(project.weight.device))
    original = {name: value.clone() for name, value in project.state_dict().items()}

    def apply(ridge: float) -> None:
        shrink = (axes * (1 + variances / (ridge * variances.mean())) ** -0.5).T
        project.load_state_dict({name: shrink @ value for name, value in original.items()})

    def error(ridge: float) -> float:
        apply(ridge)
        return validate(f"Ridge {ridge}")

    apply(min(_RIDGES, key=error))
