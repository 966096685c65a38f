"""The whole screen, laid out for any size and complete from 80 by 24."""

from collections.abc import Callable
from typing import Any

from .canvas import Line, fit
from .panels.help import help_panel
from .panels.lanes import lanes_panel
from .panels.motif import SHORT_HEIGHT, TALL_HEIGHT, motif_panel
from .panels.plane import plane_panel
from .panels.status import alert_banners, header, health, trouble
from .panels.verdict import verdict_panel
from .past import View, board_at
from .state import FADED_S, FAINT_S, Board, Lane

_MIN_LANE_ROWS = 3
_PLANE_FROM_WIDTH = 64
_NOW = View()


class Frame:
    """Draws a board. A panel is drawn again only when what it shows has changed."""

    def __init__(self, board: Board, letters: bool = False) -> None:
        self._board = board
        self._letters = letters
        self._drawn: dict[str, tuple[Any, list[Line]]] = {}

    def draw(
        self, now: float, width: int, height: int, message: list[Line], keys: Line, view: View = _NOW
    ) -> list[Line]:
        """Exactly `height` lines of `width` cells. Alerts and health are the present's, whatever the view."""
        board = self._board
        lines = [fit(header(board, now, width, view), width), *alert_banners(board, width)]
        below = [
            fit(line, width) for line in trouble(board, now, width) + message or [[]] * (len(lines) == 1)
        ]
        below.append(health(board.current(now), keys, width))
        room = height - len(lines) - len(below)
        if room >= _MIN_LANE_ROWS and width >= 30:
            if view.help:
                lines += help_panel(view.help, width, room)
            else:
                lines += self._panels(board_at(board, view.behind_s, now), now, width, room)
        lines += [fit([], width)] * (height - len(lines) - len(below))
        return (lines + below)[:height]

    def _panels(self, board: Board, now: float, width: int, room: int) -> list[Line]:
        focus, session = board.focus, board.current(now)
        labels = (focus.session if focus else session).tally.labels if session else []
        top = min(max(len(labels), 6) + 4, room - _MIN_LANE_ROWS, 19)
        top = top if top >= 7 else 0
        spare = room - top - _MIN_LANE_ROWS
        motif = TALL_HEIGHT if spare >= TALL_HEIGHT + 5 else SHORT_HEIGHT if spare >= SHORT_HEIGHT else 0
        # On a tall screen the plane gets finer steps, once every speaker has a lane.
        lanes = sum(len(session.lanes) for session in board.sessions.values())
        top += 2 * min(max(spare - motif - 2 * max(lanes, 3), 0) // 2, 3) if top else 0
        silent_s = int(min(focus.silent_s(now), 1e9)) if focus and focus.silent_s(now) >= FAINT_S else 0
        latest = focus.motif if focus else None
        shown = (focus and (focus.latest, focus.speaking), latest, silent_s, labels, width, top)
        lines = (
            list(self._cached("top", shown, lambda: _top(focus, labels, width, top, silent_s))) if top else []
        )
        sessions = list(board.sessions.values())
        lines += lanes_panel(sessions, focus, width, room - top - motif, self._letters, now)
        if motif:
            drawn = (latest, focus.title if focus else "", width, motif)
            lines += self._cached("motif", drawn, lambda: motif_panel(*drawn))
        return lines

    def _cached(self, name: str, shown: Any, draw: Callable[[], list[Line]]) -> list[Line]:
        if name not in self._drawn or self._drawn[name][0] != shown:
            self._drawn[name] = (shown, draw())
        return self._drawn[name][1]


def _top(focus: Lane | None, labels: list[str], width: int, height: int, silent_s: int) -> list[Line]:
    if width < _PLANE_FROM_WIDTH or (focus is not None and not focus.trail):
        return verdict_panel(focus, labels, width, height, silent_s)
    plane_width = max(min(width // 3, 3 * height), 25) - 1 | 1
    left = verdict_panel(focus, labels, width - plane_width, height, silent_s)
    right = plane_panel(focus if silent_s < FADED_S else None, labels, plane_width, height)
    return [a + b for a, b in zip(left, right, strict=True)]
