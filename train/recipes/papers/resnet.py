"""The `resnet` recipe: a small residual network trained from scratch on mel spectrograms."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Annotated, Any

import numpy as np
import torch
from msgspec import Meta
from torch.nn import functional as F

from ....core.arrays import Array
from ....models.bundle.format import Bundle
from ....models.interface import Prediction
from ....models.papers.comparisons import resnet as resnet_model
from ....models.papers.torch_support import pack_weights, torch_device
from ...data.clip import Clip
from ...fit.loop import shuffled_batches, train_epochs
from ...recipe import Example, Features, Recipe, Run


class Settings(resnet_model.Design):
    """The paper gives none of these."""

    epochs: Annotated[int, Meta(ge=1, le=10_000)] = 40
    batch_size: Annotated[int, Meta(ge=2, le=4096)] = 16
    learning_rate: Annotated[float, Meta(gt=0, le=1)] = 0.003
    crop_s: Annotated[float, Meta(ge=0.25, le=30)] = 2.0


class Resnet(Recipe[Settings]):
    """The comparison with deep learning in Pentari et al. It learns from crops, and predicts whole clips."""

    name = "resnet"
    Settings = Settings

    def feature_settings(self) -> Mapping[str, Any]:
        return {"version": resnet_model.FEATURE_VERSION}

    def extract(self, clip: Clip, device: str) -> Features:
        return {"spectrogram": resnet_model.spectrogram(clip.audio()).astype(np.float16)}

    def fit(self, examples: Sequence[Example], run: Run) -> Bundle:
        settings, device = self.settings, torch_device(run.device)
        manifest = self.manifest(examples, feature_version=resnet_model.FEATURE_VERSION)
        classes = torch.tensor([manifest.labels.index(str(e.clip.label)) for e in examples], device=device)
        class_weights = 1 / classes.bincount()
        frames = round(settings.crop_s * resnet_model.FRAMES_PER_S)
        torch.manual_seed(run.seed)
        network = resnet_model.ResNet(settings.width, len(manifest.labels)).to(device)
        optimiser = torch.optim.AdamW(network.parameters())

        def losses(epoch: int, random: np.random.Generator) -> Iterator[torch.Tensor]:
            decay = (1 + np.cos(np.pi * epoch / settings.epochs)) / 2
            optimiser.param_groups[0]["lr"] = float(settings.learning_rate * decay)
            for batch in shuffled_batches(len(examples), settings.batch_size, random):
                crops = [_crop(examples[index].features["spectrogram"], frames, random) for index in batch]
                logits = network(torch.from_numpy(np.array(crops, np.float32)).to(device))
                yield F.cross_entropy(logits, classes[batch], class_weights)

        train_epochs(network, optimiser, settings.epochs, losses, run)
        return Bundle.build(manifest, pack_weights(network))

    def predict(self, bundle: Bundle, examples: Sequence[Example], run: Run) -> list[Prediction]:
        classifier = resnet_model.ResNetClassifier(bundle, run.device)
        return [classifier.predict(example.features["spectrogram"]) for example in examples]


def _crop(picture: Array, frames: int, random: np.random.Generator) -> Array:
    """A short clip is repeated, since padding would tell the network its length."""
    start = random.integers(max(picture.shape[1] - frames, 0) + 1)
    return picture.take(np.arange(start, start + frames), axis=1, mode="wrap")


RECIPE = Resnet
