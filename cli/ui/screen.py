"""The full-screen display. It draws on its own thread, so a slow terminal never holds up an event."""

import math
import threading
import time
from collections import deque
from contextlib import suppress
from typing import Any, Self

from rich.console import Console

from ...stream.events import Event
from .canvas import Line, wrapped
from .display import Display
from .keyboard import Keyboard
from .layout import Frame
from .painter import Painter
from .palette import ACCENT, HEADING, WARNING
from .state import Board
from .summary import summary
from .terminal import Terminal

_FRAME_S = 0.2
_TYPING_FRAME_S = 0.03
_MESSAGE_S = 6.0
_MAX_NOTES = 1_000
_MAX_NAME = 40
_PROMPT = " Store the speech as profile (blank: store nothing): "


class Screen(Display):
    """Takes over the terminal from entry to exit, then prints the summary and the notes."""

    def __init__(self, console: Console) -> None:
        super().__init__()
        self._console = console
        self._painter = Painter(console)
        self._board = Board()
        self._frame = Frame(self._board, letters=self._painter.limited)
        self._keyboard = Keyboard()
        self._terminal = Terminal(self._painter, self._keyboard)
        self._lock = threading.Lock()
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="screen", daemon=True)
        self._failure: Exception | None = None
        self._notes: deque[str] = deque(maxlen=_MAX_NOTES)
        self._message = ("", "", 0.0)
        self._name: str | None = None

    def __enter__(self) -> Self:
        self._terminal.open()
        self._thread.start()
        return self

    def __exit__(self, *failure: Any) -> None:
        self._closing.set()
        try:
            self._thread.join()
        finally:
            # The terminal may have been closed.
            with suppress(OSError):
                self._terminal.close()
                self._painter.print(summary(self._board.tallies, self._console.width))
                for message in self._notes:
                    super().note(message)

    def show(self, events: list[Event]) -> None:
        if self._failure is not None:
            raise self._failure
        now = time.monotonic()
        with self._lock:
            for event in events:
                self._board.take(event, now)

    def note(self, message: str) -> None:
        if self._thread.is_alive():
            self._notes.append(message)
            self._message = (message, WARNING, time.monotonic() + _MESSAGE_S)
        else:
            super().note(message)

    def hint(self, message: str, lasting: bool = False) -> None:
        self._message = (message, ACCENT, math.inf if lasting else time.monotonic() + _MESSAGE_S)

    def progress(self, done: int, total: int) -> None:
        self._board.files = (done, total)

    def _run(self) -> None:
        try:
            while not self._closing.wait(_FRAME_S if self._name is None else _TYPING_FRAME_S):
                now, size = time.monotonic(), self._console.size
                for key in self._keyboard.read():
                    self._press(key)
                with self._lock:
                    rows = self._frame.draw(
                        now, *size, self._message_lines(now, size.width), self._key_line()
                    )
                self._terminal.paint(rows, size)
        except OSError:
            # The terminal is gone. Its hang-up signal ends the run, with the files complete.
            return
        except Exception as error:
            self._failure = error

    def _press(self, key: str) -> None:
        if self._name is None:
            if key in "qQ":
                self.on_quit()
            elif key in "cC" and self.on_calibrate is not None:
                self._name = ""
        elif key in "\r\n" and self.on_calibrate is not None:
            name, self._name = self._name.strip(), None
            self.on_calibrate(name)
        elif key == "\x1b":
            self._name = None
        elif key in "\b\x7f":
            self._name = self._name[:-1]
        elif key.isprintable():
            self._name = (self._name + key)[:_MAX_NAME]

    def _message_lines(self, now: float, width: int) -> list[Line]:
        if self._name is not None:
            return [[(_PROMPT, ACCENT), (self._name, "bold"), (" ", "reverse")]]
        text, style, until = self._message
        return wrapped(text, style, width) if now < until else []

    def _key_line(self) -> Line:
        if not self._keyboard.available:
            return []
        if self._name is not None:
            return key_line({"Enter": "start", "Esc": "cancel"})
        return key_line({"c": "calibrate", "q": "quit"} if self.on_calibrate else {"q": "quit"})


def key_line(captions: dict[str, str]) -> Line:
    """Keys and what they do."""
    return [
        span for key, caption in captions.items() for span in ((f" {key}", "bold"), (f" {caption} ", HEADING))
    ]
