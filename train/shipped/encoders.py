"""The shipped models' encoders: what each is, what teaches it, and where a trained one is kept."""

import hashlib
from pathlib import Path

import torch

from ...models.backends.onnx_weights import read_weights
from ...models.encoder.network import Encoder
from ...models.encoder.shape import EncoderShape
from ..data.cache import cache_folder, digest, load_arrays, save_arrays, save_bytes
from ..fit.whisper_weights import REVISIONS, pretrained_encoder
from ..recipe import Run
from .corpora import allowed_clips, load_conditions, load_recordings
from .distil_encoder import Count, EncoderSettings, Layers, Rate, Weight, distil
from .encoder_batches import BatchMaker
from .teacher import taught_recordings, teach

# Of Whisper's sizes and layers, small's 4 to 6 say most about emotion for their cost.
WHISPER = EncoderShape("small", 768, layers=6, full_rate_layers=6, taps=3, rehears=True)
DEFAULT = EncoderShape("small", 768, layers=6, full_rate_layers=1, taps=3, past_hops=5, projection=256)
FAST = EncoderShape("tiny", 384, layers=3, full_rate_layers=0, taps=3, past_hops=5, projection=256)


class FastSettings(EncoderSettings, frozen=True, forbid_unknown_fields=True):
    """A small encoder has further to go, and a teacher whose verdicts are worth more."""

    epochs: Count = 22
    frozen_layers: Layers = 0
    learning_rate: Rate = 4e-4
    label_weight: Weight = 0.6
    verdict_weight: Weight = 0.6


def trained_encoder(
    shape: EncoderShape, settings: EncoderSettings, teacher: bytes | None, data: Path, run: Run
) -> Path:
    """Trained now, unless the cache has it. `teacher` is the default model's graph, or None for Whisper."""
    allowed, folder = [entry for entry in allowed_clips(data) if not entry[2]], cache_folder() / "encoders"
    clips = [(corpus, clip.path.name, clip.label) for corpus, clip, _ in allowed]
    source = digest(REVISIONS, teacher and hashlib.sha256(teacher).hexdigest(), clips, run.seed)
    path, targets = folder / f"{digest(shape, settings, source)}.onnx", folder / f"{source}.safetensors"
    if not path.is_file():
        recordings = taught_recordings(load_recordings(allowed, run))
        if not (taught := load_arrays(targets)):
            network = pretrained_encoder(WHISPER) if teacher is None else from_graph(DEFAULT, teacher)
            save_arrays(targets, taught := {"rows": teach(network, recordings, run)})
        rows = dict(zip(recordings, taught["rows"], strict=True))
        make = BatchMaker(rows, load_conditions(data), settings.hops, run.seed)
        save_bytes(path, distil(shape, make, settings, run))
    return path


def from_graph(shape: EncoderShape, graph: bytes) -> Encoder:
    """An exported encoder, back in torch."""
    encoder = Encoder(shape)
    encoder.load_state_dict({name: torch.from_numpy(array) for name, array in read_weights(graph).items()})
    return encoder.eval()
