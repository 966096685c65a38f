"""The network of Liu et al.: two LSTMs for each feature set, a fusion of the sets, and a linear layer."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from ...fusion.graph_layers import GraphFusion
from .features import feature_widths
from .settings import Design

_WIDTH = 32
# A value that hardly varied in training would otherwise be scaled without bound.
_MAX_DEVIATIONS = 8.0
LstmState = tuple[Tensor, Tensor] | None
BranchState = tuple[LstmState, LstmState]


class Branch(nn.Module):
    """Standardises one feature set, and follows it over time with 64 and then 32 units."""

    mean: Tensor
    gain: Tensor

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("gain", torch.ones(width))
        self.dropout = nn.Dropout(dropout)
        self.first = nn.LSTM(width, 64, batch_first=True)
        self.second = nn.LSTM(64, _WIDTH, batch_first=True)

    def forward(self, features: Tensor, state: BranchState) -> tuple[Tensor, BranchState]:
        """(sequences, steps, 32) for (sequences, steps, width)."""
        scaled = ((features.float() - self.mean) * self.gain).clamp(-_MAX_DEVIATIONS, _MAX_DEVIATIONS)
        hidden, first = self.first(self.dropout(scaled), state[0])
        hidden, second = self.second(self.dropout(hidden), state[1])
        return hidden, (first, second)


class LiuNetwork(nn.Module):
    """`over_time` runs one way only; `forward` then fuses each step on its own."""

    def __init__(self, design: Design, targets: int, dropout: float = 0.0) -> None:
        super().__init__()
        count = len(design.vertices)
        # One feature set has nothing to be fused with: it is the paper's LSTM baseline.
        self.fusion = design.fusion if count > 1 else "concatenation"
        self.branches = nn.ModuleList(Branch(width, dropout) for width in feature_widths(design).values())
        if self.fusion == "graph":
            self.graph = GraphFusion(count, _WIDTH, design.neighbours, design.ttf, design.edges)
            self.across_vertices = nn.Linear(count, 1)
        if self.fusion == "dense":
            self.dense = nn.Linear(count * _WIDTH, _WIDTH)
        width = count * _WIDTH if self.fusion == "concatenation" else _WIDTH
        heads = count if self.fusion == "mean_predictions" else 1
        self.heads = nn.ModuleList(nn.Linear(width, targets) for _ in range(heads))

    def over_time(
        self, features: Sequence[Tensor], states: Sequence[BranchState] | None = None
    ) -> tuple[Tensor, list[BranchState]]:
        """Vertex vectors (sequences, steps, vertices, 32), and the states to go on from."""
        states = states or [(None, None)] * len(features)
        results = [branch(*inputs) for branch, *inputs in zip(self.branches, features, states, strict=True)]
        return torch.stack([hidden for hidden, _ in results], 2), [state for _, state in results]

    def forward(self, vertices: Tensor) -> Tensor:
        """(heads, rows, targets) for (rows, vertices, 32). Heads learn apart, and are then averaged."""
        match self.fusion:
            case "mean_predictions":
                return torch.stack([head(vertices[:, index]) for index, head in enumerate(self.heads)])
            case "mean_features":
                fused = vertices.mean(1)
            case "concatenation":
                fused = vertices.flatten(1)
            case "dense":
                fused = self.dense(vertices.flatten(1)).relu()
            case _:
                fused = self.across_vertices(self.graph(vertices).transpose(1, 2))[..., 0]
        return self.heads[0](fused)[None]
