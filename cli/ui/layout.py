"""The whole screen, laid out for any size and complete from 80 by 24."""

from collections.abc import Callable
from typing import Any

from .canvas import Line, fit
from .panels.lanes import lanes_panel
from .panels.motif import SHORT_HEIGHT, TALL_HEIGHT, motif_panel
from .panels.plane import plane_panel
from .panels.status import header, health, trouble
from .panels.verdict import verdict_panel
from .state import Board

_MIN_LANE_ROWS = 3
_PLANE_FROM_WIDTH = 64


class Frame:
    """Draws a board. A panel is drawn again only when what it shows has changed."""

    def __init__(self, board: Board, letters: bool = False) -> None:
        self._board = board
        self._letters = letters
        self._drawn: dict[str, tuple[Any, list[Line]]] = {}

    def draw(self, now: float, width: int, height: int, message: list[Line], keys: Line) -> list[Line]:
        """Exactly `height` lines of `width` cells."""
        board, focus, session = self._board, self._board.focus, self._board.current(now)
        lines = [fit(header(board, now, width), width)]
        below = [fit(line, width) for line in trouble(board, now, width) + message or [[]]]
        below.append(health(session, keys, width))
        room = height - 1 - len(below)
        if room >= _MIN_LANE_ROWS and width >= 30:
            labels = (focus.session if focus else session).tally.labels if session else []
            top = min(max(len(labels), 6) + 4, room - _MIN_LANE_ROWS, 19)
            top = top if top >= 7 else 0
            spare = room - top - _MIN_LANE_ROWS
            motif = TALL_HEIGHT if spare >= TALL_HEIGHT + 5 else SHORT_HEIGHT if spare >= SHORT_HEIGHT else 0
            # On a tall screen the plane gets finer steps, once every speaker has a lane.
            lanes = sum(len(session.lanes) for session in board.sessions.values())
            top += 2 * min(max(spare - motif - 2 * max(lanes, 3), 0) // 2, 3) if top else 0
            shown = (focus and (focus.latest, focus.speaking), labels, width, top)
            lines += self._cached("top", shown, lambda: self._top(labels, width, top)) if top else []
            lines += lanes_panel(
                list(board.sessions.values()), focus, width, room - top - motif, self._letters
            )
            latest = focus.motif if focus else None
            if motif:
                lines += self._cached(
                    "motif", (latest, width, motif), lambda: motif_panel(latest, width, motif)
                )
        lines += [fit([], width)] * (height - len(lines) - len(below))
        return (lines + below)[:height]

    def _top(self, labels: list[str], width: int, height: int) -> list[Line]:
        focus = self._board.focus
        if width < _PLANE_FROM_WIDTH or (focus is not None and not focus.trail):
            return verdict_panel(focus, labels, width, height)
        plane_width = max(min(width // 3, 3 * height), 25) - 1 | 1
        left = verdict_panel(focus, labels, width - plane_width, height)
        return [a + b for a, b in zip(left, plane_panel(focus, labels, plane_width, height), strict=True)]

    def _cached(self, name: str, shown: Any, draw: Callable[[], list[Line]]) -> list[Line]:
        if name not in self._drawn or self._drawn[name][0] != shown:
            self._drawn[name] = (shown, draw())
        return self._drawn[name][1]
