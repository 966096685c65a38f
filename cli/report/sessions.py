"""Events condensed to what the page draws."""

from collections import defaultdict
from collections.abc import Iterable

import msgspec

from ...stream.events import Alert, Event, Mark, Status, Update, Utterance

# Time, arousal and valence.
Point = tuple[float, float | None, float | None]


class PackedGraphs(msgspec.Struct):
    """Bytes, which JSON carries as base64: uint8 heights, little-endian uint16 node pairs, a uint8 matrix."""

    series: bytes
    edges: bytes
    correlations: bytes
    strongest: float


class Turn(msgspec.Struct, omit_defaults=True):
    """One utterance. `speaker` is an index of the session's, and `trace` has a point for each update."""

    utterance: int
    start: float
    end: float
    speaker: int
    emotion: str | None
    probabilities: dict[str, float]
    dimensions: dict[str, float]
    measures: dict[str, float]
    trace: list[Point]
    channel: int | None = None
    text: str | None = None
    graphs: PackedGraphs | None = None


class Speaker(msgspec.Struct):
    """An id such as S1, and the name that events gave it."""

    id: str
    name: str | None = None


class AlertSpan(msgspec.Struct):
    """An alert from its start until it cleared."""

    rule: str
    speaker: int
    start: float
    end: float


class Session(msgspec.Struct):
    """One recording. `missing` counts the utterances that its log lacks."""

    id: str
    source: str
    start: float
    end: float
    live: bool = False
    model: str = "unknown"
    labels: list[str] = []
    finished: bool = False
    missing: int = 0
    duration_s: float | None = None
    dropped_s: float = 0.0
    clipped_s: float = 0.0
    # What decoding found, such as a file that was cut short.
    remark: str | None = None
    # What the user chose to analyse, counted from 1.
    track: int | None = None
    channel: int | None = None
    # Whether the turns are the user's own segments.
    segmented: bool = False
    # The end of some hop, which places all the others.
    grid_s: float = 0.0
    speakers: list[Speaker] = []
    turns: list[Turn] = []
    alerts: list[AlertSpan] = []
    marks: list[float] = []


def condense(events: Iterable[Event]) -> list[Session]:
    """The sessions in order of appearance, each with its turns in order of start."""
    latest: dict[str, _Condenser] = {}
    condensers = []
    for event in events:
        if not isinstance(event, Status | Update | Utterance | Alert | Mark):
            continue
        start, end = (
            (event.time, event.time) if isinstance(event, Status | Mark) else (event.start, event.end)
        )
        # A client may give a later call the same id.
        if event.session not in latest or (isinstance(event, Status) and event.seq == 0):
            session = Session(event.session, event.source, start, end, live=event.unix_time is not None)
            latest[event.session] = _Condenser(session)
            condensers.append(latest[event.session])
        latest[event.session].take(event, start, end)
    return [condenser.finish() for condenser in condensers]


class _Condenser:
    def __init__(self, session: Session) -> None:
        self._session = session
        self._speakers: dict[str, int] = {}
        # An update's speaker is provisional, so its point waits for the utterance that closes it.
        self._traces: dict[tuple[int | None, int], list[Point]] = defaultdict(list)
        self._raised: dict[tuple[str, str], AlertSpan] = {}
        self._utterances_sent = 0

    def take(self, event: Event, start: float, end: float) -> None:
        session = self._session
        session.start, session.end = min(session.start, start), max(session.end, end)
        if isinstance(event, Status):
            session.model = f"{event.model.name} {event.model.hash}"
            session.labels = event.labels
            session.finished = event.state == "finished"
            session.duration_s = event.duration_s or session.duration_s
            session.dropped_s, session.clipped_s = event.dropped_s, event.clipped_s
            session.remark = event.message if session.finished else None
            settings = event.settings or {}
            session.segmented |= bool(settings.get("segments"))
            for name in ("track", "channel"):
                if isinstance(number := settings.get(name), int) and number > 0:
                    setattr(session, name, number)
        elif isinstance(event, Update):
            session.grid_s = event.end
            arousal, valence = event.dimensions.get("arousal"), event.dimensions.get("valence")
            self._traces[event.channel, event.utterance].append(
                (round((start + end) / 2, 2), arousal and round(arousal, 2), valence and round(valence, 2))
            )
        elif isinstance(event, Utterance):
            self._add_turn(event)
        elif isinstance(event, Alert):
            self._add_alert(event)
        elif isinstance(event, Mark):
            session.marks.append(event.time)

    def finish(self) -> Session:
        session = self._session
        session.turns.sort(key=lambda turn: turn.start)
        session.missing = max(self._utterances_sent - len(session.turns), 0)
        for alert in self._raised.values():
            alert.end = session.end
        return session

    def _speaker(self, event: Utterance | Alert) -> int:
        speakers = self._session.speakers
        index = self._speakers.setdefault(event.speaker, len(speakers))
        if index == len(speakers):
            speakers.append(Speaker(event.speaker))
        # A profile's name is one voice's at a time, while everyone on a named channel shares its name.
        for other in speakers if event.speaker_name and not event.channel else ():
            other.name = None if other.name == event.speaker_name else other.name
        speakers[index].name = event.speaker_name or speakers[index].name
        return index

    def _add_turn(self, event: Utterance) -> None:
        self._utterances_sent = max(self._utterances_sent, event.seq + 1)
        self._session.turns.append(
            Turn(
                event.utterance,
                event.start,
                event.end,
                self._speaker(event),
                event.emotion,
                {label: round(value, 3) for label, value in event.probabilities.items()},
                {name: round(value, 3) for name, value in event.dimensions.items()},
                {name: float(f"{value:.3g}") for name, value in event.features.items()},
                self._traces.pop((event.channel, event.utterance), []),
                event.channel,
                event.text,
            )
        )

    def _add_alert(self, event: Alert) -> None:
        alert = self._raised.pop((event.rule, event.speaker), None)
        if alert is None:
            alert = AlertSpan(event.rule, self._speaker(event), event.start, event.end)
            self._session.alerts.append(alert)
        alert.end = event.end
        if event.state == "raised":
            self._raised[event.rule, event.speaker] = alert
