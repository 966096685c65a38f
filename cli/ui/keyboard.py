"""Key presses without Enter and without waiting, on POSIX and on Windows. A key is a character or a name."""

import os
import re
import sys
from collections.abc import Callable

_POSIX_KEY = re.compile(r"\x1b\[\[.|\x1b[\[O]([0-9]*)[0-9;]*([A-Za-z~$^])|(.)", re.DOTALL)
_POSIX_NAMES = {
    "A": "up", "B": "down", "C": "right", "D": "left", "H": "home", "F": "end",
    "1": "home", "7": "home", "4": "end", "8": "end", "5": "page up", "6": "page down",
}  # fmt: skip
_WINDOWS_NAMES = {
    "H": "up", "P": "down", "M": "right", "K": "left", "G": "home", "O": "end",
    "I": "page up", "Q": "page down",
}  # fmt: skip
# Insert, Delete, and some of the keys above with Ctrl. Codes from 0x80 on are others with Ctrl or Alt.
_WINDOWS_UNNAMED = "RSstuvw"


def posix_keys(typed: str) -> list[str]:
    """Escape sequences as names. Those without one are left out."""
    keys = (
        character or _POSIX_NAMES.get(number if final == "~" else final)
        for number, final, character in _POSIX_KEY.findall(typed)
    )
    return list(filter(None, keys))


def windows_keys(waiting: Callable[[], bool], read: Callable[[], str]) -> list[str]:
    """From `msvcrt.kbhit` and `getwch`. A special key is two characters, and `kbhit` misses the second."""
    keys = []
    while waiting():
        key = read()
        if key not in "\x00\xe0":
            keys.append(key)
        elif (code := read()) in _WINDOWS_NAMES:
            keys.append(_WINDOWS_NAMES[code])
        elif key == "à" and code.isascii() and code not in _WINDOWS_UNNAMED:
            keys += [key, code]
    return keys


if sys.platform == "win32":
    import msvcrt

    class Keyboard:
        """The console's keys, if stdin is the console."""

        in_background = False

        def __init__(self) -> None:
            self.available = sys.stdin is not None and sys.stdin.isatty()

        def grab(self) -> None:
            """The console needs no change of mode."""

        def release(self) -> None:
            """The console needs no change of mode."""

        def read(self) -> list[str]:
            """What was typed since the last call."""
            return windows_keys(msvcrt.kbhit, msvcrt.getwch) if self.available else []

else:
    import select
    import termios
    import tty
    from contextlib import suppress

    class Keyboard:
        """The terminal's keys, if stdin is the terminal and we are its foreground job."""

        def __init__(self) -> None:
            self._saved = termios.tcgetattr(0) if _in_foreground() else None
            self.available = self._saved is not None

        @property
        def in_background(self) -> bool:
            """Whether the shell has taken the terminal back."""
            return self.available and not _in_foreground()

        def grab(self) -> None:
            """Stop echo and line buffering. Ctrl-C still works."""
            if self.available and _in_foreground():
                tty.setcbreak(0, termios.TCSANOW)

        def release(self) -> None:
            """Put the terminal back as it was."""
            if self._saved is not None and _in_foreground():
                with suppress(termios.error):
                    termios.tcsetattr(0, termios.TCSANOW, self._saved)

        def read(self) -> list[str]:
            """What was typed since the last call."""
            if not (self.available and select.select([0], [], [], 0)[0] and _in_foreground()):
                return []
            return posix_keys(os.read(0, 1_024).decode(sys.stdin.encoding, "ignore"))

    def _in_foreground() -> bool:
        try:
            return os.tcgetpgrp(0) == os.getpgrp()
        except OSError:
            return False
