"""A graph whose first axis is streams, as a `Network`."""

import numpy as np

from .calls import Network, Values
from .devices import Graph


def stacked(graph: Graph) -> Network:
    """Each call gives rows and a (1, ...) state, and gets rows and the next state.

    Streams with equally many rows share a pass. Padding the others would spoil their state.
    """

    def network(calls: list[Values]) -> list[Values]:
        by_length: dict[int, list[int]] = {}
        for index, (rows, _) in enumerate(calls):
            by_length.setdefault(len(rows), []).append(index)
        groups = list(by_length.values())
        passes = graph.passes(
            (np.array([calls[index][0] for index in group]), graph.join([calls[index][1] for index in group]))
            for group in groups
        )
        outputs = {
            index: (results[row], state[row : row + 1])
            for group, (results, state) in zip(groups, passes, strict=True)
            for row, index in enumerate(group)
        }
        return [outputs[index] for index in range(len(calls))]

    return network
