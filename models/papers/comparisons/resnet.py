"""A ResNet on mel spectrograms: the second comparison method of Pentari et al."""

from typing import Annotated

import msgspec
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ....core.arrays import Array
from ....core.timing import RATE
from ...bundle.format import Bundle
from ...interface import Prediction
from ..hop_by_hop import PaperModel
from ..load import stored_settings
from ..spectrogram import mel_picture
from ..torch_support import load_weights, torch_device
from .whole_clip import WholeClipUtterance, classification

FEATURE_VERSION = 1
_BANDS, _FRAME_LENGTH, _FRAME_STEP = 64, 512, 256
FRAMES_PER_S = RATE / _FRAME_STEP


class Design(msgspec.Struct):
    """The first layer has `width` filters, and each of the three blocks doubles them."""

    width: Annotated[int, msgspec.Meta(ge=1, le=128)] = 32


def spectrogram(samples: Array) -> Array:
    """The network's input for a clip at 16 kHz: (bands, frames) in 0..1."""
    return mel_picture(samples, _BANDS, _FRAME_LENGTH, _FRAME_STEP)


class _Block(nn.Module):
    """Halves both axes and doubles the filters. The shortcut is pooled, and padded with empty channels."""

    def __init__(self, inputs: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(
            nn.Conv2d(inputs, 2 * inputs, 3, stride=2, padding=1, bias=False),
            nn.BatchNorm2d(2 * inputs),
            nn.ReLU(inplace=True),
            nn.Conv2d(2 * inputs, 2 * inputs, 3, padding=1, bias=False),
            nn.BatchNorm2d(2 * inputs),
        )

    def forward(self, maps: Tensor) -> Tensor:
        shortcut = F.avg_pool2d(maps, 2, ceil_mode=True)
        return F.relu(self.layers(maps) + torch.cat((shortcut, torch.zeros_like(shortcut)), 1))


class ResNet(nn.Module):
    """Maps (clips, bands, frames) to logits, for any number of frames."""

    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.body = nn.Sequential(
            nn.Conv2d(1, width, 3, padding=1, bias=False),
            nn.BatchNorm2d(width),
            *(_Block(width << depth) for depth in range(3)),
        )
        self.head = nn.Linear(width << 3, classes)
        # Convolutions on a CPU are about twice as fast with channels innermost.
        self.to(memory_format=torch.channels_last)

    def forward(self, pictures: Tensor) -> Tensor:
        """Classify each picture."""
        return self.head(self.body(pictures[:, None]).mean((2, 3)))


class ResNetClassifier(PaperModel):
    """The network of a `resnet` bundle."""

    def __init__(self, bundle: Bundle, device: str) -> None:
        self._device = torch_device(device)
        self.device = self._device.type
        self._network = ResNet(
            stored_settings(bundle, Design, FEATURE_VERSION).width, len(bundle.manifest.labels)
        )
        load_weights(self._network, bundle, self._device)

    def predict(self, picture: Array) -> Prediction:
        """The prediction for one `spectrogram`."""
        with torch.inference_mode():
            logits = self._network(torch.tensor(picture[None], dtype=torch.float32, device=self._device))
        return classification("resnet", logits[0].softmax(0).cpu().numpy())

    def new_utterance(self) -> WholeClipUtterance:
        """Fresh state for an utterance."""
        return WholeClipUtterance(lambda samples: self.predict(spectrogram(samples)))


load = ResNetClassifier
