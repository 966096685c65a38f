"""Other people's text and numbers, made fit for a terminal."""

import sys
from typing import TextIO


def printable(text: str) -> str:
    """The text with control and direction characters replaced, so that it cannot steer the terminal."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else " " if c.isspace() else "?" for c in text)


def say(text: str, file: TextIO | None = None) -> None:
    """Print one line safely, with ? for what the console's encoding lacks."""
    file = file or sys.stdout
    encoding = file.encoding or "utf-8"
    print(printable(text).encode(encoding, "replace").decode(encoding), file=file, flush=True)


def clock(seconds: float, decimals: int = 0) -> str:
    """Seconds as m:ss, or as h:mm:ss from an hour on."""
    scale = 10**decimals
    whole, fraction = divmod(int(min(max(seconds, 0), 1e9) * scale + 1e-6), scale)
    minutes, second = divmod(whole, 60)
    hour, minute = divmod(minutes, 60)
    text = f"{hour}:{minute:02}:{second:02}" if hour else f"{minute}:{second:02}"
    return f"{text}.{fraction:0{decimals}}" if decimals else text
