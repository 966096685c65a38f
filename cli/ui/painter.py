"""Lines to the terminal, through rich's styles. Only rows that changed are written."""

from functools import cache

from rich.console import COLOR_SYSTEMS, Console
from rich.control import Control
from rich.style import Style

from .canvas import Line, encodable


class Painter:
    """Honours the console's colours, NO_COLOR and its encoding."""

    def __init__(self, console: Console) -> None:
        self._console = console
        self._colours = COLOR_SYSTEMS.get(console.color_system or "")
        self._unicode = console.encoding.startswith("utf")
        self._codes: dict[str, tuple[str, str]] = {}
        self._rows: list[Line] = []
        # Whether emotions need telling apart by something other than colour and block glyphs.
        self.limited = console.no_color or self._colours is None or not self._unicode

    def enter(self) -> None:
        """Switch to a blank alternate screen."""
        self._console.set_alt_screen(True)
        self._console.show_cursor(False)
        self._console.clear()
        self._rows = []

    def leave(self) -> None:
        """Bring back what the terminal showed before."""
        self._console.show_cursor(True)
        self._console.set_alt_screen(False)

    def paint(self, rows: list[Line]) -> None:
        """Show a whole frame."""
        before = self._rows if len(self._rows) == len(rows) else [[]] * len(rows)
        changed = [f"{_move_to(y)}{self._render(row)}" for y, row in enumerate(rows) if row != before[y]]
        self._rows = rows
        if changed:
            self._write("".join(changed))

    def print(self, lines: list[Line]) -> None:
        """Write lines at the cursor, outside the alternate screen."""
        self._write("".join(f"{self._render(line)}\n" for line in lines))

    def _write(self, text: str) -> None:
        self._console.file.write(text)
        self._console.file.flush()

    def _render(self, line: Line) -> str:
        parts: list[str] = []
        for text, style in line:
            if text:
                start, end = self._codes.get(style) or self._codes_of(style)
                parts += (start, text, end)
        rendered = "".join(parts)
        return rendered if self._unicode else encodable(rendered, self._console.encoding)

    def _codes_of(self, name: str) -> tuple[str, str]:
        style = Style.parse(name or "none")
        style = style.without_color if self._console.no_color else style
        start, _, end = style.render(" ", color_system=self._colours).partition(" ")
        self._codes[name] = start, end
        return start, end


@cache
def _move_to(row: int) -> str:
    return str(Control.move_to(0, row))
