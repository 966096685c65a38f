"""The recordings that the shipped models may learn from, and the targets derived from their labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...core.arrays import Array
from ...core.errors import TonegraphError
from ...stream.pipeline.segmentation import find_speech
from ...stream.replay.decoder import read_audio
from ...stream.replay.parallel import run_each
from ..data.augment import RecordingConditions
from ..data.clip import Clip
from ..data.corpus import read_corpus
from ..recipe import Run

LABELS = ("angry", "disgusted", "fearful", "happy", "neutral", "sad")
TARGETS = ("arousal", "valence")
# The corpora whose licences allow a shipped model. Their test splits are never read.
ACTED = ("crema-d", "emodb", "banglaser", "indowave")
BURSTS = "bursts"
UNLABELLED = ("ordinary", "voices")
CORPORA = (*ACTED, BURSTS, *UNLABELLED)
HELD_OUT_NOISE = "3-*"
HELD_OUT_ROOM = "DomesticLivingRoom"

# Where each label sits on the arousal-valence circumplex.
_ANCHORS = {
    "angry": (0.85, -0.7),
    "disgusted": (0.2, -0.75),
    "fearful": (0.6, -0.6),
    "happy": (0.6, 0.85),
    "neutral": (0.0, 0.0),
    "sad": (-0.7, -0.65),
    "bored": (-0.7, -0.25),
    "surprised": (0.7, 0.3),
    "disappointed": (-0.4, -0.55),
}
# The encoders also learn the labels that no shipped model reports. `LABELS` come first.
ALL_LABELS = tuple(_ANCHORS)
_VOTE_SHARE = 0.15
_CLIPS_A_JOB = 100


@dataclass(frozen=True, eq=False)
class Recording:
    """A clip in memory, and where the gate finds its speech, in samples."""

    corpus: str
    clip: Clip
    validation: bool
    samples: Array
    speech_start: int
    speech_end: int

    @property
    def speaker(self) -> str:
        """`corpus/speaker`."""
        return self.clip.speaker

    @property
    def label(self) -> str | None:
        """None for speech that nobody labelled."""
        return self.clip.label


def allowed_clips(data: Path, corpora: Sequence[str] = CORPORA) -> list[tuple[str, Clip, bool]]:
    """Each clip with its corpus, and whether its speaker is kept for validation."""
    allowed = []
    for corpus in corpora:
        if not (data / corpus / "manifest.csv").is_file():
            raise TonegraphError(
                f"{data} has no {corpus}/manifest.csv: see docs/model-card.md for the layout"
            )
        clips = [clip for clip in read_corpus(data / corpus) if clip.split in ("train", "validation")]
        kept = sorted({clip.speaker for clip in clips if clip.split == "validation"})
        # Actors are scarce, so every second one of the validation split is trained on.
        validation = set(kept[::2] if corpus in ACTED else kept)
        allowed += [(corpus, clip, clip.speaker in validation) for clip in clips]
    return allowed


def load_recordings(allowed: Sequence[tuple[str, Clip, bool]], run: Run) -> list[Recording]:
    """Decode the clips, leaving out those in which the gate finds no speech."""
    parts = [allowed[first : first + _CLIPS_A_JOB] for first in range(0, len(allowed), _CLIPS_A_JOB)]
    recordings = []
    for _, found in run.track(run_each(_load, parts, run.jobs), "Reading the corpora", len(parts)):
        if isinstance(found, TonegraphError):
            raise found
        recordings += found
    return recordings


def speaker_name(corpus: str, clip: Clip) -> str:
    """A corpus in no published layout reads as the user's own, whose speakers it must not be taken for."""
    return clip.speaker.replace("own/", f"{corpus}/", 1)


def derive_targets(clip: Clip) -> tuple[Array, Array]:
    """Shares of `ALL_LABELS`, and `TARGETS`: the label and listeners' votes, scaled by rated intensity."""
    acted = np.array([name == (clip.label or "neutral") for name in ALL_LABELS], np.float32)
    numbers: dict[str, str | float] = {**clip.extra, **clip.targets}
    votes = np.array([float(numbers.get(f"votes_{name}", 0)) for name in ALL_LABELS], np.float32)
    heard = votes / votes.sum() if votes.any() else acted
    strength = 0.4 + float(numbers.get("rated_intensity", 55)) / 100
    dimensions = np.clip((acted + heard) / 2 @ list(_ANCHORS.values()) * strength, -1, 1)
    return acted + _VOTE_SHARE * (heard - acted), dimensions.astype(np.float32)


def load_conditions(data: Path) -> RecordingConditions:
    """The noises and rooms for training, without those that are kept for testing."""
    noises = [path for path in sorted((data / "noise").glob("*/*.opus")) if not path.match(HELD_OUT_NOISE)]
    rooms = [path for path in sorted((data / "rooms").glob("*.flac")) if path.stem != HELD_OUT_ROOM]
    return RecordingConditions([read_audio(path) for path in noises], [read_audio(path) for path in rooms])


def _load(allowed: Sequence[tuple[str, Clip, bool]]) -> list[Recording]:
    recordings = []
    for corpus, clip, validation in allowed:
        samples = clip.audio()
        if runs := find_speech(samples):
            span = runs[0].piece.start, runs[-1].piece.end or len(samples)
            recordings.append(Recording(corpus, clip, validation, samples, *span))
    return recordings
