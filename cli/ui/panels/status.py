"""The lines above and below the panels: the listening sign, the level or progress, and health."""

from ..canvas import Line, bar, label, spread, tail, wrapped
from ..palette import ACCENT, BAD, GOOD, HEADING, TRACK, WARNING
from ..state import Board, Session
from ..text import clock

_SIGNS = {
    "listening": ("● LISTENING", GOOD),
    "replaying": ("▶ REPLAYING", ACCENT),
    "no_signal": ("○ NO SIGNAL", WARNING),
    "device_lost": ("○ DEVICE LOST", BAD),
    "gap": ("○ GAP", WARNING),
    "finished": ("■ FINISHED", HEADING),
    "gone": ("○ MONITOR SILENT", BAD),
}
_FLOOR_DB = -60
_METER_CELLS = 16
_SLOW_S = 0.5
_KEYS_FROM_WIDTH = 72


def header(board: Board, now: float, width: int) -> Line:
    """The sign, the source, the input level of a live session, and the time."""
    session = board.current(now)
    if session is None:
        return [(" ○ WAITING ", f"bold reverse {HEADING}"), ("  for a monitor", HEADING)]
    text, colour = _sign(session, now)
    right = _meter(session, now) if session.live and width >= 60 else _progress(board, session, width)
    right.append((f"  {clock(session.time)}", "bold"))
    right.append((f" / {clock(session.duration_s)} " if session.duration_s else " ", HEADING))
    source = tail(session.tally.source, width - len(text) - sum(len(part) for part, _ in right) - 6)
    return spread([(f" {text} ", f"bold reverse {colour}"), (f"  {source}", "")], right, width)


def health(session: Session | None, keys: Line, width: int) -> Line:
    """Lag, dropped audio, the model and where it runs; and the keys that work."""
    line: Line = [(" tonegraph", "bold")]
    if session is not None and (status := session.status) is not None:
        if status.lag_s is not None:
            lag = f"  lag {min(status.lag_s, 999) * 1000:.0f} ms"
            line.append((lag, WARNING if status.lag_s > _SLOW_S else HEADING))
        line.append((f"  dropped {status.dropped_s:.1f} s", WARNING if status.dropped_s else HEADING))
        place = f" on {status.device}" if status.device else ""
        line.append((f"  {label(status.model.name + place, 30, pad=False)}", HEADING))
    return spread(line, keys if width >= _KEYS_FROM_WIDTH else [], width)


def trouble(board: Board, now: float, width: int) -> list[Line]:
    """What is wrong with the input; or, with several monitors, how each one is."""
    if len(board.sessions) > 1:
        line = []
        for session in list(board.sessions.values())[:width]:
            text, colour = _sign(session, now)
            line += [(f" {text.lower()}", colour), (f" {tail(session.tally.source, 16)} ", HEADING)]
        return [line]
    status = next((session.status for session in board.sessions.values()), None)
    if status is not None and status.message and status.state not in ("listening", "gap"):
        return wrapped(status.message, WARNING, width)
    return wrapped(
        "The input is clipping: turn its gain down" if status and status.clipping else "", WARNING, width
    )


def _sign(session: Session, now: float) -> tuple[str, str]:
    state = session.state(now)
    if state in ("listening", "gap") and not session.live:
        state = "replaying"
    return _SIGNS.get(state) or (f"○ {label(state.upper(), 16, pad=False)}", HEADING)


def _meter(session: Session, now: float) -> Line:
    status = session.status
    if status is None or status.level_db is None or session.state(now) in ("gone", "device_lost"):
        return [("level ", HEADING), ("·" * _METER_CELLS + " " * 8, TRACK)]
    level_db = min(max(status.level_db, -120), 0)
    lit = round(max(1 - level_db / _FLOOR_DB, 0) * _METER_CELLS)
    colour = BAD if status.clipping else WARNING if level_db > -9 else GOOD
    return [
        ("level ", HEADING),
        ("■" * lit, colour),
        ("·" * (_METER_CELLS - lit), TRACK),
        (f"{level_db:5.0f} dB", HEADING),
    ]


def _progress(board: Board, session: Session, width: int) -> Line:
    line: Line = []
    if board.files is not None and board.files[1] > 1:
        line.append(("{} of {} files done  ".format(*board.files), HEADING))
    if session.duration_s:
        line += bar(session.time / session.duration_s, width // 5, ACCENT)
    return line
