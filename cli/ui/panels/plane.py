"""The arousal-valence plane, with the focused speaker's last few seconds as a trail."""

from ..canvas import Line, Span, box
from ..palette import HEADING, TRACK, colour_of
from ..state import Lane

_RECENT_POINTS = 8


def plane_panel(lane: Lane | None, labels: list[str], width: int, height: int) -> list[Line]:
    """Arousal rises upwards and valence to the right, each from -1 to 1."""
    columns, rows = width - 4, height - 2
    centre_x, centre_y = (columns - 1) // 2, (rows - 1) // 2
    grid = [" " * centre_x + "│" + " " * centre_x] * rows
    grid[centre_y] = "─" * centre_x + "┼" + "─" * centre_x
    for row, left, right in ((0, "tense", "excited"), (-1, "low", "relaxed")):
        grid[row] = left + grid[row][len(left) : -len(right)] + right
    points: dict[int, dict[int, Span]] = {}
    foot = ""
    if lane is not None and lane.trail:
        colour = colour_of(lane.latest.emotion, labels)
        for age, (valence, arousal) in zip(range(len(lane.trail) - 1, -1, -1), lane.trail, strict=True):
            glyph = ("•", colour if age < _RECENT_POINTS else HEADING) if age else ("●", f"bold {colour}")
            row = centre_y - _cell(arousal, centre_y if arousal > 0 else rows - 1 - centre_y)
            points.setdefault(row, {})[centre_x + _cell(valence, centre_x)] = glyph
        foot = "A {1:+.2f}  V {0:+.2f}".format(*lane.trail[-1])
    body = [_overlay(text, points.get(row, {})) for row, text in enumerate(grid)]
    return box([("arousal / valence", HEADING)], body, width, height, foot=foot)


def _cell(value: float, radius: int) -> int:
    return round(min(max(value, -1), 1) * radius)


def _overlay(background: str, points: dict[int, Span]) -> Line:
    line, done = [], 0
    for column in sorted(points):
        line += [(background[done:column], TRACK), points[column]]
        done = column + 1
    return [*line, (background[done:], TRACK)]
