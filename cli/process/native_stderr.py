"""ALSA and JACK complain straight to descriptor 2, across the screen and our one-line errors."""

import os
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr
from pathlib import Path


@contextmanager
def native_stderr_hidden() -> Iterator[None]:
    """Discard what C libraries write to stderr, while Python's `sys.stderr` still reaches the user."""
    with ExitStack() as stack:
        real = stack.enter_context(
            os.fdopen(os.dup(2), "w", buffering=1, encoding=sys.stderr.encoding, errors="backslashreplace")
        )
        if sys.stderr is sys.__stderr__:
            stack.enter_context(redirect_stderr(real))
        stack.callback(os.dup2, real.fileno(), 2)
        os.dup2(stack.enter_context(Path(os.devnull).open("wb")).fileno(), 2)
        yield
