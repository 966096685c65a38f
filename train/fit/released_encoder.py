"""Whisper's first layers as a streaming encoder: a frame attends to its own hop and 2 s of past."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ...core.mel import FRAMES_PER_HOP, MEL_BANDS
from ...core.segmenter import MAX_HOPS
from ...models.encoder.shape import HEAD_WIDTH, PAST_MEL_FRAMES, VOICE_WIDTH, EncoderShape

_FRAMES_PER_HOP = PAST_HOPS = 10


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
        past = PAST_HOPS * self.frames_per_hop
        query, key, value = self._project(frames)
        keys = torch.cat((keys, key.reshape(-1, self.width)))
        values = torch.cat((values, value.reshape(-1, self.width)))
        return self._attend(frames, query, keys, values, hops, hops - hops[:1]), keys[-past:], values[-past:]

    def step_many(
        self, frames: Tensor, hops: list[Tensor], pasts: list[list[Tensor]]
    ) -> tuple[Tensor, list[Tensor], list[Tensor]]:
        # The runs lie end to end, each behind its own past.
        query, *fresh = self._project(frames)
        lengths, past = [len(run) for run in hops], PAST_HOPS * self.frames_per_hop
        keys, values = (
            [
                torch.cat((old[kind], new.flatten(0, 1)))
                for old, new in zip(pasts, fresh[kind].split(lengths), strict=True)
            ]
            for kind in range(2)
        )
        runs = torch.tensor(
            [run for run, length in enumerate(lengths) for _ in range(length)], device=frames.device
        )
        places = torch.arange(len(frames), device=frames.device) + PAST_HOPS * runs
        frames = self._attend(frames, query, torch.cat(keys), torch.cat(values), torch.cat(hops), places)
        return frames, [run[-past:] for run in keys], [run[-past:] for run in values]

    def _attend(
        self, frames: Tensor, query: Tensor, keys: Tensor, values: Tensor, hops: Tensor, places: Tensor
    ) -> Tensor:
        # `places` says, in hops, where each hop's window begins among the keys.
        count, past = self.frames_per_hop, PAST_HOPS * self.frames_per_hop
        offsets = torch.arange(past + count, device=frames.device)
        windows = places[:, None] * count + offsets
        before_start = (hops[:, None] * count + offsets < past)[:, None, None] * -1e9
        scores = self._heads(query) @ self._heads(F.embedding(windows, keys)).transpose(2, 3)
        weights = torch.softmax(scores * HEAD_WIDTH**-0.5 + before_start, -1)
        return self._feed(frames, weights @ self._heads(F.embedding(windows, values)))

    def step_at_once(self, frames: Tensor, hops: Tensor, keys: Tensor, values: Tensor) -> tuple[Tensor, ...]:
        # Every frame sees every other that came with it. Given one hop, this equals `step`.
        past, frames = PAST_HOPS * self.frames_per_hop, frames.reshape(1, -1, self.width)
        query, key, value = self._project(frames)
        keys, values = torch.cat((keys, key[0])), torch.cat((values, value[0]))
        places = torch.arange(keys.shape[0], device=frames.device) + hops[:1] * self.frames_per_hop
        scores = self._heads(query) @ self._heads(keys[None]).transpose(2, 3)
        weights = torch.softmax(scores * HEAD_WIDTH**-0.5 + (places < past) * -1e9, -1)
        frames = self._feed(frames, weights @ self._heads(values[None]))
        return frames.reshape(-1, self.frames_per_hop, self.width), keys[-past:], values[-past:]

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
        self.voice_out = nn.Linear(3 * VOICE_WIDTH + shape.output_width, VOICE_WIDTH)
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
        """Hop moments, voice vectors and the next state, for consecutive hops' mel (hops × 20, bands)."""
        mel = torch.cat((state[0], mel))
        frames = self._convolve(mel[None]).reshape(-1, _FRAMES_PER_HOP, self.shape.width)
        frames = frames + self._positions(hops)
        outputs, pasts = [], []
        for index, layer in enumerate(self.layers):
            assert isinstance(layer, _Layer)
            frames = self._halve(frames) if index == self.shape.full_rate_layers else frames
            step = layer.step_at_once if self.shape.rehears else layer.step
            frames, *past = step(frames, hops, *state[1 + 2 * index : 3 + 2 * index])
            outputs.append(frames)
            pasts += past
        tapped = self._tap(outputs)
        return hop_moments(tapped), self.voice(tapped), mel[-PAST_MEL_FRAMES:], *pasts

    def step_many(self, calls: list[list[Tensor]]) -> list[tuple[Tensor, ...]]:
        """`step` for several runs at once."""
        if self.shape.rehears:
            return [self.step(*call) for call in calls]
        mels, hops = [torch.cat((call[2], call[0])) for call in calls], [call[1] for call in calls]
        # Each hop, with the mel frames before it, is a row of its own.
        size = PAST_MEL_FRAMES + FRAMES_PER_HOP
        frames = self._convolve(
            torch.cat([mel.unfold(0, size, FRAMES_PER_HOP) for mel in mels]).transpose(1, 2)
        )
        frames = frames + self._positions(torch.cat(hops))
        outputs, states = [], [[mel[-PAST_MEL_FRAMES:] for mel in mels]]
        for index, layer in enumerate(self.layers):
            assert isinstance(layer, _Layer)
            frames = self._halve(frames) if index == self.shape.full_rate_layers else frames
            frames, *pasts = layer.step_many(frames, hops, [call[3 + 2 * index :][:2] for call in calls])
            outputs.append(frames)
            states += pasts
        tapped, lengths = self._tap(outputs), [len(run) for run in hops]
        return list(
            zip(hop_moments(tapped).split(lengths), self.voice(tapped).split(lengths), *states, strict=True)
        )

    def voice(self, frames: Tensor) -> Tensor:
        """A vector per hop. The direction of their sum over any stretch identifies its speaker."""
        return self.voice_out(self.voice_features(frames))

    def voice_features(self, frames: Tensor) -> Tensor:
        """For each hop, the mean of the voice head's hidden layer, then that of the frames themselves."""
        return torch.cat((F.relu(self.voice_hidden(frames)).mean(-2), frames.mean(-2)), -1)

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
