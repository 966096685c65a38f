"""A trained encoder to the whole shipped bundle."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ...core.acoustics import AcousticStream
from ...models.backends.devices import open_graph
from ...models.bundle.format import Bundle, Manifest
from ...models.bundle.settings import ModelSettings, NetworkShape
from ...models.encoder.network import Encoder
from ...models.encoder.shape import EncoderShape
from ...models.encoder.streaming import Version1Encoder
from ...stream.pipeline.segmentation import find_speech
from ..data.augment import RecordingConditions
from ..data.cache import load_arrays, save_arrays
from ..fit.export_onnx import encoder_files
from ..fusion.examples import TrainingExample, as_features, from_features
from ..fusion.fit import FitConfig, Fitted
from ..recipe import Run
from .augmented_views import VIEWS, lesson, render
from .corpora import LABELS, TARGETS, Recording

DESIGN = FitConfig(
    ModelSettings(encoder=EncoderShape(), network=NetworkShape(), knows_voices=True),
    epochs=5,
    trees=100,
    max_leaves=600,
    ridge=0.5,
    offset_weight=0.3,
    calm=LABELS.index("neutral"),
    # At full weight, ordinary speech teaches "an unfamiliar recording is neutral".
    assumed_weight=0.3,
)
_CALIBRATION_RECORDINGS = 200


def quantised_files(
    encoder: Encoder, recordings: Sequence[Recording], channels: RecordingConditions
) -> dict[str, bytes]:
    """The encoder's files, with 8-bit ranges measured on clean and degraded speech."""
    random = np.random.default_rng(0)
    chosen = recordings[:: max(len(recordings) // _CALIBRATION_RECORDINGS, 1)]
    clips = (channels.apply(r.samples, random) if i % 2 else r.samples for i, r in enumerate(chosen))
    runs = (run for clip in clips for run in find_speech(clip))
    return encoder_files(encoder, [AcousticStream().push(run.hops, run.piece.lead).mel for run in runs])


def gather_lessons(
    recordings: list[Recording],
    channels: RecordingConditions,
    files: dict[str, bytes],
    folder: Path,
    run: Run,
) -> tuple[list[TrainingExample], list[TrainingExample]]:
    """Training and validation lessons, heard through the 8-bit encoder. Each view is kept in `folder`."""
    encoder = Version1Encoder(EncoderShape(), open_graph(files["encoder.onnx"]))
    sides: tuple[list[TrainingExample], list[TrainingExample]] = [], []
    for view in run.track(range(VIEWS), "Hearing the recordings", VIEWS):
        path = folder / f"view-{view}.safetensors"
        if (arrays := load_arrays(path)) is None:
            owners, utterances = zip(*render(recordings, view, channels, encoder), strict=True)
            arrays = as_features(utterances) | {"owners": np.array(owners)}
            save_arrays(path, arrays)
        for owner, heard in zip(arrays["owners"], from_features(arrays), strict=True):
            sides[recordings[owner].validation].append(lesson(recordings[owner], heard))
    return sides


def assemble(
    fitted: Fitted,
    training: list[TrainingExample],
    validation: list[TrainingExample],
    files: dict[str, bytes],
) -> Bundle:
    """Blend the models on the validation speakers, and bundle them with the encoder's `files`."""
    model, own_files = fitted.export(fitted.validate(validation))
    manifest = Manifest(
        name="default",
        recipe="default",
        labels=list(LABELS),
        targets=list(TARGETS),
        settings={"model": model},
        training_speakers=sorted({lesson.speaker for lesson in training}),
    )
    return Bundle.build(manifest, files | own_files)
