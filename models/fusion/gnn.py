"""The default GNN: a recurrent layer per feature set, graph fusion, and heads for labels and dimensions."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence, pad_sequence

from ...core.arrays import Array
from ..bundle.settings import NetworkShape
from .graph_layers import GraphFusion
from .inputs import CONDITIONS, MOTIF_WIDTH

# The direct path counts in full from this fraction of the window on: 1.4 s.
_FADE_IN = 20 / 7


class _Vertex(nn.Module):
    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.project = nn.Linear(inputs, width)
        self.recur = nn.GRU(width, width, batch_first=True)
        # Wide sets would otherwise move further than narrow ones at each training step.
        self.scale = min(1.0, (64 / inputs) ** 0.5)

    def forward(
        self, features: Tensor, conditions: Tensor, state: Tensor | None, lengths: list[int] | None
    ) -> tuple[Tensor, Tensor]:
        projected = self.project(features) * self.scale + conditions
        if lengths is None:
            remembered, state = self.recur(projected, state)
        else:
            packed, state = self.recur(
                pack_padded_sequence(projected, lengths, True, enforce_sorted=False), state
            )
            remembered = pad_packed_sequence(packed, batch_first=True)[0]
        return projected + remembered, state


class EmotionNetwork(nn.Module):
    """Reads the standardised rows of `models.inputs`. No output depends on a later hop."""

    def __init__(self, shape: NetworkShape, layout: dict[str, slice], labels: int, targets: int) -> None:
        super().__init__()
        self.shape, self.labels, self.targets = shape, labels, targets
        self.spans = [layout[name] for name in shape.vertices]
        widths = [span.stop - span.start for span in self.spans]
        widths = [
            w + MOTIF_WIDTH * (name == "graphs") for name, w in zip(shape.vertices, widths, strict=True)
        ]
        self.vertices = nn.ModuleList(_Vertex(inputs, shape.width) for inputs in widths)
        self.conditions = nn.Linear(CONDITIONS, shape.width * len(widths), bias=False)
        self.fusion = GraphFusion(len(widths), shape.width, shape.neighbours)
        self.heads = nn.Linear(shape.width * len(widths), labels + targets)
        nn.init.normal_(self.heads.weight, std=0.02)
        # Beside the graph runs a linear path, for strangers and for known voices, fitted in closed form.
        self.summary_width = max(span.stop for span in layout.values())
        self.direct = nn.Linear(self.summary_width, 2 * max(labels, 1))

    def remember(
        self, rows: Tensor, state: Tensor | None = None, lengths: list[int] | None = None
    ) -> tuple[Tensor, Tensor]:
        """Vertices (batch, hops, vertices, width) of rows (batch, hops, inputs), and the recurrent state."""
        conditions = self.conditions(rows[..., -CONDITIONS:]).split(self.shape.width, -1)
        outputs, states = [], []
        for index, (name, vertex) in enumerate(zip(self.shape.vertices, self.vertices, strict=True)):
            features = rows[..., self.spans[index]]
            if name == "graphs":
                features = torch.cat((features, rows[..., -CONDITIONS - MOTIF_WIDTH : -CONDITIONS]), -1)
            output, last = vertex(
                features, conditions[index], None if state is None else state[index : index + 1], lengths
            )
            outputs.append(output)
            states.append(last)
        return torch.stack(outputs, 2), torch.cat(states)

    def decide(self, vertices: Tensor) -> tuple[Tensor, Tensor]:
        """Label scores and dimensions for (rows, vertices, width)."""
        fused = F.dropout(self.fusion(vertices).flatten(1), 0.2, self.training)
        outputs = self.heads(fused)
        return outputs[:, : self.labels], outputs[:, self.labels :].tanh()

    def discriminate(self, rows: Tensor) -> Tensor:
        """The direct path's label scores for (rows, inputs). They fade in over an utterance's first hops."""
        stranger, known = self.direct(rows[:, : self.summary_width]).chunk(2, 1)
        fullness, trust = rows[:, -3:-2], rows[:, -2:-1]
        return (stranger + trust * (known - stranger)) * (fullness * _FADE_IN).clamp(max=1)

    @torch.no_grad()
    def set_discriminants(self, stranger: tuple[Array, Array], known: tuple[Array, Array]) -> None:
        """Take the direct path's weights and biases."""
        for parameter, *halves in zip((self.direct.weight, self.direct.bias), stranger, known, strict=True):
            parameter.copy_(torch.cat([torch.from_numpy(half) for half in halves]))

    @torch.no_grad()
    def weigh_paths(self, graph: float, direct: float) -> None:
        """Scale each path's label scores."""
        for parameter in self.heads.parameters():
            parameter[: self.labels] *= graph
        for parameter in self.direct.parameters():
            parameter.mul_(direct)

    def step(self, rows: Tensor, state: Tensor) -> tuple[Tensor, ...]:
        """Scores, dimensions and the next state, for consecutive rows (hops, inputs) of one utterance."""
        vertices, state = self.remember(rows[None], state)
        return *self._outputs(rows, vertices[0]), state

    def step_many(self, calls: list[list[Tensor]]) -> list[tuple[Tensor, ...]]:
        """`step` for several utterances at once."""
        rows, states = zip(*calls, strict=True)
        lengths = [len(part) for part in rows]
        vertices, state = self.remember(
            pad_sequence(list(rows), batch_first=True), torch.cat(states, 1), lengths
        )
        unpadded = torch.cat([padded[:length] for padded, length in zip(vertices, lengths, strict=True)])
        scores, dimensions = self._outputs(torch.cat(rows), unpadded)
        return list(zip(scores.split(lengths), dimensions.split(lengths), state.split(1, 1), strict=True))

    def _outputs(self, rows: Tensor, vertices: Tensor) -> tuple[Tensor, Tensor]:
        scores, dimensions = self.decide(vertices)
        return scores + self.discriminate(rows) if self.labels else scores, dimensions
