"""The lines above and below the panels: the listening sign, the level or progress, and health."""

from ..canvas import Line, bar, fit, label, spread, tail, wrapped
from ..palette import ACCENT, BAD, GOOD, HEADING, TRACK, WARNING
from ..past import View
from ..state import Board, Session
from ..tally import rule_label, title_of
from ..text import clock

_SIGNS = {
    "listening": ("● LISTENING", GOOD),
    "replaying": ("▶ REPLAYING", ACCENT),
    "no_signal": ("○ NO SIGNAL", WARNING),
    "device_lost": ("○ DEVICE LOST", BAD),
    "gap": ("○ GAP", WARNING),
    "finished": ("■ FINISHED", HEADING),
    "paused": ("‖ PAUSED", WARNING),
    "earlier": ("◀ LOOKING BACK", WARNING),
    "gone": ("○ MONITOR SILENT", BAD),
}
_FLOOR_DB = -60
_METER_CELLS = 16
_SLOW_S = 0.5
_KEYS_FROM_WIDTH = 72
# How long the screen goes on showing clipping, and an alert that has cleared.
_CLIPPED_S, _CLEARED_S = 3, 10
_ALERT_ROWS = 3


def header(board: Board, now: float, width: int, view: View) -> Line:
    """The sign, the source, the input level of a live session, and the time shown."""
    session = board.current(now)
    if session is None:
        return [(" ○ WAITING ", f"bold reverse {HEADING}"), ("  for a monitor", HEADING)]
    text, colour = _sign(session, now)
    time, end = max(session.time - view.behind_s, session.start), session.duration_s
    if session.live and (view.paused or view.behind_s):
        # The microphone is still on, and the screen must not suggest otherwise.
        right: Line = [(f" {_SIGNS['earlier'][0]} ", f"bold reverse {WARNING}")]
        end = session.time
    else:
        text, colour = (
            _SIGNS["paused"] if view.paused else _SIGNS["earlier"] if view.behind_s else (text, colour)
        )
        right = (
            _meter(session, now) if session.live and width >= 60 else _progress(board, session, time, width)
        )
    right += [(f"  {clock(time)}", "bold"), (f" / {clock(end)} " if end else " ", HEADING)]
    source = tail(session.tally.source, width - len(text) - sum(len(part) for part, _ in right) - 6)
    return spread([(f" {text} ", f"bold reverse {colour}"), (f"  {source}", "")], right, width)


def alert_banners(board: Board, width: int) -> list[Line]:
    """A red bar across the screen for each raised alert, newest first; then those that have just cleared."""
    raised: list[str] = []
    cleared: list[str] = []
    for session in board.sessions.values():
        source = f"{tail(session.tally.source, 16)} " if len(board.sessions) > 1 else ""
        for alert, came_at in reversed(session.alerts.values()):
            who = source + label(title_of(alert.speaker, alert.speaker_name), width // 3, pad=False)
            emotion = label(rule_label(alert), 20, pad=False)
            if alert.state == "raised":
                raised.append(f" ALERT  {who} has sounded {emotion.upper()} since {clock(alert.start)}")
            elif session.time - came_at < _CLEARED_S:
                cleared.append(
                    f" Cleared: {who} sounded {emotion}, {clock(alert.start)} to {clock(alert.end)}"
                )
    if len(raised) > _ALERT_ROWS:
        raised[_ALERT_ROWS - 1 :] = [f" ALERT  and {len(raised) - _ALERT_ROWS + 1} more"]
    banners = [[(label(text, width), f"bold reverse {BAD}")] for text in raised]
    return (banners + [fit([(text, WARNING)], width) for text in cleared])[:_ALERT_ROWS]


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
    for session in board.sessions.values():
        if (status := session.status) and status.message and status.state not in ("listening", "gap"):
            return wrapped(status.message, WARNING, width)
        if status and session.time - session.clipped_at < _CLIPPED_S:
            advice = "turn its gain down" if session.live else "verdicts are less sure"
            return wrapped(
                f"The input is clipping ({status.clipped_s:.1f} s so far): {advice}", WARNING, width
            )
    return []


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


def _progress(board: Board, session: Session, time: float, width: int) -> Line:
    line: Line = []
    if board.files is not None and board.files[1] > 1:
        line.append(("{} of {} files done  ".format(*board.files), HEADING))
    if session.duration_s:
        line += bar(time / session.duration_s, width // 5, ACCENT)
    return line
