"""A word to the user when the model takes long to get ready, as it does on the first run after an install."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_PATIENCE_S = 3.0
_MESSAGE = "not ready yet: loading the model, and on a first run compiling its kernels"


@contextmanager
def slow_start_notice(say: Callable[[str], None]) -> Iterator[None]:
    """Call `say`, from another thread, if the block takes more than a few seconds."""
    timer = threading.Timer(_PATIENCE_S, say, [_MESSAGE])
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
