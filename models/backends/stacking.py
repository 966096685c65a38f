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
        outputs: dict[int, Values] = {}
        for group in by_length.values():
            inputs, states = zip(*(calls[index] for index in group), strict=True)
            results, state = graph(np.array(inputs), graph.join(states))
            for row, index in enumerate(group):
                outputs[index] = results[row], state[row : row + 1]
        return [outputs[index] for index in range(len(calls))]

    return network
