"""Liu et al.'s graph fusion of feature sets, at one step in time. Equation numbers are the paper's."""

from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

# Attention between two single vectors would be trivial, so each is cut into this many tokens.
_TOKENS = 4
_GATED_LAYERS = 2


class _CrossAttention(nn.Module):
    """Eq. 8, over the last two axes."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query, self.key, self.value = (nn.Linear(width, width, bias=False) for _ in range(3))
        self.scale = width**-0.5

    def forward(self, queries: Tensor, sources: Tensor) -> Tensor:
        scores = self.query(queries) @ self.key(sources).transpose(-1, -2) * self.scale
        return scores.softmax(-1) @ self.value(sources)


class _GatedLayer(nn.Module):
    """An edge-gated graph convolution (Eq. 11): each edge decides, value by value, what passes along it."""

    def __init__(self, width: int, last: bool) -> None:
        super().__init__()
        self.width, self.last = width, last
        self.vertex = nn.Linear(width, 4 * width)
        self.edge = nn.Linear(width, width)
        self.norm = nn.LayerNorm(width)

    def forward(self, vertices: Tensor, edges: Tensor) -> tuple[Tensor, Tensor]:
        own, message, receiver, sender = self.vertex(vertices).split(self.width, -1)
        gates = self.edge(edges) + receiver[:, :, None] + sender[:, None]
        gathered = (gates.sigmoid() * message[:, None]).mean(2)
        return vertices + F.relu(self.norm(own + gathered)), edges if self.last else edges + F.relu(gates)


class GraphFusion(nn.Module):
    """Maps (rows, vertices, width) to the same shape. `topology` is TTF, and vector `edges` are AMEF."""

    def __init__(
        self,
        vertex_count: int,
        width: int,
        neighbours: int = 2,
        topology: bool = True,
        edges: Literal["vector", "scalar", "none"] = "vector",
    ) -> None:
        super().__init__()
        self.count, self.width, self.edges = vertex_count, width, edges
        self.neighbours = min(neighbours, vertex_count - 1)
        self.topology = topology
        if topology:
            self.convolution = nn.Linear(2 * width, width)
        if edges == "vector":
            self.context = nn.GRU(width, width // 2, batch_first=True, bidirectional=True)
            self.vertex_context = _CrossAttention(width)
            self.vertex_vertex = _CrossAttention(width // _TOKENS)
            self.edge = nn.Linear(width, width)
        count = 0 if edges == "none" else _GATED_LAYERS
        self.layers = nn.ModuleList(_GatedLayer(width, last=i == count - 1) for i in range(count))

    def forward(self, inputs: Tensor) -> Tensor:
        """Fuse each row's vertices."""
        vertices = self._convolve_neighbours(inputs) if self.topology else inputs
        if self.edges == "none":
            return vertices
        # Eq. 6, as cosines, so that Eq. 10 scales edges by at most one.
        strengths = _cosines(vertices)[..., None]
        if self.edges == "scalar":
            edges = strengths.expand(-1, -1, -1, self.width)
        else:
            edges = self._vector_edges(vertices, self.context(inputs)[0])
            edges = edges * strengths if self.topology else edges
        for layer in self.layers:
            vertices, edges = layer(vertices, edges)
        return vertices

    def _convolve_neighbours(self, vertices: Tensor) -> Tensor:
        """Eq. 5. A link fades in as its vertex becomes a nearest neighbour, so rounding flips nothing."""
        similarity = _cosines(vertices) - 4 * torch.eye(self.count, device=vertices.device)
        first_left_out = similarity.topk(self.neighbours + 1).values[..., -1:]
        links = torch.tanh(8 * F.relu(similarity - first_left_out))
        gathered = links @ vertices / max(self.neighbours, 1)
        return vertices + F.relu(self.convolution(torch.cat((vertices, gathered), -1)))

    def _vector_edges(self, vertices: Tensor, context: Tensor) -> Tensor:
        """Eq. 7 and 9."""
        cues = (vertices + self.vertex_context(vertices, context)).reshape(
            -1, self.count * _TOKENS, self.width // _TOKENS
        )
        attention = self.vertex_vertex
        # All pairs in one product, with the softmax taken over each source vertex's own tokens.
        scores = attention.key(cues) @ attention.query(cues).transpose(1, 2) * attention.scale
        weights = scores.reshape(-1, self.count, _TOKENS, self.count * _TOKENS).softmax(2)
        values = attention.value(cues).reshape(-1, self.count, _TOKENS, self.width // _TOKENS)
        return self.edge((weights.transpose(2, 3) @ values).reshape(-1, self.count, self.count, self.width))


def _cosines(vertices: Tensor) -> Tensor:
    unit = vertices * torch.rsqrt((vertices * vertices).sum(-1, keepdim=True) + 1e-6)
    return unit @ unit.transpose(1, 2)
