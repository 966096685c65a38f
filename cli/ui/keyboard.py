"""Key presses without Enter and without waiting, on POSIX and on Windows."""

import os
import sys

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

        def read(self) -> str:
            """What was typed since the last call."""
            typed = ""
            while self.available and msvcrt.kbhit():
                key = msvcrt.getwch()
                if key in "\x00\xe0" and msvcrt.kbhit():
                    msvcrt.getwch()  # The second half of an arrow or function key.
                else:
                    typed += key
            return typed

else:
    import re
    import select
    import termios
    import tty
    from contextlib import suppress

    _ARROW_OR_FUNCTION_KEY = re.compile(r"\x1b[\[O][0-9;]*[A-Za-z~]")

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

        def read(self) -> str:
            """What was typed since the last call."""
            if not (self.available and select.select([0], [], [], 0)[0] and _in_foreground()):
                return ""
            return _ARROW_OR_FUNCTION_KEY.sub("", os.read(0, 1_024).decode(sys.stdin.encoding, "ignore"))

    def _in_foreground() -> bool:
        try:
            return os.tcgetpgrp(0) == os.getpgrp()
        except OSError:
            return False
