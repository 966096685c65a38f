"""Deep Spectrum: VGG-16's second dense layer, shown a mel spectrogram drawn in viridis."""

from functools import cache

import numpy as np
import torch
from torch.nn import functional as F

from ....core.arrays import Array
from ...download import download_weights
from ..spectrogram import mel_picture

WIDTH = 4096
REPOSITORY = "timm/vgg16.tv_in1k"
REVISION = "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f"
# The convolutions' numbers in the published weights, grouped by the pooling that follows them.
_STAGES = ((0, 2), (5, 7), (10, 12, 14), (17, 19, 21), (24, 26, 28))
_IMAGENET_MEAN, _IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)


def weights_file() -> str:
    """VGG-16's 550 MB of weights, downloaded once into the Hugging Face cache. Bundles do not hold them."""
    return str(download_weights(REPOSITORY, REVISION))


@torch.inference_mode()
def deep_spectrum(windows: list[Array], image_size: int, device: torch.device) -> Array:
    """(windows, 4096) activations for equally long stretches of audio at 16 kHz."""
    weights = _weights(device)
    shades = np.array([mel_picture(window, 128, 1024, 256)[::-1] for window in windows])
    images = torch.from_numpy(_colours()[np.round(shades * 255).astype(int)]).to(device).permute(0, 3, 1, 2)
    maps = F.interpolate(images, (image_size, image_size), mode="bilinear", antialias=True)
    for stage in _STAGES:
        for index in stage:
            name = f"features.{index}"
            maps = F.conv2d(maps, weights[f"{name}.weight"], weights[f"{name}.bias"], padding=1).relu_()
        maps = F.max_pool2d(maps, 2)
    rows = F.adaptive_avg_pool2d(maps, 7).flatten(1)
    for name in ("pre_logits.fc1", "pre_logits.fc2"):
        rows = F.linear(rows, weights[f"{name}.weight"].flatten(1), weights[f"{name}.bias"]).relu_()
    return rows.cpu().numpy()


@cache
def _weights(device: torch.device) -> dict[str, torch.Tensor]:
    from safetensors.torch import load_file

    return load_file(weights_file(), str(device))


@cache
def _colours() -> Array:
    """Viridis's 256 colours, standardised as VGG-16's training images were."""
    from matplotlib import colormaps

    return ((colormaps["viridis"](np.arange(256))[:, :3] - _IMAGENET_MEAN) / _IMAGENET_STD).astype(np.float32)
