"""Whisper's first layers as a streaming encoder: a frame attends to its own hop and 2 s of past."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ...core.mel import MEL_BANDS
from ...core.segmenter import MAX_HOPS
from ..encoder_shape import HEAD_WIDTH, PAST_HOPS, PAST_MEL_FRAMES, VOICE_WIDTH, EncoderShape

_FRAMES_PER_HOP = 10


class _Layer(nn.Module):
    def __init__(self, width: int, frames_per_hop: int) -> None:
        super().__init__()
        self.width, self.frames_per_hop = width, frames_per_hop
        self.attention_norm = nn.LayerNorm(width)
        self.query_key_value = nn.Linear(width, 3 * width)
        self.attention_out = nn.Linear(width, width)
        self.feed_norm = nn.LayerNorm(width)
        self.expand = nn.Linear(width, 4 * width)
        self.contract = nn.Linear(4 * width, width)

    def forward(self, frames: Tensor, visible_hops: Tensor) -> Tensor:
        query, key, value = map(self._heads, self._project(frames))
        visible = visible_hops.repeat_interleave(self.frames_per_hop, 1)
        visible = visible.repeat_interleave(self.frames_per_hop, 2)
        return self._feed(frames, F.scaled_dot_product_attention(query, key, value, visible[:, None]))

    def step(self, frames: Tensor, hops: Tensor, keys: Tensor, values: Tensor) -> tuple[Tensor, ...]:
        # Each hop gathers its own window, so its arithmetic is the same however hops are batched.
        count, past = self.frames_per_hop, PAST_HOPS * self.frames_per_hop
        query, key, value = self._project(frames)
        keys = torch.cat((keys, key.reshape(-1, self.width)))
        values = torch.cat((values, value.reshape(-1, self.width)))
        offsets = torch.arange(past + count, device=frames.device)
        windows = (hops - hops[:1])[:, None] * count + offsets
        before_start = (hops[:, None] * count + offsets < past)[:, None, None] * -1e9
        scores = self._heads(query) @ self._heads(F.embedding(windows, keys)).transpose(2, 3)
        weights = torch.softmax(scores * HEAD_WIDTH**-0.5 + before_start, -1)
        attended = weights @ self._heads(F.embedding(windows, values))
        return self._feed(frames, attended), keys[-past:], values[-past:]

    def _project(self, frames: Tensor) -> list[Tensor]:
        return self.query_key_value(self.attention_norm(frames)).split(self.width, -1)

    def _heads(self, frames: Tensor) -> Tensor:
        return frames.reshape(frames.shape[0], -1, self.width // HEAD_WIDTH, HEAD_WIDTH).transpose(1, 2)

    def _feed(self, frames: Tensor, attended: Tensor) -> Tensor:
        frames = frames + self.attention_out(attended.transpose(1, 2).reshape(frames.shape))
        return frames + self.contract(F.gelu(self.expand(self.feed_norm(frames))))


class Encoder(nn.Module):
    """`forward` takes whole runs in a batch; `step` continues one run. They agree to float rounding."""

    positions: Tensor

    def __init__(self, shape: EncoderShape) -> None:
        super().__init__()
        self.shape = shape
        # Whisper's two convolutions, as matrix products that quantise like the rest.
        self.first_convolution = nn.Linear(3 * MEL_BANDS, shape.width)
        self.second_convolution = nn.Linear(3 * shape.width, shape.width)
        self.layers = nn.ModuleList(_Layer(shape.width, shape.frames_per_hop(i)) for i in range(shape.layers))
        self.voice_hidden = nn.Linear(shape.output_width, 3 * VOICE_WIDTH)
        self.voice_out = nn.Linear(3 * VOICE_WIDTH, VOICE_WIDTH)
        self.register_buffer("positions", _sinusoids(shape.width), persistent=False)

    def forward(self, mel: Tensor, hops: Tensor, *, causal: bool = True) -> Tensor:
        """Output frames (batch, hops, 5, width) for mel (batch, hops × 20, bands).

        `hops` (batch, hops) gives each hop's place in its run, and -1 for padding.
        """
        age = hops[:, :, None] - hops[:, None]
        visible = (age >= 0) & (age <= PAST_HOPS) if causal else torch.ones_like(age, dtype=torch.bool)
        visible = (visible & (hops[:, None] >= 0)) | (age == 0)
        frames = self._convolve(F.pad(mel, (0, 0, PAST_MEL_FRAMES, 0)))
        frames = frames + self._positions(hops.clamp(min=0)).flatten(1, 2)
        outputs = []
        for index, layer in enumerate(self.layers):
            frames = layer(self._halve(frames) if index == self.shape.full_rate_layers else frames, visible)
            outputs.append(frames)
        return self._tap(outputs).unflatten(1, (-1, 5))

    def step(self, mel: Tensor, hops: Tensor, *state: Tensor) -> tuple[Tensor, ...]:
        """Hop moments, voice vectors and the next state, for the mel (hops × 20, bands) of consecutive hops."""
        mel = torch.cat((state[0], mel))
        frames = self._convolve(mel[None]).reshape(-1, _FRAMES_PER_HOP, self.shape.width)
        frames = frames + self._positions(hops)
        outputs, pasts = [], []
        for index, layer in enumerate(self.layers):
            assert isinstance(layer, _Layer)
            frames = self._halve(frames) if index == self.shape.full_rate_layers else frames
            frames, *past = layer.step(frames, hops, *state[1 + 2 * index : 3 + 2 * index])
            outputs.append(frames)
            pasts += past
        tapped = self._tap(outputs)
        return hop_moments(tapped), self.voice(tapped), mel[-PAST_MEL_FRAMES:], *pasts

    def voice(self, frames: Tensor) -> Tensor:
        """A vector per hop. The direction of their sum over any stretch identifies its speaker."""
        return self.voice_out(F.relu(self.voice_hidden(frames)).mean(-2))

    def _convolve(self, mel: Tensor) -> Tensor:
        frames = F.gelu(self.first_convolution(torch.cat((mel[:, :-2], mel[:, 1:-1], mel[:, 2:]), -1)))
        pairs = frames[:, 1:].reshape(mel.shape[0], -1, 2 * self.shape.width)
        return F.gelu(self.second_convolution(torch.cat((frames[:, :-1:2], pairs), -1)))

    def _positions(self, hops: Tensor) -> Tensor:
        return self.positions[hops]

    def _halve(self, frames: Tensor) -> Tensor:
        return frames.reshape(frames.shape[0], -1, 2, self.shape.width).mean(2)

    def _tap(self, outputs: list[Tensor]) -> Tensor:
        slow = [self._halve(x) if i < self.shape.full_rate_layers else x for i, x in enumerate(outputs)]
        return torch.cat([F.layer_norm(x, (self.shape.width,)) for x in slow[-self.shape.taps :]], -1)


def hop_moments(frames: Tensor) -> Tensor:
    """The mean and the mean square of each hop's output frames, side by side."""
    return torch.cat((frames.mean(-2), (frames * frames).mean(-2)), -1)


def _sinusoids(width: int) -> Tensor:
    rates = torch.exp(-math.log(10_000) * torch.arange(width // 2) / (width // 2 - 1))
    angles = torch.arange(MAX_HOPS * _FRAMES_PER_HOP)[:, None] * rates
    return torch.cat((angles.sin(), angles.cos()), 1).reshape(MAX_HOPS, _FRAMES_PER_HOP, width)
