"""The measures of one graph (Pentari et al., eq. 2 to 7). Each is 0 where its formula is undefined."""

import numpy as np
from numpy.typing import ArrayLike

from .arrays import Array
from .errors import TonegraphError
from .graph_input import checked_series
from .kernels import kernel, zeros

GRAPH_MEASURES = ("degree", "clustering", "density", "mean", "modularity", "energy")
MEASURES = (
    *(f"visibility_{name}" for name in GRAPH_MEASURES),
    *(f"correlation_{name}" for name in GRAPH_MEASURES[:5]),
)


def graph_measures(nodes: int, edges: ArrayLike, weights: ArrayLike | None = None) -> Array:
    """The six `GRAPH_MEASURES` of an undirected graph with (edges, 2) node pairs and positive weights."""
    pairs, strengths = _checked_graph(nodes, edges, weights)
    return measure_spans(pairs, strengths, np.array([[0, nodes]], np.int64))[0]


def communities(nodes: int, edges: ArrayLike, weights: ArrayLike | None = None) -> Array:
    """Each node's community, in the partition whose modularity `graph_measures` gives."""
    pairs, strengths = _checked_graph(nodes, edges, weights)
    labels = np.empty(nodes, np.int32)
    _louvain(pairs, strengths, labels)
    return labels


def _checked_graph(nodes: int, edges: ArrayLike, weights: ArrayLike | None) -> tuple[Array, Array]:
    pairs = np.asarray(edges) if np.size(edges) else np.empty((0, 2), np.int32)
    if pairs.shape[1:] != (2,) or pairs.dtype.kind not in "iu":
        raise TonegraphError(f"edges are pairs of node numbers, not {pairs.dtype} of shape {pairs.shape}")
    earlier, later = np.minimum(*pairs.T).astype(np.int64), np.maximum(*pairs.T).astype(np.int64)
    if nodes < 0 or (len(pairs) and (earlier.min() < 0 or later.max() >= nodes)):
        raise TonegraphError(f"an edge names a node that a graph of {nodes} nodes lacks: number them from 0")
    order = np.unique(later * nodes + earlier, return_index=True)[1]
    if len(order) < len(pairs) or (earlier == later).any():
        raise TonegraphError("an edge is repeated or joins a node to itself: list each pair of nodes once")
    strengths = np.ones(len(pairs)) if weights is None else checked_series(weights)
    if len(strengths) != len(pairs) or (strengths <= 0).any():
        raise TonegraphError(f"{len(pairs)} edges need as many weights, each above 0")
    return np.column_stack([earlier, later])[order].astype(np.int32), strengths[order]


@kernel()
def measure_spans(edges: Array, weights: Array, spans: Array) -> Array:
    """The measures of the subgraph on each of the (spans, 2) node ranges, whose starts must not fall.

    Unchecked: `edges` are int32 pairs `earlier, later`, ordered by the later node.
    """
    rows = zeros((len(spans), 6), np.float64)
    kept, kept_weights = zeros((len(edges), 2), np.int32), zeros(len(edges), np.float64)
    begin = 0
    for s in range(len(spans)):
        first, stop = spans[s, 0], spans[s, 1]
        nodes, count, total, energy = stop - first, 0, 0.0, 0.0
        while begin < len(edges) and edges[begin, 1] < first:
            begin += 1
        for e in range(begin, len(edges)):
            if edges[e, 1] >= stop:
                break
            if edges[e, 0] >= first:
                kept[count, 0], kept[count, 1] = edges[e, 0] - first, edges[e, 1] - first
                kept_weights[count] = weights[e]
                total += 2 * weights[e]
                # The sum of the squared eigenvalues is the sum of the squared entries.
                energy += 2 * weights[e] ** 2
                count += 1
        if count:
            rows[s, 0], rows[s, 2], rows[s, 3] = total, total / (nodes * (nodes - 1)), total / (nodes * nodes)
            rows[s, 1] = _clustering(nodes, kept[:count], kept_weights[:count])
            rows[s, 4] = _louvain(kept[:count], kept_weights[:count], zeros(nodes, np.int32))
            rows[s, 5] = energy
    return rows


