"""Events condensed to what the page draws."""

from collections.abc import Iterable

import msgspec

from ...stream.events import UNCERTAIN, Event, Status, Update, Utterance

MOMENTS = 10


class PackedGraphs(msgspec.Struct):
    """Bytes, which JSON carries as base64: uint8 heights, little-endian uint16 node pairs, a uint8 matrix."""

    series: bytes
    edges: bytes
    correlations: bytes
    strongest: float


class Turn(msgspec.Struct, omit_defaults=True):
    """One utterance. `trace` has a point for each of its updates: time, arousal and valence."""

    start: float
    end: float
    speaker: str
    emotion: str
    confidence: float | None
    probabilities: dict[str, float]
    dimensions: dict[str, float]
    measures: dict[str, float]
    trace: list[tuple[float, float | None, float | None]]
    channel: int | None = None
    graphs: PackedGraphs | None = None


class Speaker(msgspec.Struct):
    """A name, and seconds of speech by emotion."""

    name: str
    seconds: dict[str, float] = {}


class Session(msgspec.Struct):
    """One recording. `moments` are indices of `turns`, the most intense first."""

    source: str
    start: float
    end: float
    model: str = "unknown"
    labels: list[str] = []
    finished: bool = False
    live: bool = False
    duration_s: float | None = None
    dropped_s: float = 0.0
    # The end of some hop, which places all the others.
    grid_s: float = 0.0
    speakers: dict[str, Speaker] = {}
    turns: list[Turn] = []
    moments: list[int] = []


def condense(events: Iterable[Event]) -> list[Session]:
    """The sessions in order of appearance, each with its turns in order of start."""
    sessions: dict[str, Session] = {}
    # An update's speaker is provisional, so its point waits for the utterance that closes it.
    traces: dict[tuple[str, int | None, int], list[tuple[float, float | None, float | None]]] = {}
    for event in events:
        if not isinstance(event, Status | Update | Utterance):
            continue
        start, end = (event.time, event.time) if isinstance(event, Status) else (event.start, event.end)
        if event.session not in sessions:
            sessions[event.session] = Session(event.source, start, end, live=event.unix_time is not None)
        session = sessions[event.session]
        session.start, session.end = min(session.start, start), max(session.end, end)
        if isinstance(event, Status):
            _add_status(session, event)
        elif isinstance(event, Update):
            session.grid_s = event.end
            traces.setdefault((event.session, event.channel, event.utterance), []).append(_point(event))
        else:
            _add_turn(session, event, traces.pop((event.session, event.channel, event.utterance), []))
    for session in sessions.values():
        session.turns.sort(key=lambda turn: turn.start)
        session.moments = _most_intense(session.turns)
    return list(sessions.values())


def _add_status(session: Session, status: Status) -> None:
    session.model = f"{status.model.name} {status.model.hash}"
    session.labels = status.labels
    session.finished = status.state == "finished"
    session.duration_s = status.duration_s or session.duration_s
    session.dropped_s = status.dropped_s


def _add_turn(
    session: Session, event: Utterance, trace: list[tuple[float, float | None, float | None]]
) -> None:
    emotion = event.emotion or "speech"
    speaker = session.speakers.setdefault(event.speaker, Speaker(event.speaker))
    speaker.name = event.speaker_name or speaker.name
    speaker.seconds[emotion] = speaker.seconds.get(emotion, 0.0) + event.end - event.start
    session.turns.append(
        Turn(
            event.start,
            event.end,
            event.speaker,
            emotion,
            event.confidence,
            {label: round(value, 3) for label, value in event.probabilities.items()},
            {name: round(value, 2) for name, value in event.dimensions.items()},
            {name: float(f"{value:.3g}") for name, value in event.features.items()},
            trace or [_point(event)],
            event.channel,
        )
    )


def _point(event: Update | Utterance) -> tuple[float, float | None, float | None]:
    arousal, valence = event.dimensions.get("arousal"), event.dimensions.get("valence")
    return (
        round((event.start + event.end) / 2, 2),
        arousal and round(arousal, 2),
        valence and round(valence, 2),
    )


def _most_intense(turns: list[Turn]) -> list[int]:
    """Farthest from the centre of the arousal–valence plane; by confidence if the model has no such plane."""

    def intensity(index: int) -> tuple[float, float]:
        turn = turns[index]
        arousal, valence = turn.dimensions.get("arousal", 0.0), turn.dimensions.get("valence", 0.0)
        return arousal * arousal + valence * valence, turn.confidence or 0.0

    emotional = [
        index for index, turn in enumerate(turns) if turn.emotion.lower() not in ("neutral", UNCERTAIN)
    ]
    return sorted(emotional, key=intensity, reverse=True)[:MOMENTS]
