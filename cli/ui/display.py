"""What stdout shows: JSON Lines, the full screen on a terminal, or plain lines in a pipe."""

import sys
from collections.abc import Callable, Mapping
from typing import Any, Self

from ...stream.events import Event, encode
from .text import printable

Actions = Mapping[str, tuple[str, Callable[[], None]]]


class Display:
    """A context manager that shows events."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *failure: Any) -> None:
        pass

    def show(self, events: list[Event]) -> None:
        """Take the next events."""

    def note(self, message: str) -> None:
        """Tell the user something that is not an event."""
        print(f"tonegraph: {printable(message)}", file=sys.stderr, flush=True)

    def progress(self, done: int, total: int) -> None:
        """Take the count of finished files in a batch."""


class JsonLines(Display):
    """Events as UTF-8 JSON, whatever the console's encoding."""

    def show(self, events: list[Event]) -> None:
        sys.stdout.buffer.write(b"".join(encode(event) + b"\n" for event in events))
        sys.stdout.buffer.flush()


def open_display(json: bool, actions: Actions) -> Display:
    """The display that suits stdout."""
    return JsonLines()
