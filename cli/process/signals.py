"""Ctrl-C and SIGTERM as a request to finish, so that the last utterance and the output files are complete."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import typer

INTERRUPTED = 130
_SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP", "SIGBREAK") if hasattr(signal, name)
]
# One request can arrive twice: from the terminal, and again from a shell, `timeout` or `uv run`.
_ECHO_S = 1.0

# When the first signal came.
_received: list[float] = []


def signalled() -> bool:
    """Whether `finish_on_signal` has been asked to finish, so that no wait should go on."""
    return bool(_received)


@contextmanager
def finish_on_signal(stop: Callable[[], None]) -> Iterator[None]:
    """Call `stop` at the first signal, and exit with 130 once the block ends. A later signal does not wait.

    `stop` runs in a signal handler: it should only set a flag.
    """

    def handle(_number: int, _frame: object) -> None:
        if not _received:
            _received.append(time.monotonic())
            stop()
        elif time.monotonic() - _received[0] > _ECHO_S:
            raise KeyboardInterrupt

    previous = {}
    if threading.current_thread() is threading.main_thread():
        # Under nohup a hang-up stays ignored.
        wanted = [n for n in _SIGNALS if n.name != "SIGHUP" or signal.getsignal(n) != signal.SIG_IGN]
        previous = {number: signal.signal(number, handle) for number in wanted}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
        interrupted = signalled()
        _received.clear()
    if interrupted:
        raise typer.Exit(INTERRUPTED)
