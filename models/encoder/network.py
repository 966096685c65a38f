"""Whisper's first layers as a streaming encoder, over the hops of any number of runs at once."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ...core.mel import MEL_BANDS
from .shape import HEAD_WIDTH, EncoderShape

_FRAMES_PER_HOP = 10


class _Layer(nn.Module):
    def __init__(self, width: int, frames_per_hop: int) -> None:
        super().__init__()
        self.width, self.heads, self.frames_per_hop = width, width // HEAD_WIDTH, frames_per_hop
        self.attention_norm = nn.LayerNorm(width)
        self.query_key_value = nn.Linear(width, 3 * width)
        self.attention_out = nn.Linear(width, width)
        self.feed_norm = nn.LayerNorm(width)
        self.expand = nn.Linear(width, 4 * width)
        self.contract = nn.Linear(4 * width, width)

    def forward(
        self, frames: Tensor, rows: Tensor, mask: Tensor, kept: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        count, hops = self.frames_per_hop, frames.shape[0]
        query, fresh = self.query_key_value(self.attention_norm(frames)).split(
            [self.width, 2 * self.width], -1
        )
        # Each hop gathers its own window, so its arithmetic is the same however hops are batched. Gathering
        # head by head lays the windows out as the products need them.
        table = (fresh if kept is None else torch.cat((kept, fresh))).reshape(-1, HEAD_WIDTH)
        keys, values = F.embedding(rows, table), F.embedding(rows + self.heads, table)
        query = query.reshape(hops, count, self.heads, HEAD_WIDTH).transpose(1, 2)
        weights = torch.softmax(query @ keys.transpose(2, 3) * HEAD_WIDTH**-0.5 + mask, -1)
        attended = (weights @ values).transpose(1, 2).reshape(hops, count, self.width)
        frames = frames + self.attention_out(attended)
        return frames + self.contract(F.gelu(self.expand(self.feed_norm(frames)))), fresh

    def lookup(self, windows: Tensor) -> tuple[Tensor, Tensor]:
        """Where each head's keys lie in the table, and the mask of what is not there."""
        within = torch.arange(self.frames_per_hop, device=windows.device)
        frames = (windows[:, :, None] * self.frames_per_hop + within).flatten(1)[:, None]
        heads = torch.arange(self.heads, device=windows.device)[:, None]
        return frames.clamp(min=0) * (2 * self.heads) + heads, (frames < 0)[:, None].float() * -1e9


class Encoder(nn.Module):
    """Training, the CPU's export and CUDA all run this one pass. `inputs` builds its arguments."""

    centre: Tensor
    scale: Tensor

    def __init__(self, shape: EncoderShape) -> None:
        super().__init__()
        self.shape = shape
        # Whisper's two convolutions, as matrix products that quantise like the rest.
        self.first_convolution = nn.Linear(3 * MEL_BANDS, shape.width)
        self.second_convolution = nn.Linear(3 * shape.width, shape.width)
        self.layers = nn.ModuleList(_Layer(shape.width, shape.frames_per_hop(i)) for i in range(shape.layers))
        if shape.projection:
            # A few of Whisper's channels dwarf the rest, so the projection reads them standardised.
            self.register_buffer("centre", torch.zeros(shape.taps * shape.width))
            self.register_buffer("scale", torch.ones(shape.taps * shape.width))
            self.project = nn.Linear(shape.taps * shape.width, shape.projection + 1)

    def forward(self, mel: Tensor, places: Tensor, windows: Tensor, *kept: Tensor) -> tuple[Tensor, ...]:
        """Each hop's moments, then each layer's keys and values of these hops.

        `mel` is (hops, 23, bands), `places` each hop's index in its run, `windows` the hops that it attends
        to, and `kept` each layer's keys and values of earlier hops.
        """
        taps, fresh = self.taps(mel, places, windows, *kept)
        return self.moments(taps), *fresh

    def taps(
        self, mel: Tensor, places: Tensor, windows: Tensor, *kept: Tensor
    ) -> tuple[Tensor, list[Tensor]]:
        """The last layers' frames at 25 Hz, (hops, 5, taps × width); and the keys and values."""
        frames = self._convolve(mel) + self._positions(places)
        outputs, fresh = [], []
        for index, layer in enumerate(self.layers):
            assert isinstance(layer, _Layer)
            if index == self.shape.full_rate_layers:
                frames = self._halve(frames)
            if index in (0, self.shape.full_rate_layers):
                rows, mask = layer.lookup(windows)
            frames, memory = layer(frames, rows, mask, kept[index] if kept else None)
            fresh.append(memory)
            if index >= self.shape.layers - self.shape.taps:
                slow = self._halve(frames) if index < self.shape.full_rate_layers else frames
                outputs.append(F.layer_norm(slow, (self.shape.width,)))
        return torch.cat(outputs, -1), fresh

    def moments(self, taps: Tensor) -> Tensor:
        """See `EncoderShape.moments_width`. Weights let pauses count for little, wherever the hops fall."""
        if not self.shape.projection:
            return hop_moments(taps)
        frames, weights = (
            self.project((taps - self.centre) * self.scale).float().split([self.shape.projection, 1], -1)
        )
        return hop_moments(frames, weights.sigmoid() + 0.01)

    def _convolve(self, mel: Tensor) -> Tensor:
        frames = F.gelu(self.first_convolution(torch.cat((mel[:, :-2], mel[:, 1:-1], mel[:, 2:]), -1)))
        pairs = frames[:, 1:].reshape(-1, _FRAMES_PER_HOP, 2 * self.shape.width)
        return F.gelu(self.second_convolution(torch.cat((frames[:, :-1:2], pairs), -1)))

    def _positions(self, places: Tensor) -> Tensor:
        half, device = self.shape.width // 2, places.device
        rates = torch.exp(torch.arange(half, device=device) * (-math.log(10_000) / (half - 1)))
        frames = places[:, None] * _FRAMES_PER_HOP + torch.arange(_FRAMES_PER_HOP, device=device)
        angles = frames[:, :, None].float() * rates
        return torch.cat((angles.sin(), angles.cos()), -1)

    def _halve(self, frames: Tensor) -> Tensor:
        return (frames[:, ::2] + frames[:, 1::2]) * 0.5


def hop_moments(frames: Tensor, weights: Tensor | None = None) -> Tensor:
    """The mean and the mean square of each hop's frames, side by side. Weights are (hops, frames, 1)."""
    if weights is None:
        return torch.cat((frames, frames * frames), -1).mean(1)
    weighted = frames * weights
    return torch.cat((weighted, weighted * frames, weights), -1).mean(1)
