"""What stdout shows: a file format, the full screen on a terminal, or plain lines in a pipe."""

import signal
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self

from ...stream.events import Event, Mark
from ...stream.formats.base import Formatter
from .text import say

if TYPE_CHECKING:
    from ...stream.replay.playback import Playback


class Display:
    """A context manager that shows events. On the screen, keys call `on_quit` and `on_calibrate`."""

    def __init__(self) -> None:
        self.on_quit: Callable[[], None] = lambda: signal.raise_signal(signal.SIGINT)
        self.on_calibrate: Callable[[str], None] | None = None
        self.on_mark: Callable[[Mark], None] | None = None
        self.playback: Playback | None = None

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


class Formatted(Display):
    """The bytes that a file of this format would hold, whatever the console's encoding."""

    def __init__(self, formatter: Formatter) -> None:
        super().__init__()
        self._formatter = formatter

    def __exit__(self, kind: type[BaseException] | None, *_: Any) -> None:
        if kind is None or not issubclass(kind, OSError):
            _write(self._formatter.flush())

    def show(self, events: list[Event]) -> None:
        _write(self._formatter.push(events))


def _write(data: bytes) -> None:
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()
