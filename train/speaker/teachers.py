"""Two networks that are too slow to ship, and whose judgements the speaker network learns."""

import hashlib
from pathlib import Path

import torch
from torch import Tensor, nn

from ...core.errors import TonegraphError
from ...core.mel import MEL_BANDS
from ...models.speaker.network import AttentivePooling

# `resemblyzer/pretrained.pt` in the wheel of Resemblyzer 0.1.4.
RESEMBLYZER_SHA256 = "39373b86598fa3da9fcddee6142382efe09777e8d37dc9c0561f41f0070f134e"
_LINEAR_BANDS, _HIDDEN = 40, 256
# Brings our band powers to those of speech at -24 dBFS, a level that Resemblyzer was trained on.
_LINEAR_GAIN = 1.0


class RecurrentTeacher(nn.Module):
    """Resemblyzer's LSTM. Beside its 40 linear bands it reads our log-mel, at first with no weight."""

    def __init__(self, weights: Path) -> None:
        super().__init__()
        if hashlib.sha256(weights.read_bytes()).hexdigest() != RESEMBLYZER_SHA256:
            raise TonegraphError(f"{weights} is not pretrained.pt of Resemblyzer 0.1.4")
        stored = torch.load(weights, map_location="cpu", weights_only=True)["model_state"]
        state = {name.removeprefix("lstm."): value for name, value in stored.items() if "lstm." in name}
        state["weight_ih_l0"] = nn.functional.pad(state["weight_ih_l0"], (0, MEL_BANDS))
        self.lstm = nn.LSTM(_LINEAR_BANDS + MEL_BANDS, _HIDDEN, 3, batch_first=True)
        self.lstm.load_state_dict(state)
        self.pooling = AttentivePooling(_HIDDEN)
        centres = (torch.arange(MEL_BANDS) + 1) * (_LINEAR_BANDS + 1) / (MEL_BANDS + 1)
        triangles = (1 - (centres[:, None] - torch.arange(_LINEAR_BANDS) - 1).abs()).relu()
        self.to_linear = nn.Buffer(_LINEAR_GAIN * triangles / triangles.sum(0))

    def forward(self, mel: Tensor, share: Tensor | None = None) -> Tensor:
        """Embed log-mel clips, (clips, frames, bands)."""
        with torch.autocast(mel.device.type, enabled=False):
            embeddings: Tensor = self.pooling(self.frames(mel), share)
        return embeddings

    def frames(self, mel: Tensor) -> Tensor:
        """The last layer's outputs."""
        linear = 10 ** (4 * (mel - 1)) @ self.to_linear
        hidden: Tensor = self.lstm(torch.cat((linear, mel - 0.3), 2))[0]
        return hidden


class _ResidualBlock(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int | tuple[int, int]) -> None:
        super().__init__()
        self.body = nn.Sequential(
            nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False),
            nn.BatchNorm2d(outputs),
            nn.ReLU(),
            nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False),
            nn.BatchNorm2d(outputs),
        )
        self.skip = nn.Identity() if stride == 1 else nn.Conv2d(inputs, outputs, 1, stride, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu(self.body(x) + self.skip(x))


class ResidualTeacher(nn.Module):
    """A small ResNet, which sees the future and has ten times the speaker network's arithmetic."""

    def __init__(self) -> None:
        super().__init__()
        self.blocks = nn.Sequential(
            nn.Conv2d(1, 32, 5, 2, 2, bias=False),
            nn.BatchNorm2d(32),
            nn.ReLU(),
            _ResidualBlock(32, 32, 1),
            _ResidualBlock(32, 64, 2),
            _ResidualBlock(64, 64, 1),
            _ResidualBlock(64, 128, 2),
            _ResidualBlock(128, 128, 1),
            _ResidualBlock(128, 128, 1),
        )
        self.blocks.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.pooling = AttentivePooling(128 * MEL_BANDS // 8)

    def forward(self, mel: Tensor, share: Tensor | None = None) -> Tensor:
        """Embed log-mel clips, (clips, frames, bands)."""
        embeddings: Tensor = self.pooling(self.blocks(mel[:, None]).transpose(1, 2).flatten(2), share)
        return embeddings
