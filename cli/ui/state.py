"""What the screen knows, built from events alone and bounded in size."""

import math
from collections import deque
from dataclasses import dataclass, field

from ...stream.events import Alert, Estimate, Event, Mark, Motif, Status, Update, Utterance
from .history import History
from .tally import SessionTally, Tallies

# Five minutes of updates: the longest stretch that a timeline shows.
HISTORY_S = 300
# A live monitor sends a status five times a second; one that is quiet for this long is gone.
_STALE_S = 2.5
# Who has the big panel keeps it through interruptions, while they are still talking.
_FOCUS_S = 1.0
# After this much silence a speaker's emotion is drawn faint, and then not at all.
FAINT_S, FADED_S = 10, 30
_TRAIL_POINTS = 25
_MAX_LANES = _MAX_ALERTS = 32


@dataclass(slots=True)
class Hop:
    """One hop of speech on a timeline."""

    middle: float
    utterance: int
    speaker: str
    emotion: str | None
    height: float


@dataclass(eq=False)
class Session:
    """One monitor's run or one recording."""

    tally: SessionTally
    heard_at: float = 0.0
    live: bool = False
    start: float = 0.0
    time: float = 0.0
    clipped_at: float = -math.inf
    duration_s: float | None = None
    status: Status | None = None
    hops: deque[Hop] = field(default_factory=lambda: deque(maxlen=5 * HISTORY_S))
    lanes: dict[str, Lane] = field(default_factory=dict)
    history: History = field(default_factory=History)
    # The latest alert event of each speaker and rule, and the session's time when it came.
    alerts: dict[tuple[str, str], tuple[Alert, float]] = field(default_factory=dict)

    def state(self, now: float) -> str:
        """The status's state, or `gone` for a live monitor that went quiet without finishing."""
        state = "listening" if self.status is None else self.status.state
        return "gone" if self.live and state != "finished" and now - self.heard_at > _STALE_S else state


@dataclass(eq=False)
class Lane:
    """One speaker."""

    session: Session
    latest: Estimate
    run_start: float
    final: Utterance | None = None
    heard_at: float = 0.0
    motif: Motif | None = None
    trail: deque[tuple[float, float]] = field(default_factory=lambda: deque(maxlen=_TRAIL_POINTS))
    talk_s: float = 0.0
    speaking_until: float = -math.inf

    @property
    def speaking(self) -> bool:
        return self.session.time < self.speaking_until

    @property
    def title(self) -> str:
        return self.session.tally.names.title(self.latest.speaker)

    def silent_s(self, now: float) -> float:
        """A live monitor that has stopped sending still grows stale."""
        unheard_s = now - self.session.heard_at if self.session.live else 0.0
        return self.session.time - self.latest.end + unheard_s

    def take(self, estimate: Estimate) -> None:
        """Follow the speaker's next estimate."""
        self.latest = estimate
        self.speaking_until = estimate.end + _FOCUS_S if isinstance(estimate, Update) else -math.inf
        arousal, valence = estimate.dimensions.get("arousal"), estimate.dimensions.get("valence")
        if arousal is not None and valence is not None:
            self.trail.append((valence, arousal))

    def count_talk(self) -> None:
        """The finished utterances, and the open one."""
        tally = self.session.tally.speakers.get(self.latest.speaker)
        open_s = self.latest.end - self.run_start if isinstance(self.latest, Update) else 0.0
        self.talk_s = (tally.talk_s if tally else 0.0) + open_s


class Board:
    """`now` is seconds on any steady clock."""

    def __init__(self) -> None:
        self.tallies = Tallies()
        self.sessions: dict[str, Session] = {}
        self.focus: Lane | None = None
        self.files: tuple[int, int] | None = None

    def take(self, event: Event, now: float) -> None:
        """Update from the next event."""
        tally = self.tallies.add(event)
        session = self.sessions.get(event.session)
        if session is None:
            self._clear_ended(now)
            session = self.sessions[event.session] = Session(tally)
            session.start = event.time if isinstance(event, Status) else 0.0
        if not isinstance(event, Mark):
            session.heard_at, session.live = now, event.unix_time is not None
        if isinstance(event, Status):
            if event.clipping or event.clipped_s > (session.status or event).clipped_s:
                session.clipped_at = event.time
            session.status, session.time = event, max(session.time, event.time)
            session.duration_s = event.duration_s or session.duration_s
        elif isinstance(event, Estimate):
            session.time = max(session.time, event.end)
            self._take_estimate(session, event, now)
        elif isinstance(event, Motif) and event.speaker in session.lanes:
            session.lanes[event.speaker].motif = event
            session.history.add_motif(event)
        elif isinstance(event, Alert):
            session.alerts.pop((event.speaker, event.rule), None)
            session.alerts[event.speaker, event.rule] = event, session.time
            if len(session.alerts) > _MAX_ALERTS:
                del session.alerts[
                    min(session.alerts, key=lambda key: session.alerts[key][0].state == "raised")
                ]

    def current(self, now: float) -> Session | None:
        """The header's session: the focused speaker's, unless it is over and another is not."""
        running = [s for s in self.sessions.values() if s.state(now) not in ("finished", "gone")]
        if self.focus is not None and (self.focus.session in running or not running):
            return self.focus.session
        return next(reversed(running or self.sessions.values()), None)

    def _clear_ended(self, now: float) -> None:
        for key, session in list(self.sessions.items()):
            if key not in self.tallies or session.state(now) in ("finished", "gone"):
                del self.sessions[key]
                if self.focus is not None and self.focus.session is session:
                    self.focus = None

    def _take_estimate(self, session: Session, estimate: Estimate, now: float) -> None:
        lane = session.lanes.setdefault(estimate.speaker, Lane(session, estimate, estimate.start))
        if estimate.utterance != lane.latest.utterance:
            lane.run_start = estimate.start
        lane.take(estimate)
        lane.count_talk()
        lane.heard_at = now
        arousal = estimate.dimensions.get("arousal")
        height = (1 + arousal) / 2 if arousal is not None else estimate.confidence or 0.5
        if isinstance(estimate, Utterance):
            lane.final = estimate
            session.history.add_utterance(estimate, height, lane.talk_s)
            _settle(session, estimate)
        else:
            middle = estimate.start / 2 + estimate.end / 2
            session.hops.append(Hop(middle, estimate.utterance, estimate.speaker, estimate.emotion, height))
        if len(session.lanes) > _MAX_LANES:
            del session.lanes[min(session.lanes, key=lambda speaker: session.lanes[speaker].latest.end)]
        if self.focus is None or not _holds_floor(self.focus, lane, now):
            self.focus = lane


def _holds_floor(focus: Lane, newcomer: Lane, now: float) -> bool:
    same_run = focus.session is newcomer.session and focus.latest.utterance == newcomer.latest.utterance
    return focus.speaking and now - focus.heard_at <= _FOCUS_S and not same_run


def _settle(session: Session, utterance: Utterance) -> None:
    """Move the utterance's hops to its final speaker, and drop a lane that only a provisional one had."""
    for hop in reversed(session.hops):
        if hop.utterance == utterance.utterance:
            hop.speaker = utterance.speaker
        elif hop.middle < utterance.start - _FOCUS_S:
            break
    for speaker, lane in list(session.lanes.items()):
        if lane.latest.utterance != utterance.utterance:
            continue
        if lane.final is None:
            del session.lanes[speaker]
        else:
            lane.latest, lane.speaking_until = lane.final, -math.inf
            lane.count_talk()
