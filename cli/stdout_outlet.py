"""Stdout as an outlet: which display it gets, and what happens when its reader leaves or never reads."""

import errno
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ..stream.events import Event
from ..stream.formats.writer import new_formatter
from .ui.display import Display, Formatted


def choose_display(format: str | None, rows: str) -> Display:
    """A file format if one is named, and otherwise what suits a person at this stdout."""
    if format is not None:
        return Formatted(new_formatter(format, rows))
    if sys.stdout.isatty():
        from rich.console import Console

        from .ui.screen import Screen

        console = Console()
        if console.is_terminal and not (console.is_dumb_terminal or console.legacy_windows):
            return Screen(console)
    from .ui.plain import PlainLines

    return PlainLines()


class StdoutOutlet:
    """Opens a display. A reader such as `head` that closes stdout ends the run only if this is `alone`."""

    def __init__(self, display: Display, alone: bool) -> None:
        self._display, self._alone, self._closed = display.__enter__(), alone, False
        # Kept, so that the interpreter does not try to close it under a stuck write.
        self._stdout = sys.stdout

    def write(self, events: list[Event]) -> None:
        """Show events."""
        if events and not self._closed:
            with self._outliving_reader():
                self._display.show(events)

    def close(self, error: BaseException | None) -> None:
        """End the display, with the error that ends the run, if any."""
        with self._outliving_reader():
            self._display.__exit__(error and type(error), error, error and error.__traceback__)

    def abandon(self) -> None:
        """Leave a write that is stuck. Flushing stdout at exit would wait for it."""
        sys.stdout = sys.__stdout__ = Path(os.devnull).open("w")  # type: ignore[misc]  # noqa: SIM115

    @contextmanager
    def _outliving_reader(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            # Windows reports a closed pipe as an invalid argument.
            if self._alone or error.errno not in (errno.EPIPE, errno.EINVAL):
                raise
            self._closed = True
            with Path(os.devnull).open("wb") as nowhere:
                os.dup2(nowhere.fileno(), sys.stdout.fileno())
