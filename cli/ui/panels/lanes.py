"""A lane per speaker: name, verdict, timeline, talk time and distance from their baseline."""

import math
from itertools import groupby

from ..canvas import Line, box, cells_in, label, tail
from ..palette import HEADING, TRACK, colour_of
from ..state import HISTORY_S, Lane, Mark, Session
from ..tally import title_of
from ..text import clock

_HOP_S = 0.2
_LIVE_CELL_S = 0.4
_HEIGHTS = "▁▂▃▄▅▆▇"
_VERDICT_WIDTH = 9
_FIGURES = "{:>7} {:>6}"


def lanes_panel(
    sessions: list[Session], focus: Lane | None, width: int, height: int, letters: bool
) -> list[Line]:
    """Timelines are coloured by emotion, and as tall as arousal or, with `letters`, its initial."""
    everyone = [lane for session in sessions for lane in session.lanes.values()]
    recent = sorted(everyone, key=lambda lane: (-lane.heard_at, -lane.latest.end))[: height - 2]
    lanes = [lane for lane in everyone if lane in recent]
    titles = [_title(lane, len(sessions) > 1) for lane in lanes]
    title_width = min(max(map(cells_in, titles), default=2), width // 4)
    cells = max(width - 4 - title_width - _VERDICT_WIDTH - len(_FIGURES.format("", "")) - 4, 1)
    visible = {session: _visible_marks(session, cells) for session in {lane.session for lane in lanes}}
    body = []
    for lane, title in zip(lanes, titles, strict=True):
        labels, emotion = lane.session.tally.labels, lane.latest.emotion
        distance = lane.motif.baseline_distance if lane.motif else None
        marks = visible[lane.session].get(lane.latest.speaker, {})
        body.append([
            (label(title, title_width) + "  ", "bold" if lane is focus else ""),
            (label(emotion or "", _VERDICT_WIDTH) + "  ", colour_of(emotion, labels)),
            *_timeline(marks, cells, labels, letters),
            (_FIGURES.format(clock(lane.talk_s), "-" if distance is None else f"{distance:.1f}"), ""),
        ])  # fmt: skip
    if 2 * len(body) - 1 <= height - 2:
        body = [row for line in body for row in (line, [])]
    foot = [f"{len(everyone) - len(lanes)} more"] if len(everyone) > len(lanes) else []
    foot += [f"timeline {clock(cells * _cell_s(focus.session, cells))}"] if focus else []
    return box([("speakers", HEADING)], body, width, height, "talk  shift", " · ".join(foot))


def _title(lane: Lane, with_source: bool) -> str:
    title = title_of(lane.latest.speaker, lane.latest.speaker_name)
    return f"{tail(lane.session.tally.source, 10)} {title}" if with_source else title


def _cell_s(session: Session, cells: int) -> float:
    """A recording's timeline holds all of it if it can; a live one scrolls."""
    if session.live or not session.duration_s:
        return _LIVE_CELL_S
    return _HOP_S * math.ceil(min(max(session.duration_s, _HOP_S), HISTORY_S) / cells / _HOP_S)


def _visible_marks(session: Session, cells: int) -> dict[str, dict[int, Mark]]:
    cell_s = _cell_s(session, cells)
    # Cells lie on a fixed grid, so the picture slides without shimmering.
    first = max(math.ceil(min(session.time, 1e9) / cell_s - 1e-6) - cells, 0)
    found: dict[str, dict[int, Mark]] = {}
    for mark in reversed(session.marks):
        cell = int(min(max(mark.middle, 0), 1e9) / cell_s) - first
        if cell < 0:
            break
        found.setdefault(mark.speaker, {}).setdefault(cell, mark)
    return found


def _timeline(marks: dict[int, Mark], cells: int, labels: list[str], letters: bool) -> Line:
    line = []
    for key, run in groupby(map(marks.get, range(cells)), lambda mark: (mark.emotion,) if mark else None):
        text = "".join([_glyph(mark, letters) for mark in run])
        line.append((text, colour_of(key[0], labels) if key else TRACK))
    return line


def _glyph(mark: Mark | None, letters: bool) -> str:
    if mark is None:
        return "·"
    if letters and mark.emotion:
        initial = mark.emotion[0] if mark.emotion[0].isascii() and mark.emotion[0].isalnum() else "?"
        return initial.upper() if mark.emotion != "uncertain" else "?"
    return _HEIGHTS[round(min(max(mark.height, 0), 1) * (len(_HEIGHTS) - 1))]
