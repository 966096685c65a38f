"""What a format provides, and the lossless ones."""

import re
from collections.abc import Sequence

from ..events import Event, encode

_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029]")


class Formatter:
    """Turns events into a file's bytes. It does no I/O."""

    def push(self, events: Sequence[Event]) -> bytes:
        """What can be written now."""
        raise NotImplementedError

    def flush(self) -> bytes:
        """The rest of the file."""
        return b""


class JsonLines(Formatter):
    """Every event, one to a line."""

    def push(self, events: Sequence[Event]) -> bytes:
        return b"".join([encode(event) + b"\n" for event in events])


class JsonArray(Formatter):
    """Every event, in one array. Each has its own line, so that what a crash leaves can still be read."""

    def __init__(self) -> None:
        self._started = False

    def push(self, events: Sequence[Event]) -> bytes:
        if not events:
            return b""
        before, self._started = b",\n" if self._started else b"[\n", True
        return before + b",\n".join(map(encode, events))

    def flush(self) -> bytes:
        return b"\n]\n" if self._started else b"[]\n"


def one_line(text: str) -> str:
    """The text with spaces for its control characters, so that it cannot end a record."""
    return _CONTROLS.sub(" ", text)
