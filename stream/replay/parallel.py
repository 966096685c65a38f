"""One function over many items: in this process, on local cores, or on a Dask cluster."""

import logging
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, CancelledError, Executor, Future, ProcessPoolExecutor, wait
from contextlib import ExitStack, contextmanager
from itertools import islice
from typing import Any

from ...core.errors import TonegraphError
from ...core.extras import require_extra

# An executor, and how many workers it has now: a cluster may grow, shrink or go away during a run.
_Workers = Iterator[tuple[Executor, Callable[[], int]]]

CONNECT_TIMEOUT_S = 10
WORKER_TIMEOUT_S = 60
# Items in flight per worker: enough to stay busy behind one slow item, while held results stay bounded.
_AHEAD = 16
_POLL_S = 0.2


def run_each[Item, Result](
    function: Callable[[Item], Result],
    items: Iterable[Item],
    jobs: int = 1,
    scheduler: str | None = None,
    stop: threading.Event | None = None,
) -> Generator[tuple[Item, Result | TonegraphError]]:
    """Yield each item with its result, in order. A bad item yields its error, and the rest go on.

    `function` and the items must pickle, and paths in them should be absolute. `jobs=0` uses every core.
    Setting `stop`, or closing the iterator, abandons the work in progress.
    """
    stop, items = stop or threading.Event(), iter(items)
    if scheduler is None and jobs == 1:
        yield from ((item, _attempt(function, item)) for item in items if not stop.is_set())
        return
    with _local_workers(jobs) if scheduler is None else _dask_workers(scheduler) as (executor, count):
        sent: deque[tuple[Item, Future[Result | TonegraphError]]] = deque()
        while not stop.is_set():
            for item in islice(items, max(0, _AHEAD * max(1, count()) - len(sent))):
                with _interrupts_held():
                    sent.append((item, executor.submit(_attempt, function, item)))
            if not sent:
                return
            if wait([sent[0][1]], _POLL_S).done:
                item, future = sent.popleft()
                yield item, _result(future)


def _attempt[Item, Result](function: Callable[[Item], Result], item: Item) -> Result | TonegraphError:
    try:
        return function(item)
    except TonegraphError as error:
        return error
    except OSError as error:
        return TonegraphError(str(error))


def _result[Result](future: Future[Result]) -> Result | TonegraphError:
    # By name, since Dask may not be installed.
    if type(future.exception()).__name__ == "KilledWorker":
        return TonegraphError("every Dask worker that took this item died: look at the workers' logs")
    return future.result()


@contextmanager
def _local_workers(jobs: int) -> _Workers:
    count = jobs or os.cpu_count() or 1
    # Forking would copy locks that ONNX Runtime's and ZeroMQ's threads hold.
    context = multiprocessing.get_context("spawn")
    lifeline, held = context.Pipe(duplex=False)
    executor = ProcessPoolExecutor(count, context, initializer=_start_worker, initargs=(lifeline,))
    try:
        yield executor, lambda: count
    except BrokenExecutor as error:
        raise TonegraphError("a worker process died, perhaps for lack of memory: try fewer --jobs") from error
    finally:
        held.close()
        executor.shutdown(cancel_futures=True)
        lifeline.close()


@contextmanager
def _interrupts_held() -> Iterator[None]:
    """A process started now inherits the mask, so Ctrl-C cannot catch it mid-import. Windows has no mask."""
    if sys.platform == "win32":
        yield
        return
    previous = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous)


def _start_worker(lifeline: Any) -> None:
    """Leave Ctrl-C to the parent, and exit as soon as it lets go of the pipe, even by being killed."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
        os.environ.setdefault(name, "1")

    def exit_with_parent() -> None:
        try:
            lifeline.poll(None)
        finally:
            os._exit(0)

    threading.Thread(target=exit_with_parent, daemon=True).start()


@contextmanager
def _dask_workers(address: str) -> _Workers:
    require_extra("dask", "--scheduler")
    import distributed

    lost = TonegraphError(f"lost the Dask scheduler at {address}: run again once it is back")
    staffed_at = time.monotonic()

    def count() -> int:
        nonlocal staffed_at
        try:
            threads: int = sum(client.nthreads().values())
        except (OSError, RuntimeError, AttributeError) as error:
            raise lost from error
        if threads:
            staffed_at = time.monotonic()
        elif time.monotonic() - staffed_at > WORKER_TIMEOUT_S:
            raise TonegraphError(f"the scheduler has no workers: run `dask worker {address}`")
        return threads

    with ExitStack() as stack:
        # The client logs a traceback for each connection that fails, and the errors here say as much.
        for logger in map(logging.getLogger, ("distributed", "distributed.client", "tornado.application")):
            stack.callback(logger.setLevel, logger.level)
            logger.setLevel(logging.CRITICAL + 1)
        try:
            client = distributed.Client(address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
        except (OSError, ValueError) as error:
            raise TonegraphError(
                f"no Dask scheduler answers at {address!r}: give the address that `dask scheduler` prints"
            ) from error
        stack.callback(client.close)
        try:
            yield client.get_executor(pure=False), count
        except ImportError as error:
            raise TonegraphError(f"a Dask worker failed ({error}): install tonegraph on each") from error
        except Exception as error:
            if isinstance(error, CancelledError) or client.status != "running":
                raise lost from error
            raise
