"""Looking back: which moment the screen shows, and the board as it was then."""

import math
from collections import deque
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from ...core.timing import HOP_S
from .history import Entry
from .state import HISTORY_S, Board, Hop, Lane, Session

if TYPE_CHECKING:
    from ...stream.replay.playback import Playback


class View(NamedTuple):
    """What the user has asked to see. `help` is the keys, while the help is open."""

    behind_s: float = 0.0
    paused: bool = False
    help: dict[str, str] | None = None


class Cursor:
    """In a paced replay, keys move its playhead. Otherwise they hold the picture at a moment."""

    def __init__(self) -> None:
        self._held: tuple[Session, float] | None = None

    def view(self, current: Session | None, playback: Playback | None) -> View:
        if playback is not None:
            return View(playback.behind_s, playback.paused)
        if self._held is None:
            return View()
        session, time = self._held
        if session is not current and session.status and session.status.state == "finished":
            self._held = None
        return View(session.time - time, paused=True)

    def toggle_pause(self, session: Session, playback: Playback | None) -> None:
        if playback is not None:
            playback.toggle_pause()
        else:
            self._held = None if self._held else (session, session.time)

    def move(self, seconds: float, session: Session, playback: Playback | None) -> None:
        """Infinite moves go to the start and to the present."""
        behind_s = self.view(session, playback).behind_s
        seconds = behind_s if seconds == math.inf else max(seconds, session.start - session.time + behind_s)
        if playback is not None:
            playback.seek(seconds)
        else:
            self._held = (session, session.time - behind_s + seconds) if seconds < behind_s else None


def board_at(board: Board, behind_s: float, now: float) -> Board:
    """The board of `behind_s` ago, with each utterance's final verdict."""
    if not behind_s:
        return board
    past = Board()
    for key, session in board.sessions.items():
        past.sessions[key] = _session_at(session, max(session.time - behind_s, session.start), now)
    lanes = (lane for session in past.sessions.values() for lane in session.lanes.values())
    past.focus = min(lanes, key=lambda lane: (not lane.speaking, lane.silent_s(now)), default=None)
    return past


def _session_at(session: Session, time: float, now: float) -> Session:
    past = replace(session, time=time, heard_at=now, lanes={}, hops=deque(), alerts={})
    # Updates are kept only for the last few minutes. Before those, an utterance is drawn as one block.
    updates_from = session.hops[0].middle if session.hops else math.inf
    latest: dict[str, Entry] = {}
    blocks: list[Hop] = []
    for entry in session.history:
        if entry.start <= time:
            latest[entry.speaker] = entry
            if entry.end > time - HISTORY_S and entry.start < updates_from:
                blocks += _hops_of(entry, time - HISTORY_S, min(time, updates_from))
    past.hops.extend(sorted(blocks, key=lambda hop: hop.middle))
    past.hops.extend(hop for hop in session.hops if hop.middle <= time)
    for speaker, entry in latest.items():
        past.lanes[speaker] = _lane_of(past, entry)
    # The utterance that is still open is in no history.
    for speaker, lane in session.lanes.items():
        if lane.latest is not lane.final and lane.run_start <= time:
            past.lanes[speaker] = replace(lane, session=past, heard_at=0.0)
    return past


def _hops_of(entry: Entry, start: float, end: float) -> list[Hop]:
    numbers = range(round(max(entry.start, start) / HOP_S), round(min(entry.end, end) / HOP_S))
    return [Hop((n + 0.5) * HOP_S, -1, entry.speaker, entry.emotion, entry.height) for n in numbers]


def _lane_of(session: Session, entry: Entry) -> Lane:
    lane = Lane(session, entry.utterance, entry.start, motif=entry.motif)
    lane.take(lane.latest)
    lane.speaking_until, lane.talk_s = entry.end, entry.talk_s - max(entry.end - session.time, 0)
    return lane
