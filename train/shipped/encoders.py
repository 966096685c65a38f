"""The shipped models' encoders: what each is, what teaches it, and where a trained one is kept."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import msgspec
import torch

from ...models.backends.onnx_weights import read_weights
from ...models.encoder.network import Encoder
from ...models.encoder.shape import EncoderShape
from ..data.augment import RecordingConditions
from ..data.cache import cache_folder, digest, save_bytes
from ..fit.whisper_weights import pretrained_encoder
from ..recipe import Run
from .corpora import Recording
from .distil_encoder import Schedule, Student, distil
from .encoder_batches import BatchMaker

# Of Whisper's sizes and layers, small's 4 to 6 say most about emotion for their cost.
WHISPER = EncoderShape("small", 768, layers=6, full_rate_layers=6, taps=3, rehears=True)
DEFAULT = EncoderShape("small", 768, layers=6, full_rate_layers=1, taps=3, past_hops=5, projection=256)
FAST = EncoderShape("tiny", 384, layers=3, full_rate_layers=0, taps=3, past_hops=5, projection=256)

_Count = Annotated[int, msgspec.Meta(ge=1, le=10_000)]


class EncoderSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """An epoch is `steps` batches, each of `groups` actors and some other voices."""

    epochs: _Count = 8
    steps: _Count = 250
    groups: _Count = 14
    learning_rate: Annotated[float, msgspec.Meta(gt=0, le=1)] = 1e-4
    label_weight: Annotated[float, msgspec.Meta(ge=0)] = 0.4
    verdict_weight: Annotated[float, msgspec.Meta(ge=0)] = 0.15


class FastSettings(EncoderSettings, frozen=True, forbid_unknown_fields=True):
    """A small encoder has further to go, and a teacher whose verdicts are worth more."""

    epochs: _Count = 12
    learning_rate: Annotated[float, msgspec.Meta(gt=0, le=1)] = 6e-4
    verdict_weight: Annotated[float, msgspec.Meta(ge=0)] = 1.0


def trained_encoders(
    students: Sequence[tuple[EncoderShape, EncoderSettings]],
    teacher: bytes | None,
    recordings: Sequence[Recording],
    conditions: RecordingConditions,
    run: Run,
) -> list[Path]:
    """Each student's file, trained now on the first one's schedule unless the cache has them all.

    `teacher` is the default model's graph, or None for Whisper itself.
    """
    training = [recording for recording in recordings if not recording.validation]
    paths = [cached_path(*student, teacher, training, run.seed) for student in students]
    if not all(path.is_file() for path in paths):
        first = students[0][1]
        graphs = distil(
            [Student(shape, s.learning_rate, s.label_weight, s.verdict_weight) for shape, s in students],
            pretrained_encoder(WHISPER) if teacher is None else from_graph(DEFAULT, teacher),
            BatchMaker(training, conditions, first.groups, teacher is None, run.seed),
            Schedule(first.epochs, first.steps),
            run,
        )
        for path, graph in zip(paths, graphs, strict=True):
            save_bytes(path, graph)
    return paths


def cached_path(
    shape: EncoderShape,
    settings: EncoderSettings,
    teacher: bytes | None,
    training: Sequence[Recording],
    seed: int,
) -> Path:
    """The cache's name for an encoder. It is the same on any machine, so one with a GPU can do this step."""
    speakers = sorted({recording.speaker for recording in training})
    name = digest(shape, settings, teacher and hashlib.sha256(teacher).hexdigest(), speakers, seed)
    return cache_folder() / "encoders" / f"{name}.onnx"


def from_graph(shape: EncoderShape, graph: bytes) -> Encoder:
    """An exported encoder, back in torch."""
    encoder = Encoder(shape)
    encoder.load_state_dict({name: torch.from_numpy(array) for name, array in read_weights(graph).items()})
    return encoder.eval()