@kernel()
def _clustering(nodes: int, edges: Array, weights: Array) -> float:
    """The mean over nodes. A triangle counts as the geometric mean of its weights over the largest weight."""
    starts = zeros(nodes + 1, np.uint32)
    degrees, triangles, linked, roots = (
        zeros(nodes, np.float64),
        zeros(nodes, np.float64),
        zeros(nodes, np.float64),
        zeros(len(edges), np.float64),
    )
    largest = 0.0
    for e in range(len(edges)):
        degrees[edges[e, 0]] += 1
        degrees[edges[e, 1]] += 1
        starts[edges[e, 1] + 1] += 1
        roots[e] = 1.0 if weights[e] == 1 else weights[e] ** (1 / 3)
        largest = max(largest, weights[e])
    for node in range(nodes):
        starts[node + 1] += starts[node]
        for e in range(starts[node], starts[node + 1]):
            linked[np.uint32(edges[e, 0])] = roots[e]
        for e in range(starts[node], starts[node + 1]):
            middle, closed = edges[e, 0], 0.0
            for f in range(starts[middle], starts[middle + 1]):
                third = np.uint32(edges[f, 0])
                triangle = roots[e] * roots[f] * linked[third]
                triangles[third] += triangle
                closed += triangle
            triangles[middle] += closed
            triangles[node] += closed
        for e in range(starts[node], starts[node + 1]):
            linked[np.uint32(edges[e, 0])] = 0
    total = 0.0
    for node in range(nodes):
        if degrees[node] > 1:
            total += 2 * triangles[node] / (degrees[node] * (degrees[node] - 1))
    return total / (nodes * largest)


@kernel()
def _louvain(edges: Array, weights: Array, labels: Array) -> float:
    """Write each node's community to `labels`, and return the modularity. Nodes are visited in order."""
    groups = len(labels)
    for node in range(groups):
        labels[node] = node
    neighbours, links = zeros(2 * len(edges), np.uint32), zeros(2 * len(edges), np.float64)
    while len(edges):
        # The graph of the current communities, as adjacency lists in which a pair may repeat.
        starts, strengths = zeros(groups + 2, np.uint32), zeros(groups, np.float64)
        total = inside = 0.0
        for e in range(len(edges)):
            a, b = labels[np.uint32(edges[e, 0])], labels[np.uint32(edges[e, 1])]
            strengths[a] += weights[e]
            strengths[b] += weights[e]
            total += 2 * weights[e]
            if a == b:
                inside += 2 * weights[e]
            else:
                starts[a + 2] += 1
                starts[b + 2] += 1
        expected = 0.0
        for group in range(groups):
            starts[group + 2] += starts[group + 1]
            expected += (strengths[group] / total) ** 2
        for e in range(len(edges)):
            a, b = labels[np.uint32(edges[e, 0])], labels[np.uint32(edges[e, 1])]
            if a != b:
                neighbours[starts[a + 1]], links[starts[a + 1]] = b, weights[e]
                neighbours[starts[b + 1]], links[starts[b + 1]] = a, weights[e]
                starts[a + 1] += 1
                starts[b + 1] += 1
        homes = _move_nodes(starts, neighbours, links, strengths, total)
        renamed, merged = zeros(groups, np.uint32), 0
        for node in range(len(labels)):
            home = homes[labels[node]]
            if not renamed[home]:
                merged += 1
                renamed[home] = merged
            labels[node] = renamed[home] - 1
        if merged == groups:
            return inside / total - expected
        groups = merged
    return 0.0


@kernel()
def _move_nodes(starts: Array, neighbours: Array, links: Array, strengths: Array, total: float) -> Array:
    """Move each node to the neighbouring community that gains most, until no move gains anything."""
    nodes = len(strengths)
    homes, totals, pulls = zeros(nodes, np.uint32), zeros(nodes, np.float64), zeros(nodes, np.float64)
    for node in range(nodes):
        homes[node], totals[node] = node, strengths[node]
    # A move must gain more than rounding error could, or two nodes might swap for ever.
    margin = 1e-12 * total
    node = settled = 0
    while settled < nodes:
        home, share = homes[node], strengths[node] / total
        for e in range(starts[node], starts[node + 1]):
            pulls[homes[neighbours[e]]] += links[e]
        totals[home] -= strengths[node]
        best, best_gain = home, pulls[home] - share * totals[home]
        for e in range(starts[node], starts[node + 1]):
            other = homes[neighbours[e]]
            gain = pulls[other] - share * totals[other]
            if gain > best_gain + margin:
                best, best_gain = other, gain
            pulls[other] = 0
        totals[best] += strengths[node]
        homes[node] = best
        settled = settled + 1 if best == home else 1
        node = node + 1 if node + 1 < nodes else 0
    return homes
