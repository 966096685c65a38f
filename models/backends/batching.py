"""Calls from several threads, run as one batch."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue

from ...core.arrays import Array

Call = tuple[Array, ...]


class Batcher:
    """Whoever finds the device free runs every call that is waiting, so no call waits for a batch to fill."""

    def __init__(self, run_all: Callable[[list[Call]], list[list[Array]]]) -> None:
        self._run_all = run_all
        self._waiting: SimpleQueue[tuple[Call, Future[list[Array]]]] = SimpleQueue()
        self._device = threading.Lock()

    def __call__(self, *arrays: Array) -> list[Array]:
        """This call's own outputs."""
        own: Future[list[Array]] = Future()
        self._waiting.put((arrays, own))
        with self._device:
            if not own.done():
                calls, futures = zip(
                    *(self._waiting.get() for _ in range(self._waiting.qsize())), strict=True
                )
                try:
                    for future, outputs in zip(futures, self._run_all(list(calls)), strict=True):
                        future.set_result(outputs)
                except BaseException as error:
                    for future in futures:
                        if not future.done():
                            future.set_exception(error)
        return own.result()
