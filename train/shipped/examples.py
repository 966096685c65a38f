"""The recordings as the pipeline hears them, as recorded and in other conditions, kept in the cache."""

import functools
import hashlib
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ...core.errors import TonegraphError
from ...models.backends.devices import open_graph
from ...models.bundle.settings import FEATURES_VERSION
from ...models.encoder.shape import EncoderShape
from ...models.encoder.streaming import SpeechEncoder
from ...stream.replay.parallel import run_each
from ..data.augment import RecordingConditions, change_speed
from ..data.cache import cache_folder, digest, load_arrays, save_arrays
from ..data.clip import Clip
from ..fusion.examples import TrainingExample, UtteranceFeatures, as_features, extract, from_features
from ..recipe import Features, Run
from .corpora import BURSTS, LABELS, UNLABELLED, derive_targets, speaker_name

VIEWS = 2
# A linear path and a small GNN need fewer clips than an encoder: each view takes this share of a corpus.
_SHARES = {"crema-d": 0.5, "banglaser": 0.7, "voices": 0.4, "ordinary": 0.5, BURSTS: 0.5}
_CLIPS_A_JOB = 150


class EncoderFile(NamedTuple):
    """An encoder that a worker can open."""

    shape: EncoderShape
    path: Path


class _Job(NamedTuple):
    clips: Sequence[Clip]
    view: int
    path: Path


def gather_examples(
    allowed: Sequence[tuple[str, Clip, bool]], encoder: EncoderFile, conditions: RecordingConditions, run: Run
) -> tuple[list[TrainingExample], list[TrainingExample]]:
    """Training and validation examples."""
    about = {clip: (corpus, validation) for corpus, clip, validation in allowed}
    present = {(corpus, clip.label) for corpus, clip, _ in allowed}
    views = [[clip for clip in about if _is_drawn(clip, *about[clip], view)] for view in range(VIEWS)]
    sides: tuple[list[TrainingExample], list[TrainingExample]] = [], []
    for clip, features in cached_features(views, encoder, conditions, run):
        corpus, validation = about[clip]
        shares, dimensions = derive_targets(clip)
        # A label that a corpus lacks must not be learned as a trait of its language or its microphone.
        possible = np.array([corpus in UNLABELLED or (corpus, label) in present for label in LABELS])
        kind = "assumed" if corpus in UNLABELLED else "burst" if corpus == BURSTS else "labelled"
        speaker = speaker_name(corpus, clip)
        example = TrainingExample(features, speaker, shares[: len(LABELS)], dimensions, possible, kind)
        sides[validation].append(example)
    return sides


def cached_features(
    views: Sequence[Sequence[Clip]], encoder: EncoderFile, conditions: RecordingConditions, run: Run
) -> Iterator[tuple[Clip, UtteranceFeatures]]:
    """Each view's utterances. View 0 is as recorded; in each other one, a speaker keeps one room."""
    folder = cache_folder() / "features" / hashlib.sha256(encoder.path.read_bytes()).hexdigest()[:16]
    jobs = []
    for view, clips in enumerate(views):
        for first in range(0, len(clips), _CLIPS_A_JOB):
            part = clips[first : first + _CLIPS_A_JOB]
            name = digest(FEATURES_VERSION, view, [(c.speaker, c.path.name, c.start, c.end) for c in part])
            jobs.append(_Job(part, view, folder / f"{name}.safetensors"))
    missing = [job for job in jobs if not job.path.is_file()]
    results = run_each(functools.partial(_extract, encoder, conditions), missing, run.jobs)
    for job, found in run.track(results, "Extracting features", len(missing)):
        if isinstance(found, TonegraphError):
            raise found
        save_arrays(job.path, found)
    for job in jobs:
        arrays = load_arrays(job.path) or _extract(encoder, conditions, job)
        yield from zip([job.clips[index] for index in arrays["clips"]], from_features(arrays), strict=True)


def _is_drawn(clip: Clip, corpus: str, validation: bool, view: int) -> bool:
    if clip.label not in LABELS and corpus not in UNLABELLED:
        return False
    if validation:
        return view == 0 or (view == 1 and corpus != BURSTS)
    # Unlabelled speakers are drawn whole, since how a voice varies is what they show.
    name = clip.speaker if corpus in UNLABELLED else clip.path.name
    return (zlib.crc32(name.encode()) / 2**32 + view / VIEWS) % 1 < _SHARES.get(corpus, 1)


def _extract(encoder: EncoderFile, conditions: RecordingConditions, job: _Job) -> Features:
    found = []
    for index, clip in enumerate(job.clips):
        samples = clip.audio()
        if job.view:
            random = np.random.default_rng([zlib.crc32(clip.speaker.encode()), job.view])
            speed = random.uniform(0.92, 1.08)
            samples = conditions.apply(change_speed(samples, speed), random)
        found += [(index, features) for features in extract(samples, _opened(encoder), job.view)]
    return as_features(one for _, one in found) | {"clips": np.array([index for index, _ in found], np.int64)}


@functools.lru_cache(1)
def _opened(encoder: EncoderFile) -> SpeechEncoder:
    return SpeechEncoder(encoder.shape, open_graph(encoder.path.read_bytes()))
