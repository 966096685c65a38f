"""The speaker network in torch: causal convolutions, pooled so that a voice is a sum over hops."""

import torch
from torch import Tensor, nn

from ...core.mel import MEL_BANDS

EMBEDDING_WIDTH = 192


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


class CausalConvolution(nn.Module):
    """A convolution over (streams, channels, frames, bands) that looks `history` frames back."""

    def __init__(
        self, inputs: int, outputs: int, kernel: tuple[int, int], stride: int = 1, dilation: int = 1
    ) -> None:
        super().__init__()
        self.history = (kernel[0] - 1) * dilation + 1 - stride
        self.convolve = nn.Conv2d(
            inputs, outputs, kernel, stride, (0, kernel[1] // 2), (dilation, 1), bias=False
        )
        self.normalise = nn.BatchNorm2d(outputs)

    def forward(self, frames: Tensor) -> Tensor:
        """Start from silence."""
        padded = nn.functional.pad(frames, (0, 0, self.history, 0))
        outputs: Tensor = self.normalise(self.convolve(padded)).relu()
        return outputs


class SpeakerNetwork(nn.Module):
    """Convolutions over time and frequency, then over time alone at 25 frames a second."""

    def __init__(self, width: int = 256, pooled: int = 768) -> None:
        super().__init__()
        self.front = nn.Sequential(CausalConvolution(1, 16, (4, 5), 2), CausalConvolution(16, 32, (4, 3), 2))
        self.spectral = CausalConvolution(32, 32, (3, 3))
        self.flatten = CausalConvolution(32 * MEL_BANDS // 4, width, (1, 1))
        self.temporal = nn.ModuleList(CausalConvolution(width, width, (3, 1), dilation=d) for d in (1, 2, 3))
        self.expand = CausalConvolution(width, pooled, (1, 1))
        self.pooling = AttentivePooling(pooled)

    def forward(self, mel: Tensor, share: Tensor | None = None) -> Tensor:
        """Embed log-mel clips, (clips, frames, bands)."""
        x = self.front(mel[:, None])
        x = x + self.spectral(x)
        x = self.flatten(x.transpose(2, 3).flatten(1, 2)[..., None])
        for layer in self.temporal:
            x = x + layer(x)
        embeddings: Tensor = self.pooling(self.expand(x)[..., 0].transpose(1, 2), share)
        return embeddings
