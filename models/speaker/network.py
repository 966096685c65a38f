"""The speaker network in torch: causal convolutions, pooled so that a voice is a sum over hops."""

import math

import torch
from torch import Tensor, nn

from ...core.mel import FRAMES_PER_HOP, MEL_BANDS
from .model import EMBEDDING_WIDTH

_STEPS_PER_HOP = FRAMES_PER_HOP // 4


class AttentivePooling(nn.Module):
    """A weighted mean of frames, projected. It is linear after the weights, so hops can be summed."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weigh = nn.Linear(width, 1)
        self.project = nn.Sequential(
            nn.BatchNorm1d(width),
            nn.Linear(width, EMBEDDING_WIDTH, bias=False),
            nn.BatchNorm1d(EMBEDDING_WIDTH, affine=False),
        )

    def forward(self, frames: Tensor, share: Tensor | None = None) -> Tensor:
        """Embed (clips, frames, width). `share` says how much of each clip is not padding."""
        weights = self.weigh(frames).sigmoid()
        if share is not None:
            positions = torch.arange(frames.shape[1], device=frames.device) + 0.5
            weights = weights * (positions < share[:, None] * frames.shape[1])[..., None]
        embeddings: Tensor = self.project((frames * weights).sum(1) / (weights.sum(1) + 1e-4))
        return embeddings

    def by_hop(self, frames: Tensor) -> Tensor:
        """Each hop's embedding times its weight, and then that weight: (streams, hops, width + 1)."""
        frames = frames.reshape(frames.shape[0], -1, _STEPS_PER_HOP, self.weigh.in_features)
        weights = self.weigh(frames).sigmoid() / _STEPS_PER_HOP
        totals = weights.sum(2)
        means = (frames * weights).sum(2) / (totals + 1e-6)
        embeddings = self.project(means.flatten(0, 1)).reshape(frames.shape[0], -1, EMBEDDING_WIDTH)
        return torch.cat((embeddings * totals, totals), 2)


class _SpectralLayer(nn.Module):
    """A causal convolution over (streams, channels, frames, bands)."""

    def __init__(self, inputs: int, outputs: int, bands: int, kernel: tuple[int, int], stride: int) -> None:
        super().__init__()
        self.history_shape: tuple[int, ...] = (inputs, kernel[0] - stride, bands)
        self.convolve = nn.Conv2d(inputs, outputs, kernel, stride, (0, kernel[1] // 2), bias=False)
        self.normalise = nn.BatchNorm2d(outputs)

    def forward(self, frames: Tensor, history: Tensor) -> tuple[Tensor, Tensor]:
        joined = torch.cat((history.reshape(-1, *self.history_shape).to(frames.dtype), frames), 2)
        return self.normalise(self.convolve(joined)).relu(), joined[:, :, -self.history_shape[1] :]


class _Dense(nn.Module):
    """The same layer for each of (streams, frames, width)."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.linear, self.normalise = nn.Linear(inputs, outputs), nn.BatchNorm1d(outputs)

    def forward(self, frames: Tensor) -> Tensor:
        rows: Tensor = self.normalise(self.linear(frames.flatten(0, 1))).relu()
        return rows.reshape(frames.shape[0], -1, self.normalise.num_features)


class _TemporalLayer(nn.Module):
    """A causal convolution over time, as a matrix product, which ONNX Runtime does faster."""

    def __init__(self, width: int, dilation: int) -> None:
        super().__init__()
        self.history_shape: tuple[int, ...] = (2 * dilation, width)
        self._dilation = dilation
        self.dense = _Dense(3 * width, width)

    def forward(self, frames: Tensor, history: Tensor) -> tuple[Tensor, Tensor]:
        joined = torch.cat((history.reshape(-1, *self.history_shape).to(frames.dtype), frames), 1)
        gap = self._dilation
        taps = torch.cat((joined[:, : -2 * gap], joined[:, gap:-gap], frames), 2)
        return self.dense(taps), joined[:, -2 * gap :]


class SpeakerNetwork(nn.Module):
    """Convolutions over time and frequency, then over time alone at 25 frames a second."""

    def __init__(self, width: int = 320, pooled: int = 768) -> None:
        super().__init__()
        spectral = (
            _SpectralLayer(1, 16, MEL_BANDS, (4, 5), 2),
            _SpectralLayer(16, 48, MEL_BANDS // 2, (4, 3), 2),
            _SpectralLayer(48, 48, MEL_BANDS // 4, (3, 3), 1),
        )
        temporal = [_TemporalLayer(width, dilation) for dilation in (1, 2, 3)]
        self.spectral, self.temporal = nn.ModuleList(spectral), nn.ModuleList(temporal)
        self.flatten = _Dense(48 * MEL_BANDS // 4, width)
        self.expand = _Dense(width, pooled)
        self.pooling = AttentivePooling(pooled)
        shapes = [layer.history_shape for layer in spectral] + [layer.history_shape for layer in temporal]
        self.state_sizes = [math.prod(shape) for shape in shapes]

    def forward(self, mel: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """The voice in each hop of (streams, frames, bands), and the next state. A run starts from zeros."""
        frames, state = self.frames(mel, state)
        return self.pooling.by_hop(frames), state

    def frames(self, mel: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """What is pooled, and the next state."""
        histories, x = list(state.split(self.state_sizes, 1)), mel[:, None]
        for index, layer in enumerate(self.spectral):
            y, histories[index] = layer(x, histories[index])
            x = x + y if index == 2 else y
        x = self.flatten(x.transpose(1, 2).flatten(2))
        for index, layer in enumerate(self.temporal, len(self.spectral)):
            y, histories[index] = layer(x, histories[index])
            x = x + y
        return self.expand(x), torch.cat([history.flatten(1) for history in histories], 1)


class ClipEmbedder(SpeakerNetwork):
    """The same weights, applied to whole clips, as training does."""

    def forward(self, mel: Tensor, share: Tensor | None = None) -> Tensor:  # type: ignore[override]
        """Embed log-mel clips, (clips, frames, bands)."""
        silence = mel.new_zeros(len(mel), sum(self.state_sizes))
        embeddings: Tensor = self.pooling(self.frames(mel, silence)[0], share)
        return embeddings
