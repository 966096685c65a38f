"""What stdout shows: JSON Lines, the full screen on a terminal, or plain lines in a pipe."""

import signal
import sys
from collections.abc import Callable
from typing import Any, Self

from ...stream.events import Event, encode
from .text import say


class Display:
    """A context manager that shows events. On the screen, keys call `on_quit` and `on_calibrate`."""

    def __init__(self) -> None:
        self.on_quit: Callable[[], None] = lambda: signal.raise_signal(signal.SIGINT)
        self.on_calibrate: Callable[[str], None] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: Any) -> None:
        pass

    def show(self, events: list[Event]) -> None:
        """Take the next events."""

    def note(self, message: str) -> None:
        """Tell the user something that is not an event, and that should outlast the run."""
        say(f"tonegraph: {message}", sys.stderr)

    def hint(self, message: str, lasting: bool = False) -> None:
        """Answer a key press, for a few seconds or until the next hint."""

    def progress(self, done: int, total: int) -> None:
        """Take the count of finished files in a batch."""


class JsonLines(Display):
    """Events as UTF-8 JSON, whatever the console's encoding."""

    def show(self, events: list[Event]) -> None:
        sys.stdout.buffer.write(b"".join(encode(event) + b"\n" for event in events))
        sys.stdout.buffer.flush()


def open_display(json: bool) -> Display:
    """The display that suits stdout."""
    if json:
        return JsonLines()
    if sys.stdout.isatty():
        from rich.console import Console

        from .screen import Screen

        console = Console()
        if console.is_terminal and not (console.is_dumb_terminal or console.legacy_windows):
            return Screen(console)
    from .plain import PlainLines

    return PlainLines()
