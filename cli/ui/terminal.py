"""Holding the terminal: taken for the screen, and handed back at exit and while Ctrl-Z suspends us."""

import signal
import threading
from typing import Any

from .canvas import Line
from .keyboard import Keyboard
from .painter import Painter


class Terminal:
    """`open` and `close` run on the command's thread, and `paint` on any."""

    def __init__(self, painter: Painter, keyboard: Keyboard) -> None:
        self._painter, self._keyboard = painter, keyboard
        # Reentrant, since a signal handler may interrupt its holder.
        self._lock = threading.RLock()
        self._held = False
        self._size: tuple[int, int] | None = None
        self._handlers: dict[int, Any] = {}

    def open(self) -> None:
        """Follow job control, where there is any. The first frame takes the terminal."""
        if hasattr(signal, "SIGTSTP") and threading.current_thread() is threading.main_thread():
            handlers = {signal.SIGTSTP: self._suspend, signal.SIGCONT: self._resume}
            self._handlers = {number: signal.signal(number, call) for number, call in handlers.items()}

    def close(self) -> None:
        """Put the terminal back as it was."""
        for number, handler in self._handlers.items():
            signal.signal(number, handler)
        self._release()

    def paint(self, rows: list[Line], size: tuple[int, int]) -> None:
        """Show a frame, on a cleared screen if the size has changed. A background job shows nothing."""
        with self._lock:
            if size != self._size:
                if self._keyboard.in_background:
                    return
                self._held, self._size = True, size
                self._keyboard.grab()
                self._painter.enter()
            self._painter.paint(rows)

    def _release(self) -> None:
        with self._lock:
            if self._held:
                self._held, self._size = False, None
                self._keyboard.release()
                self._painter.leave()

    def _suspend(self, number: int, _frame: object) -> None:
        with self._lock:
            self._release()
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)
            signal.signal(number, self._suspend)

    def _resume(self, _number: int, _frame: object) -> None:
        # SIGSTOP gives no notice, and a shell may have had the terminal since.
        self._size = None
