"""The speech that the speaker network learns from, and the speech that validates it."""

from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...core.arrays import Array
from ...core.mel import CONTEXT
from ...core.timing import HOP
from ...stream.pipeline.segmentation import find_speech
from ...stream.replay.decoder import read_audio
from ..data.corpus import read_corpus

# Each corpus's share of the training crops. These are the corpora whose licences allow a shipped model.
CORPUS_SHARES = {
    "voices": 0.44,
    "ordinary": 0.13,
    "crema-d": 0.26,
    "banglaser": 0.07,
    "emodb": 0.05,
    "indowave": 0.03,
    "bursts": 0.02,
}
CALM_CORPORA = ("voices", "ordinary")
VALIDATION_CORPORA = ("voices", "ordinary", "crema-d", "banglaser", "emotale")
_MIN_HOPS = 4


class SpeechClip(NamedTuple):
    """The speech of one clip, at 16 kHz."""

    corpus: str
    speaker: str
    label: str
    samples: Array


def load_speech(data: Path, corpora: list[str], split: str, workers: int, every: int = 1) -> list[SpeechClip]:
    """What the gate passes of every `every`th clip of a split."""
    clips = [(name, clip) for name in corpora for clip in read_corpus(data / name) if clip.split == split]
    clips = clips[::every]
    with ProcessPoolExecutor(workers, get_context("spawn")) as pool:
        found = pool.map(_speech, [clip.path for _, clip in clips], chunksize=32)
        return [
            SpeechClip(name, clip.speaker, clip.label or "neutral", samples)
            for (name, clip), samples in zip(clips, found, strict=True)
            if len(samples) >= _MIN_HOPS * HOP
        ]


def _speech(path: Path) -> Array:
    runs = [run.hops[:, CONTEXT:].ravel() for run in find_speech(read_audio(path))]
    return np.concatenate([np.zeros(0), *runs]).astype(np.float16)
