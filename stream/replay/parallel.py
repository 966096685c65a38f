"""One function over many items: in this process, on local cores, or on a Dask cluster."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import closing, contextmanager
from typing import Any, NamedTuple, TypeVar

from ...core.errors import TonegraphError

Item = TypeVar("Item")
Result = TypeVar("Result")

CONNECT_TIMEOUT_S = 10
WORKER_TIMEOUT_S = 60
# Items in flight per worker: enough to stay busy behind one slow item, while held results stay bounded.
_AHEAD = 16
_POLL_S = 0.2


class _Pool(NamedTuple):
    # How many there are now: a cluster may grow or shrink during a run.
    workers: Callable[[], int]
    submit: Callable[..., Any]
    # Waits briefly for a future's result, and raises TimeoutError if there is none yet.
    collect: Callable[[Any], Any]


def run_each(
    function: Callable[[Item], Result],
    items: Iterable[Item],
    jobs: int = 1,
    scheduler: str | None = None,
    stop: threading.Event | None = None,
    *,
    threads: bool = False,
) -> Generator[tuple[Item, Result | TonegraphError], None, None]:
    """Yield each item with its result, in order. A bad item yields its error, and the rest go on.

    `function` and the items must pickle, and paths in them should be absolute. `jobs=0` uses every core.
    Setting `stop`, or closing the iterator, abandons the work in progress. With `threads`, the jobs
    share this process, and `function` must itself heed `stop`.
    """
    stop = stop or threading.Event()
    if scheduler is None and jobs == 1:
        yield from ((item, _attempt(function, item)) for item in items if not stop.is_set())
        return
    local = _thread_pool if threads else _local_pool
    with local(jobs) if scheduler is None else _dask_pool(scheduler) as pool:
        submitted = ((item, pool.submit(_attempt, function, item)) for item in items)
        for item, future in _running_ahead(submitted, lambda: _AHEAD * max(1, pool.workers())):
            while not stop.is_set():
                try:
                    result = pool.collect(future)
                except TimeoutError:
                    continue
                yield item, result
                break
            else:
                return


def _attempt(function: Callable[[Item], Result], item: Item) -> Result | TonegraphError:
    try:
        return function(item)
    except TonegraphError as error:
        return error
    except OSError as error:
        return TonegraphError(str(error))


def _running_ahead(items: Iterable[Item], count: Callable[[], int]) -> Iterator[Item]:
    taken: deque[Item] = deque()
    for item in items:
        taken.append(item)
        if len(taken) >= count():
            yield taken.popleft()
    while taken:
        yield taken.popleft()


@contextmanager
def _thread_pool(jobs: int) -> Iterator[_Pool]:
    executor = ThreadPoolExecutor(jobs)
    try:
        yield _Pool(lambda: jobs, executor.submit, lambda future: future.result(_POLL_S))
    finally:
        executor.shutdown(cancel_futures=True)


@contextmanager
def _local_pool(jobs: int) -> Iterator[_Pool]:
    workers = jobs or os.cpu_count() or 1
    # Forking would copy locks that ONNX Runtime's and ZeroMQ's threads hold.
    context = multiprocessing.get_context("spawn")
    lifeline, held = context.Pipe(duplex=False)
    executor = ProcessPoolExecutor(workers, context, initializer=_start_worker, initargs=(lifeline,))

    def submit(*call: Any) -> Any:
        with _interrupts_held():
            return executor.submit(*call)

    try:
        yield _Pool(lambda: workers, submit, lambda future: future.result(_POLL_S))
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
def _dask_pool(address: str) -> Iterator[_Pool]:
    try:
        import distributed
    except ImportError as error:
        raise TonegraphError("--scheduler needs Dask: install tonegraph[dask]") from error
    try:
        client = distributed.Client(address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise TonegraphError(
            f"no Dask scheduler answers at {address!r}: give the address that `dask scheduler` prints"
        ) from error
    lost = TonegraphError(f"lost the Dask scheduler at {address}: run again once it is back")
    staffed_at = time.monotonic()

    def capacity() -> int:
        try:
            return sum(client.nthreads().values())
        except (OSError, RuntimeError, AttributeError) as error:
            raise lost from error

    def submit(*call: Any) -> Any:
        if client.status != "running":
            raise lost
        return client.submit(*call, pure=False)

    def check_workers() -> None:
        nonlocal staffed_at
        if capacity():
            staffed_at = time.monotonic()
        elif time.monotonic() - staffed_at > WORKER_TIMEOUT_S:
            raise TonegraphError(f"the scheduler has no workers: run `dask worker {address}`")

    def collect(future: Any) -> Any:
        try:
            # The timeout also covers the transfer, which may be long.
            return future.result(WORKER_TIMEOUT_S if future.done() else _POLL_S)
        except TimeoutError:
            check_workers()
            raise
        except distributed.KilledWorker:
            return TonegraphError("every Dask worker that took this item died: look at the workers' logs")
        except distributed.CancelledError as error:
            raise lost from error
        except ImportError as error:
            raise TonegraphError(f"a Dask worker failed ({error}): install tonegraph on each") from error

    with closing(client):
        yield _Pool(capacity, submit, collect)
