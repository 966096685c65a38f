"""The GNN: a vertex for each feature set, graph fusion, and heads for labels and dimensions."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..bundle.settings import NetworkShape
from .graph_layers import GraphFusion
from .inputs import CONDITIONS, RowBuilder


class EmotionNetwork(nn.Module):
    """Reads a `RowBuilder`'s rows. A row sums up its utterance so far, so the network keeps no state."""

    def __init__(self, shape: NetworkShape, inputs: RowBuilder, labels: int, targets: int) -> None:
        super().__init__()
        self.shape, self.labels = shape, labels
        motif = slice(inputs.summary_width, inputs.width - CONDITIONS)
        self.spans = [[inputs.layout[name], *[motif] * (name == "graphs")] for name in shape.vertices]
        widths = [sum(span.stop - span.start for span in spans) for spans in self.spans]
        self.vertices = nn.ModuleList(nn.Linear(width, shape.width) for width in widths)
        # Wide sets would otherwise move further than narrow ones at each training step.
        self.scales = [min(1.0, (64 / width) ** 0.5) for width in widths]
        self.conditions = nn.Linear(CONDITIONS, shape.width * len(widths), bias=False)
        self.fusion = GraphFusion(len(widths), shape.width, shape.neighbours)
        self.heads = nn.Linear(shape.width * len(widths), labels + targets)
        nn.init.normal_(self.heads.weight, std=0.02)

    def forward(self, rows: Tensor) -> Tensor:
        """Label scores, then dimensions, for (rows, inputs)."""
        projected = [
            vertex(torch.cat([rows[:, span] for span in spans], 1)) * scale
            for vertex, spans, scale in zip(self.vertices, self.spans, self.scales, strict=True)
        ]
        vertices = torch.cat(projected, 1) + self.conditions(rows[:, -CONDITIONS:])
        fused = self.fusion(vertices.reshape(-1, len(projected), self.shape.width))
        outputs = self.heads(F.dropout(fused.flatten(1), 0.2, self.training))
        return torch.cat((outputs[:, : self.labels], outputs[:, self.labels :].tanh()), 1)
