"""Per-speaker totals of a session, for the lanes and the closing summary."""

from collections import OrderedDict
from dataclasses import dataclass, field

from ...stream.events import Event, Status, Utterance
from .text import clock

# Bounds on what a faulty publisher can make us keep.
MAX_SESSIONS = 64
_MAX_SPEAKERS = 256
_MAX_KEYS = 32


@dataclass
class SpeakerTally:
    """Seconds of speech in all and by emotion, and the dimensions weighted by seconds."""

    title: str = ""
    talk_s: float = 0.0
    utterances: int = 0
    emotion_s: dict[str, float] = field(default_factory=dict)
    dimension_sums: dict[str, float] = field(default_factory=dict)

    def add(self, utterance: Utterance) -> None:
        seconds = min(max(utterance.end - utterance.start, 0.0), 1e6)
        self.title = title_of(utterance.speaker, utterance.speaker_name)
        self.talk_s += seconds
        self.utterances += 1
        if utterance.emotion is not None:
            _accumulate(self.emotion_s, utterance.emotion, seconds)
        for name, value in utterance.dimensions.items():
            _accumulate(self.dimension_sums, name, value * seconds)

    @property
    def shares(self) -> list[tuple[str, float]]:
        """Each emotion's share of the talk time, largest first."""
        shares = [(emotion, seconds / (self.talk_s or 1)) for emotion, seconds in self.emotion_s.items()]
        return sorted(shares, key=lambda share: -share[1])

    @property
    def amount(self) -> str:
        return f"{clock(self.talk_s)} in {self.utterances} utterance{'s' * (self.utterances != 1)}"

    @property
    def dimensions(self) -> str:
        return describe_dimensions({name: s / (self.talk_s or 1) for name, s in self.dimension_sums.items()})


@dataclass
class SessionTally:
    """One recording or live run."""

    source: str
    time: float = 0.0
    dropped_s: float = 0.0
    labels: list[str] = field(default_factory=list)
    speakers: dict[str, SpeakerTally] = field(default_factory=dict)

    def add(self, event: Event) -> None:
        if isinstance(event, Status):
            self.time, self.dropped_s, self.labels = event.time, event.dropped_s, event.labels[:_MAX_KEYS]
        elif isinstance(event, Utterance):
            self.time = max(self.time, event.end)
            if event.speaker in self.speakers or len(self.speakers) < _MAX_SPEAKERS:
                self.speakers.setdefault(event.speaker, SpeakerTally()).add(event)

    @property
    def overview(self) -> str:
        count = len(self.speakers)
        heard = f"{count} speaker{'s' * (count != 1)}" if count else "no speech found"
        return f"{clock(self.time)}, {heard}" + (
            f", {self.dropped_s:.1f} s dropped" if self.dropped_s else ""
        )


class Tallies(OrderedDict[str, SessionTally]):
    """The most recently active sessions by id."""

    forgotten = 0

    def add(self, event: Event) -> SessionTally:
        if event.session not in self:
            self[event.session] = SessionTally(event.source)
            if len(self) > MAX_SESSIONS:
                self.popitem(last=False)
                self.forgotten += 1
        self.move_to_end(event.session)
        self[event.session].add(event)
        return self[event.session]


def title_of(speaker: str, name: str | None) -> str:
    """A speaker as the user sees them: S1, or S1 Anna."""
    return f"{speaker} {name}" if name else speaker


def describe_dimensions(dimensions: dict[str, float]) -> str:
    return "  ".join(f"{name} {value:+.2f}" for name, value in dimensions.items())


def _accumulate(sums: dict[str, float], key: str, value: float) -> None:
    if key in sums or len(sums) < _MAX_KEYS:
        sums[key] = sums.get(key, 0.0) + value
