"""Network calls that any number of streams can share.

Code that needs a network is a generator: it yields its calls, and is sent their outputs. So it is written for
one stream, and `together` runs many in step, with one batch for each network.
"""

from collections.abc import Callable, Generator, Iterable, Sequence
from typing import Any

# The inputs of one stream, or its outputs. State among them is the back end's own, and may be on a GPU.
Values = Sequence[Any]
Network = Callable[[list[Values]], Sequence[Values]]
type Steps[T] = Generator[list[tuple[Network, Values]], list[Values], T]


def call(network: Network, *inputs: Any) -> Steps[Values]:
    """The network's outputs."""
    (outputs,) = yield [(network, inputs)]
    return outputs


def together[T](tasks: Iterable[Steps[T]]) -> Steps[list[T]]:
    """The results of independent tasks, which make their calls at the same time."""
    tasks = list(tasks)
    if len(tasks) == 1:
        return [(yield from tasks[0])]
    results: list[Any] = [None] * len(tasks)
    replies: dict[int, Any] = dict.fromkeys(range(len(tasks)))
    while True:
        calls: list[tuple[Network, Values]] = []
        spans = {}
        for index, reply in replies.items():
            try:
                own = tasks[index].send(reply)
            except StopIteration as stop:
                results[index] = stop.value
            else:
                spans[index] = slice(len(calls), len(calls) + len(own))
                calls += own
        if not spans:
            return results
        outputs = yield calls
        replies = {index: outputs[span] for index, span in spans.items()}


def run[T](task: Steps[T]) -> T:
    """The task's result."""
    outputs: Any = None
    while True:
        try:
            calls = task.send(outputs)
        except StopIteration as stop:
            return stop.value
        batches: dict[Network, list[Values]] = {}
        for network, inputs in calls:
            batches.setdefault(network, []).append(inputs)
        answers = {network: iter(network(batch)) for network, batch in batches.items()}
        outputs = [next(answers[network]) for network, _ in calls]
