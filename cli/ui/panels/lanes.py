"""A lane per speaker: name, verdict, timeline, talk time, and their baseline's settling and distance."""

import math
from itertools import groupby

from ..canvas import Line, Span, box, cells_in, label, tail
from ..palette import ACCENT, BAD, HEADING, TRACK, colour_of
from ..state import FADED_S, FAINT_S, HISTORY_S, Hop, Lane, Session
from ..text import clock

_HOP_S = 0.2
_LIVE_CELL_S = 0.4
_HEIGHTS = "▁▂▃▄▅▆▇"
_VERDICT_WIDTH = 9
_FIGURES = "{:>7} {:>5} {:>6}"
_ALERTED = f"bold reverse {BAD}"
_MARK = "┃"


def lanes_panel(
    sessions: list[Session], focus: Lane | None, width: int, height: int, letters: bool, now: float
) -> list[Line]:
    """Timelines are coloured by emotion, and as tall as arousal or, with `letters`, its initial."""
    everyone = [lane for session in sessions for lane in session.lanes.values()]
    recent = sorted(everyone, key=lambda lane: (-lane.heard_at, -lane.latest.end))[: height - 2]
    lanes = [lane for lane in everyone if lane in recent]
    titles = [_title(lane, len(sessions) > 1) for lane in lanes]
    title_width = min(max(map(cells_in, titles), default=2), width // 4)
    cells = max(width - 4 - title_width - _VERDICT_WIDTH - len(_FIGURES.format("", "", "")) - 4, 1)
    visible = {session: _visible(session, cells) for session in {lane.session for lane in lanes}}
    body = []
    for lane, title in zip(lanes, titles, strict=True):
        hops, marks = visible[lane.session]
        alerted = any(
            alert.speaker == lane.latest.speaker and alert.state == "raised"
            for alert, _ in lane.session.alerts.values()
        )
        body.append([
            (label(title, title_width), _ALERTED if alerted else "bold" if lane is focus else ""),
            _verdict(lane, now),
            *_timeline(hops.get(lane.latest.speaker, {}), marks, cells, lane.session.tally.labels, letters),
            (_figures(lane), ""),
        ])  # fmt: skip
    if 2 * len(body) - 1 <= height - 2:
        body = [row for line in body for row in (line, [])]
    foot = [f"{len(everyone) - len(lanes)} more"] if len(everyone) > len(lanes) else []
    foot += [f"timeline {clock(cells * _cell_s(focus.session, cells))}"] if focus else []
    return box([("speakers", HEADING)], body, width, height, "talk  base  shift", " · ".join(foot))


def _verdict(lane: Lane, now: float) -> Span:
    silent_s, emotion = lane.silent_s(now), lane.latest.emotion
    text = "silent" if silent_s >= FADED_S else emotion or ""
    style = TRACK if silent_s >= FAINT_S else colour_of(emotion, lane.session.tally.labels)
    return f"  {label(text, _VERDICT_WIDTH)}  ", style


def _figures(lane: Lane) -> str:
    settled, distance = (
        (lane.motif.baseline_settled, lane.motif.baseline_distance) if lane.motif else (None, None)
    )
    return _FIGURES.format(
        clock(lane.talk_s),
        "-" if settled is None else f"{min(max(settled, 0), 1):.0%}",
        "-" if distance is None else f"{distance:.1f}",
    )


def _title(lane: Lane, with_source: bool) -> str:
    return f"{tail(lane.session.tally.source, 10)} {lane.title}" if with_source else lane.title


def _cell_s(session: Session, cells: int) -> float:
    """A recording's timeline holds all of it if it can; a live one scrolls."""
    if session.live or not session.duration_s:
        return _LIVE_CELL_S
    return _HOP_S * math.ceil(min(max(session.duration_s, _HOP_S), HISTORY_S) / cells / _HOP_S)


def _visible(session: Session, cells: int) -> tuple[dict[str, dict[int, Hop]], set[int]]:
    """Each speaker's hops by cell, and the cells that the user marked."""
    cell_s = _cell_s(session, cells)
    # Cells lie on a fixed grid, so the picture slides without shimmering.
    end = math.ceil(min(session.time, 1e9) / cell_s - 1e-6)
    first = max(end - cells, 0)
    found: dict[str, dict[int, Hop]] = {}
    for hop in reversed(session.hops):
        cell = int(min(max(hop.middle, 0), 1e9) / cell_s) - first
        if cell < 0:
            break
        found.setdefault(hop.speaker, {}).setdefault(cell, hop)
    marks = {min(int(time / cell_s), end - 1) - first for time in session.tally.marks if time <= session.time}
    return found, marks


def _timeline(hops: dict[int, Hop], marks: set[int], cells: int, labels: list[str], letters: bool) -> Line:
    def cell(index: int) -> Span:
        if index in marks:
            return _MARK, ACCENT
        hop = hops.get(index)
        return (_glyph(hop, letters), colour_of(hop.emotion, labels)) if hop else ("·", TRACK)

    runs = groupby(map(cell, range(cells)), lambda span: span[1])
    return [("".join([glyph for glyph, _ in run]), style) for style, run in runs]


def _glyph(hop: Hop, letters: bool) -> str:
    if letters and hop.emotion:
        initial = hop.emotion[0] if hop.emotion[0].isascii() and hop.emotion[0].isalnum() else "?"
        return initial.upper() if hop.emotion != "uncertain" else "?"
    return _HEIGHTS[round(min(max(hop.height, 0), 1) * (len(_HEIGHTS) - 1))]
