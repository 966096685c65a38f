"""The focused speaker's motif: the moments of the 11 graph measures over their recent speech."""

from collections.abc import Sequence

from ....stream.events import Moments, Motif
from ..canvas import Line, box, label
from ..palette import ACCENT, HEADING

_GRAPHS = ("visibility", "correlation")
_MEASURES = ("degree", "clustering", "density", "mean", "modularity", "energy")
_LABEL_WIDTH = 11
SHORT_HEIGHT, TALL_HEIGHT = 5, 7


def motif_panel(motif: Motif | None, speaker: str, width: int, height: int) -> list[Line]:
    """Mean and spread of each measure; at `TALL_HEIGHT`, skewness and kurtosis beneath."""
    columns = _column_widths(width - 4 - _LABEL_WIDTH)
    body: list[Line] = [[(_row("", _MEASURES, columns), HEADING)]]
    for graph in _GRAPHS:
        found = [motif.moments.get(f"{graph}_{measure}") if motif else None for measure in _MEASURES]
        cells = map(_centre, found, columns, strict=True)
        body.append([(graph.ljust(_LABEL_WIDTH), HEADING), *(span for cell in cells for span in cell)])
        if height >= TALL_HEIGHT:
            shapes = [f"{m.skewness:+.1f} {m.kurtosis:+.1f}" if m else "" for m in found]
            body.append([(_row(" skew, kurt", shapes, columns), HEADING)])
    if motif is None:
        return box([("motif", HEADING)], body, width, height)
    title = label(speaker, width // 3, pad=False)
    caption = f"mean ± std over {motif.utterances} utterance{'s' * (motif.utterances != 1)}"
    return box([("motif ", HEADING), (title, "bold")], body, width, height, caption)


def _column_widths(room: int) -> list[int]:
    """Even widths, with what is left over going to the longest names."""
    even, spare = divmod(room, len(_MEASURES))
    longest = sorted(_MEASURES, key=len, reverse=True)[:spare]
    return [even + (measure in longest) for measure in _MEASURES]


def _row(heading: str, texts: Sequence[str], columns: list[int]) -> str:
    cells = (f" {label(text, width - 1)}" for text, width in zip(texts, columns, strict=True))
    return heading.ljust(_LABEL_WIDTH) + "".join(cells)


def _centre(moments: Moments | None, width: int) -> Line:
    if moments is None:
        return [(" " * width, "")]
    mean, spread = f" {_short(moments.mean)}", f"±{_short(moments.std)}"
    if len(mean + spread) > width:
        return [(label(mean, width), ACCENT)]
    return [(mean, ACCENT), (spread.ljust(width - len(mean)), HEADING)]


def _short(value: float) -> str:
    """About four characters: 512, 12.3, 5.12, .051."""
    size = abs(value)
    if size >= 9_999.5:
        return f"{value:.0e}".replace("e+0", "e").replace("e+", "e")
    if size < 0.9995:
        return f"{value:.3f}".replace("0.", ".")
    return f"{value:.{0 if size >= 99.95 else 1 if size >= 9.995 else 2}f}"
