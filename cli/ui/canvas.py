"""Lines of styled text. rich's tables and layouts are too slow to redraw five times a second."""

import textwrap
from functools import lru_cache

from rich.cells import cell_len, set_cell_size

from .palette import BORDER, HEADING, TRACK
from .text import printable

# Text and its rich style. Text is never read as markup.
type Span = tuple[str, str]
type Line = list[Span]

_ASCII = str.maketrans(
    "╭╮╰╯┼─│━╸●•○·…±▁▂▃▄▅▆▇█■▶" "┃◀←→‖",
    "++++" "+-|#=@oo.~~" "__--==##" "#>" "|<<>|",
)  # fmt: skip


def width_of(line: Line) -> int:
    """Terminal cells that the line takes."""
    return cells_in("".join([text for text, _ in line]))


@lru_cache(maxsize=1_024)
def cells_in(text: str) -> int:
    """Terminal cells that the text takes: two for most Chinese characters, none for an accent."""
    return cell_len(text)


def label(text: str, width: int, pad: bool = True) -> str:
    """Someone else's text, made safe, and cut or padded to `width` cells."""
    width = max(width, 0)
    text = printable(text[: 2 * width + 1])
    cells = cells_in(text)
    if cells > width:
        return set_cell_size(text, width - 1) + "…" if width else ""
    return text + " " * (width - cells) if pad else text


def tail(path: str, width: int) -> str:
    """The end of a long path, where its file name is."""
    return label(path if len(path) <= width else "…" + path[len(path) - width + 1 :], width, pad=False)


def wrapped(message: str, style: str, width: int) -> list[Line]:
    """A message on up to two lines; none if it is empty."""
    rows = _wrap(printable(message[: 3 * width]), max(width - 2, 8))
    return [[(f" {row}", style)] for row in rows]


@lru_cache(maxsize=8)
def _wrap(text: str, width: int) -> list[str]:
    return textwrap.wrap(text, width, max_lines=2, placeholder="…")


def fit(line: Line, width: int) -> Line:
    """The line cut or padded to exactly `width` cells."""
    room = width - width_of(line)
    if room >= 0:
        return [*line, (" " * room, "")]
    fitted = []
    for text, style in line:
        cells = min(cells_in(text), width)
        fitted.append((set_cell_size(text, cells), style))
        width -= cells
    return fitted


def spread(left: Line, right: Line, width: int, fill: Span = (" ", "")) -> Line:
    """One part at each end. The left part gives way."""
    room = width - width_of(left) - width_of(right)
    if room >= 0:
        return [*left, (fill[0] * room, fill[1]), *right]
    return fit([*fit(left, max(width - width_of(right), 0)), *right], width)


def box(
    title: Line, body: list[Line], width: int, height: int, caption: str = "", foot: str = ""
) -> list[Line]:
    """A frame of exactly this size, whose body has `width` - 4 cells and `height` - 2 rows."""
    rule = ("─", BORDER)
    top = spread([("╭─ ", BORDER), *title, (" ", "")], [_inset(caption), ("─╮", BORDER)], width, rule)
    bottom = spread([("╰", BORDER)], [_inset(foot), ("─╯", BORDER)], width, rule)
    rows = (body + [[]] * height)[: height - 2]
    return [top, *([("│ ", BORDER), *fit(row, width - 4), (" │", BORDER)] for row in rows), bottom]


def _inset(text: str) -> Span:
    return f" {text} " if text else "", HEADING


def bar(share: float, width: int, style: str) -> Line:
    """A horizontal bar in half-cell steps, on a faint track."""
    full, half = divmod(round(min(max(share, 0), 1) * 2 * width), 2)
    return [("━" * full + "╸" * half, style), ("─" * (width - full - half), TRACK)]


def encodable(text: str, encoding: str) -> str:
    """For a console without Unicode: ASCII for our glyphs, and ? in each cell of anything else it lacks."""
    text = text.translate(_ASCII)
    return (
        text
        if text.isascii()
        else "".join(c if c.encode(encoding, "ignore") else "?" * cells_in(c) for c in text)
    )
