"""The recordings that the shipped model may learn from, and the targets derived from their labels."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...core.arrays import Array
from ...core.errors import TonegraphError
from ...core.mel import CONTEXT
from ...core.timing import HOP
from ...stream.pipeline.segmentation import find_speech
from ...stream.replay.decoder import read_audio
from ..data.augment import RecordingConditions
from ..data.clip import Clip
from ..data.corpus import read_corpus

LABELS = ("angry", "disgusted", "fearful", "happy", "neutral", "sad")
TARGETS = ("arousal", "valence")
# The corpora whose licences allow a shipped model. Their test splits are never read.
CORPORA = ("crema-d", "emodb", "banglaser", "ordinary")
HELD_OUT_NOISE = "3-*"
HELD_OUT_ROOM = "DomesticLivingRoom"

# Where each label sits on the arousal-valence circumplex.
_ANCHORS = np.array([(0.85, -0.7), (0.2, -0.75), (0.6, -0.6), (0.6, 0.85), (0.0, 0.0), (-0.7, -0.65)])
_VOTE_SHARE = 0.15


@dataclass(frozen=True)
class Recording:
    """A clip in memory. `target` is all zeros for an emotion that the model does not predict."""

    corpus: str
    speaker: str
    label: str
    validation: bool
    samples: Array
    speech_start: int
    speech_end: int
    target: Array
    possible: Array
    dimensions: Array

    @property
    def acted(self) -> bool:
        """False for ordinary speech, which is only assumed to be neutral."""
        return self.corpus != "ordinary"

    @staticmethod
    def hops(samples: Array, start: int, count: int) -> Array:
        """`count` hops from sample `start`, each with its context, in silence where the clip has none."""
        padded = np.pad(samples.astype(np.float32), (CONTEXT + HOP, (count + 1) * HOP))
        return np.stack([padded[start + HOP * (i + 1) :][: CONTEXT + HOP] for i in range(count)])


def allowed_clips(data: Path) -> list[tuple[str, Clip, bool]]:
    """Each clip with its corpus, and whether its speaker is kept for validation."""
    allowed = []
    for corpus in CORPORA:
        if not (data / corpus / "manifest.csv").is_file():
            raise TonegraphError(
                f"{data} has no {corpus}/manifest.csv: see docs/model-card.md for the layout"
            )
        clips = [clip for clip in read_corpus(data / corpus) if clip.split in ("train", "validation")]
        # Speakers are scarce, so every second validation speaker is trained on.
        kept = set(sorted({clip.speaker for clip in clips if clip.split == "validation"})[::2])
        allowed += [(corpus, clip, clip.speaker in kept) for clip in clips]
    return allowed


def load_recordings(allowed: Iterable[tuple[str, Clip, bool]]) -> list[Recording]:
    """Decode the clips, leaving out those in which the gate finds no speech."""
    recordings = []
    for corpus, clip, validation in allowed:
        samples = read_audio(clip.path)
        if runs := find_speech(samples):
            label = clip.label or "neutral"
            span = runs[0].piece.start, runs[-1].piece.end or len(samples)
            # BanglaSER has no disgust or fear: their absence must not be learned as a trait of the language.
            possible = np.array(
                [corpus != "banglaser" or name not in ("disgusted", "fearful") for name in LABELS]
            )
            target, dimensions = derive_targets(clip)
            recordings.append(
                Recording(
                    corpus, clip.speaker, label, validation, samples, *span, target, possible, dimensions
                )
            )
    return recordings


def derive_targets(clip: Clip) -> tuple[Array, Array]:
    """Label shares, and arousal and valence: the label and listeners' votes, scaled by rated intensity."""
    acted = np.array([name == (clip.label or "neutral") for name in LABELS], np.float32)
    numbers: dict[str, str | float] = {**clip.extra, **clip.targets}
    votes = np.array([float(numbers.get(f"votes_{name}", 0)) for name in LABELS], np.float32)
    heard = votes / votes.sum() if votes.any() else acted
    strength = 0.4 + float(numbers.get("rated_intensity", 55)) / 100
    dimensions = np.clip((acted + heard) / 2 @ _ANCHORS * strength, -1, 1).astype(np.float32)
    return acted + _VOTE_SHARE * (heard - acted), dimensions


def load_channels(data: Path) -> RecordingConditions:
    """The noises and rooms for training, without those that are kept for testing."""
    noises = [path for path in sorted((data / "noise").glob("*/*.opus")) if not path.match(HELD_OUT_NOISE)]
    rooms = [path for path in sorted((data / "rooms").glob("*.flac")) if path.stem != HELD_OUT_ROOM]
    return RecordingConditions([read_audio(path) for path in noises], [read_audio(path) for path in rooms])
