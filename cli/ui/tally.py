"""Per-speaker totals of a session, for the lanes and the closing summary."""

from collections import OrderedDict, deque
from dataclasses import dataclass, field

from ...stream.events import Alert, Estimate, Event, Mark, Status, Utterance
from .text import clock

# Bounds on what a faulty publisher can make us keep.
MAX_SESSIONS = 64
_MAX_SPEAKERS = 256
_MAX_KEYS = 32
_MAX_MOMENTS = 1_000
# The most alerts, and marks, that a summary lists.
_LISTED = 20


@dataclass
class SpeakerTally:
    """Seconds of speech in all and by emotion, and the dimensions weighted by seconds."""

    talk_s: float = 0.0
    utterances: int = 0
    emotion_s: dict[str, float] = field(default_factory=dict)
    dimension_sums: dict[str, float] = field(default_factory=dict)

    def add(self, utterance: Utterance) -> None:
        seconds = min(max(utterance.end - utterance.start, 0.0), 1e6)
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


class Names:
    """An event has a profile's name only if that speech surely matches it, and a title should not flicker."""

    def __init__(self) -> None:
        self._names: dict[str, str] = {}
        self._once_unnamed: set[str] = set()

    def add(self, speaker: str, name: str | None) -> None:
        if name is None:
            if len(self._once_unnamed) < _MAX_SPEAKERS:
                self._once_unnamed.add(speaker)
        elif self._names.get(speaker) != name and len(self._names) < _MAX_SPEAKERS:
            # A profile's name is one person's. An input's name is on all its speakers' events, and is shared.
            self._names = {s: n for s, n in self._names.items() if n != name or s not in self._once_unnamed}
            self._names[speaker] = name

    def title(self, speaker: str) -> str:
        return title_of(speaker, self._names.get(speaker))


@dataclass
class SessionTally:
    """One recording or live run."""

    source: str
    time: float = 0.0
    dropped_s: float = 0.0
    clipped_s: float = 0.0
    labels: list[str] = field(default_factory=list)
    speakers: dict[str, SpeakerTally] = field(default_factory=dict)
    names: Names = field(default_factory=Names)
    # Each alert's latest event, oldest first.
    alerts: deque[Alert] = field(default_factory=lambda: deque(maxlen=_MAX_MOMENTS))
    marks: deque[float] = field(default_factory=lambda: deque(maxlen=_MAX_MOMENTS))

    def add(self, event: Event) -> None:
        if isinstance(event, Estimate):
            self.names.add(event.speaker, event.speaker_name)
        if isinstance(event, Status):
            self.time, self.dropped_s, self.labels = event.time, event.dropped_s, event.labels[:_MAX_KEYS]
            self.source, self.clipped_s = event.source, event.clipped_s
        elif isinstance(event, Mark):
            self.marks.append(event.time)
        elif isinstance(event, Alert):
            for index, alert in enumerate(self.alerts):
                if (alert.speaker, alert.rule, alert.state) == (event.speaker, event.rule, "raised"):
                    self.alerts[index] = event
                    break
            else:
                self.alerts.append(event)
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

    @property
    def notes(self) -> list[tuple[str, str]]:
        """What a summary adds to the speakers, each with its kind: alert, mark or clipping."""
        alerts, notes = list(self.alerts), []
        if len(alerts) > _LISTED:
            notes.append(("alert", f"Earlier alerts are not shown; these are the last {_LISTED}"))
        for alert in alerts[-_LISTED:]:
            end = "" if alert.state == "raised" else f" to {clock(alert.end)}"
            who = title_of(alert.speaker, alert.speaker_name)
            notes.append(
                ("alert", f"Alert: {who} sounded {rule_label(alert)} from {clock(alert.start)}{end}")
            )
        if marks := [clock(time) for time in sorted(self.marks)]:
            notes.append(("mark", f"Marked: {'..., ' * (len(marks) > _LISTED)}{', '.join(marks[-_LISTED:])}"))
        if self.clipped_s:
            advice = "which makes verdicts less sure: record with less gain"
            notes.append(("clipping", f"{self.clipped_s:.1f} s clipped, {advice}"))
        return notes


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


def rule_label(alert: Alert) -> str:
    """The emotion of a rule such as sad:10."""
    return alert.rule.partition(":")[0]


def own_share(estimate: Estimate) -> float | None:
    """The probability of the label shown. In older logs, `confidence` may be another label's."""
    return estimate.probabilities.get(estimate.emotion or "")


def describe_dimensions(dimensions: dict[str, float]) -> str:
    return "  ".join(f"{name} {value:+.2f}" for name, value in dimensions.items())


def _accumulate(sums: dict[str, float], key: str, value: float) -> None:
    if key in sums or len(sums) < _MAX_KEYS:
        sums[key] = sums.get(key, 0.0) + value
