"""The speaker network in torch: Resemblyzer's LSTM, pooled so that a voice is a sum over hops."""

import torch
from torch import Tensor, nn

from ...core.mel import FRAMES_PER_HOP, MEL_BANDS
from .shape import EMBEDDING_WIDTH, HIDDEN, LAYERS

LINEAR_BANDS = 40
# Resemblyzer takes a step for every frame, at twice the cost.
STRIDE = 2


class SpeakerNetwork(nn.Module):
    """Each step averages `stride` frames, and reads Resemblyzer's 40 linear bands beside our log-mel."""

    def __init__(self, stride: int = STRIDE) -> None:
        super().__init__()
        self.stride = stride
        centres = (torch.arange(MEL_BANDS) + 1) * (LINEAR_BANDS + 1) / (MEL_BANDS + 1)
        triangles = (1 - (centres[:, None] - torch.arange(LINEAR_BANDS) - 1).abs()).relu()
        self.to_linear = nn.Buffer(triangles / triangles.sum(0))
        self.lstm = nn.LSTM(LINEAR_BANDS + MEL_BANDS, HIDDEN, LAYERS, batch_first=True)
        self.linear, self.weigh = nn.Linear(HIDDEN, HIDDEN), nn.Linear(HIDDEN, 1)
        self.project = nn.Linear(HIDDEN, EMBEDDING_WIDTH)

    def forward(self, mel: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """Each hop's weighted embedding and its weight, for (streams, frames, bands); and the next state."""
        bands = torch.cat((((mel - 1) * 9.21034).exp() @ self.to_linear, mel - 0.3), 2)
        steps = bands.reshape(mel.shape[0], -1, self.stride, LINEAR_BANDS + MEL_BANDS).mean(2)
        memory = state.reshape(-1, 2 * LAYERS, HIDDEN).transpose(0, 1).contiguous()
        hidden, memories = self.lstm(steps, (memory[:LAYERS], memory[LAYERS:]))
        # The head runs at 25 steps a second.
        hidden = hidden[:, 4 // self.stride - 1 :: 4 // self.stride]
        weights = self.weigh(hidden).sigmoid()
        voices = self.project(nn.functional.normalize(self.linear(hidden).relu(), dim=2, eps=1e-4))
        rows = torch.cat((voices * weights, weights), 2)
        by_hop = rows.reshape(mel.shape[0], -1, FRAMES_PER_HOP // 4, rows.shape[2]).mean(2)
        return by_hop, torch.cat(memories).transpose(0, 1).flatten(1)
