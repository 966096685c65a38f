"""The full-screen display. It draws on its own thread, so a slow terminal never holds up an event."""

import math
import threading
import time
from collections import Counter, deque
from contextlib import suppress
from typing import Any, Self

from rich.console import Console

from ...stream.events import Event, Mark
from .canvas import Line, wrapped
from .display import Display
from .keyboard import Keyboard
from .layout import Frame
from .painter import Painter
from .palette import ACCENT, HEADING, WARNING
from .past import Cursor, View
from .state import Board, Session
from .summary import summary
from .terminal import Terminal
from .text import clock

_FRAME_S = 0.2
# For a while after a key press, since more are likely.
_TYPING_FRAME_S, _TYPING_S = 0.03, 2.0
_MESSAGE_S = 6.0
_MAX_NOTES = 1_000
_MAX_NAME = 40
KEYS = {"m": "mark", "?": "help", "q": "quit"}
_MOVES_S = {
    "left": -5.0, "right": 5.0, "up": -60.0, "down": 60.0, "page up": -600.0, "page down": 600.0,
    "home": -math.inf, "end": math.inf,
}  # fmt: skip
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
        self._cursor = Cursor()
        self._helping = False
        self._pressed_at = -math.inf
        self._marks: Counter[str] = Counter()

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
            while not self._closing.wait(self._frame_s()):
                for key in self._keyboard.read():
                    self._pressed_at = time.monotonic()
                    (self._press if self._name is None else self._type)(key)
                now, size = time.monotonic(), self._console.size
                with self._lock:
                    message, view = self._message_lines(now, size.width), self._view(now)
                    rows = self._frame.draw(now, *size, message, self._key_line(view), view)
                self._terminal.paint(rows, size)
        except OSError:
            # The terminal is gone. Its hang-up signal ends the run, with the files complete.
            return
        except Exception as error:
            self._failure = error

    def _frame_s(self) -> float:
        return _TYPING_FRAME_S if time.monotonic() - self._pressed_at < _TYPING_S else _FRAME_S

    def _view(self, now: float) -> View:
        view = self._cursor.view(self._board.current(now), self.playback)
        return view._replace(help=self._key_help()) if self._helping else view

    def _press(self, key: str) -> None:
        key, helping, self._helping = key.lower(), self._helping, False
        with self._lock:
            session = self._board.current(time.monotonic())
        if key == "q":
            self.on_quit()
        elif key == "?":
            self._helping = not helping
        elif key == "c" and self.on_calibrate is not None:
            self._name = ""
        elif session is None or helping:
            return
        elif key == "m":
            self._mark(session)
        elif key == " ":
            self._cursor.toggle_pause(session, self.playback)
        elif key in _MOVES_S or key == "\x1b":
            self._cursor.move(_MOVES_S.get(key, math.inf), session, self.playback)

    def _type(self, key: str) -> None:
        assert self._name is not None and self.on_calibrate is not None
        if key in ("\r", "\n"):
            name, self._name = self._name.strip(), None
            self.on_calibrate(name)
        elif key == "\x1b":
            self._name = None
        elif key in ("\b", "\x7f"):
            self._name = self._name[:-1]
        elif len(key) == 1 and key.isprintable():
            self._name = (self._name + key)[:_MAX_NAME]

    def _mark(self, session: Session) -> None:
        """Mark the moment on the screen, which may be an earlier one."""
        status = session.status
        if self.on_mark is None or status is None or status.state == "finished":
            return
        at = round(max(session.time - self._cursor.view(session, self.playback).behind_s, session.start), 4)
        unix_time = None if status.unix_time is None else round(status.unix_time + at - status.time, 4)
        # Marks that came from elsewhere, as in a log that is played, have numbers too.
        seq = max(self._marks[status.session], len(session.tally.marks))
        self._marks[status.session] = seq + 1
        self.on_mark(
            Mark(session=status.session, seq=seq, source=status.source, unix_time=unix_time, time=at)
        )
        self.hint(f"Marked {clock(at, 1)}")

    def _key_help(self) -> dict[str, str]:
        keys = {
            "← →": "5 seconds back or on",
            "Space": "pause the replay" if self.playback else "hold the picture",
            "Up Down": "a minute",
            "m": "mark this in the log",
            "PgUp PgDn": "ten minutes",
            "c": "calibrate a speaker",
            "Home End": "the start; the present",
            "q": "quit",
        }
        return {key: caption for key, caption in keys.items() if key != "c" or self.on_calibrate}

    def _message_lines(self, now: float, width: int) -> list[Line]:
        if self._name is not None:
            return [[(_PROMPT, ACCENT), (self._name, "bold"), (" ", "reverse")]]
        text, style, until = self._message
        return wrapped(text, style, width) if now < until else []

    def _key_line(self, view: View) -> Line:
        if not self._keyboard.available:
            return []
        if self._name is not None:
            return key_line({"Enter": "start", "Esc": "cancel"})
        if view.help:
            return key_line({"?": "close", "q": "quit"})
        if view.paused or view.behind_s:
            return key_line(
                {"Space": "go on", "?": "help"} if view.paused else {"End": "present", "?": "help"}
            )
        return key_line(KEYS)


def key_line(captions: dict[str, str]) -> Line:
    """Keys and what they do."""
    return [
        span for key, caption in captions.items() for span in ((f" {key}", "bold"), (f" {caption} ", HEADING))
    ]
