"""Silero VAD 6.3 (Silero Team, MIT licence) for 16 kHz, from its spectra on, over any number of streams.

A chunk is only four frames long, so each convolution is the matrix product that it comes to without padding.
"""

import torch
from torch import Tensor, nn

from ...core.conditioning import GATE_BINS, GATE_FRAMES
from .shape import WIDTH


class VoiceActivityNetwork(nn.Module):
    """`train.fit.convert_gate` gives it Silero's weights."""

    def __init__(self) -> None:
        super().__init__()
        # The first convolution: two frames from the first three, and two from the last three.
        self.early, self.late = (nn.Linear(3 * GATE_BINS, 2 * WIDTH) for _ in range(2))
        self.second = nn.Linear(GATE_FRAMES * WIDTH, WIDTH)
        self.third = nn.Linear(WIDTH, WIDTH // 2)
        self.fourth = nn.Linear(WIDTH // 2, WIDTH)
        self.memory = nn.LSTM(WIDTH, WIDTH)
        self.decide = nn.Linear(WIDTH, 1)

    def forward(self, spectra: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """Probabilities (streams, chunks) for magnitudes (streams, chunks, frames × bins); the next state.

        The state is (streams, 2, WIDTH): the LSTM's output and its cell.
        """
        rows = spectra.transpose(0, 1).reshape(-1, GATE_FRAMES * GATE_BINS)
        rows = torch.cat((self.early(rows[:, :-GATE_BINS]).relu(), self.late(rows[:, GATE_BINS:]).relu()), 1)
        rows = self.fourth(self.third(self.second(rows).relu()).relu()).relu()
        hidden, cell = (part.contiguous() for part in state.transpose(0, 1).split(1))
        outputs, after = self.memory(rows.reshape(-1, spectra.shape[0], WIDTH), (hidden, cell))
        return self.decide(outputs.relu()).sigmoid().squeeze(2).transpose(0, 1), torch.cat(after).transpose(
            0, 1
        )
