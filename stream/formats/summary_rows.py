"""A row for each speaker or recording. Shares, means and spreads weight each utterance by its length."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from ..events import UNCERTAIN, Alert, Event, Status, Utterance
from .rows import Row, Rows, has_estimate, listed, measurements

_SPEAKER = ("speaker", "speaker_name", "channel", "utterances", "talk_s", "talk_share")
_RECORDING = ("duration_s", "speakers", "utterances", "talk_s")


@dataclass
class _Speaker:
    name: str | None = None
    channels: set[int | None] = field(default_factory=set)
    utterances: list[Utterance] = field(default_factory=list)
    alerts: Counter[str] = field(default_factory=Counter)

    @property
    def talk_s(self) -> float:
        """Where two of the speaker's own segments overlap, the time counts once."""
        total = reached = 0.0
        for start, end in sorted((utterance.start, utterance.end) for utterance in self.utterances):
            total += max(end - max(start, reached), 0)
            reached = max(reached, end)
        return total


@dataclass
class _Recording:
    start: float = math.inf
    end: float = 0.0
    speakers: defaultdict[str, _Speaker] = field(default_factory=lambda: defaultdict(_Speaker))


class SummaryRows(Rows):
    """The rows come once every recording has ended."""

    def __init__(self, by_speaker: bool) -> None:
        self._by_speaker = by_speaker
        self._recordings: defaultdict[tuple[str, str], _Recording] = defaultdict(_Recording)
        # Ordered sets.
        self._labels: dict[str, None] = {}
        self._dimensions: dict[str, None] = {}
        self._rules: dict[str, None] = {}
        self._features: dict[str, None] = {}

    def push(self, events: Sequence[Event]) -> list[Row]:
        for event in events:
            if isinstance(event, Status):
                self._add_status(event)
            elif isinstance(event, Utterance | Alert):
                self._add_speech(event)
        return []

    def flush(self) -> list[Row]:
        rows = []
        for (session, source), recording in self._recordings.items():
            row: Row = {"session": session, "source": source}
            speakers = list(recording.speakers.values())
            if not self._by_speaker:
                row["duration_s"] = round(max(recording.end - recording.start, 0.0), 4)
                row["speakers"] = sum(bool(speaker.utterances) for speaker in speakers)
                rows.append(row | self._summary(speakers))
                continue
            talk_s = sum(speaker.talk_s for speaker in speakers)
            for speaker_id, speaker in recording.speakers.items():
                if not (speaker.name or speaker.utterances or speaker.alerts):
                    continue  # stands for unnamed segments without speech
                row |= {"speaker": speaker_id, "speaker_name": speaker.name}
                row["channel"] = next(iter(speaker.channels)) if len(speaker.channels) == 1 else None
                row["talk_share"] = round(speaker.talk_s / talk_s, 6) if talk_s else None
                rows.append(row | self._summary([speaker]))
        return rows

    def columns(self, rows: Iterable[Row]) -> list[str]:
        names = ["session", "source", *(_SPEAKER if self._by_speaker else _RECORDING)]
        names += [f"share_{label}" for label in [*self._labels, UNCERTAIN] if self._labels]
        names += [f"{name}_{statistic}" for name in self._dimensions for statistic in ("mean", "sd")]
        names += ["alerts", *(f"alerts_{rule}" for rule in self._rules), *self._features]
        return list(dict.fromkeys([*names, *(name for row in rows for name in row)]))

    def _add_status(self, status: Status) -> None:
        recording = self._recordings[status.session, status.source]
        recording.start, recording.end = min(recording.start, status.time), status.time
        self._labels |= dict.fromkeys(status.labels)
        self._dimensions |= dict.fromkeys(listed(status, "dimensions"))
        self._rules |= dict.fromkeys(listed(status, "alerts"))
        self._features |= dict.fromkeys(listed(status, "features"))

    def _add_speech(self, event: Utterance | Alert) -> None:
        recording = self._recordings[event.session, event.source]
        # A log that a crash cut off has no last status.
        recording.end = max(recording.end, event.end)
        speaker = recording.speakers[event.speaker]
        speaker.name = event.speaker_name or speaker.name
        speaker.channels.add(event.channel)
        if isinstance(event, Alert):
            self._rules[event.rule] = None
            speaker.alerts[event.rule] += event.state == "raised"
        elif has_estimate(event):
            self._labels |= dict.fromkeys(event.probabilities)
            self._dimensions |= dict.fromkeys(event.dimensions)
            speaker.utterances.append(event)

    def _summary(self, speakers: list[_Speaker]) -> Row:
        spoken = [(u, u.end - u.start) for speaker in speakers for u in speaker.utterances if u.end > u.start]
        alerts = sum((speaker.alerts for speaker in speakers), Counter[str]())
        row: Row = {}
        if self._features:
            for name, values in _by_name((measurements(u), seconds) for u, seconds in spoken).items():
                row[name] = round(_mean(values), 6)
        for name, values in _by_name((u.dimensions, seconds) for u, seconds in spoken).items():
            mean = _mean(values)
            variance = _mean([((value - mean) * (value - mean), seconds) for value, seconds in values])
            row[f"{name}_mean"] = round(mean, 6)
            row[f"{name}_sd"] = round(math.sqrt(variance), 6) if len(values) > 1 else None
        if labelled := [(u, seconds) for u, seconds in spoken if u.emotion is not None]:
            # Another model's labels, in a table of several logs, stay empty.
            for label in dict.fromkeys(
                [*labelled[0][0].probabilities, UNCERTAIN, *(u.emotion for u, _ in labelled)]
            ):
                row[f"share_{label}"] = round(_mean([(u.emotion == label, s) for u, s in labelled]), 6)
        return row | {
            "utterances": sum(len(speaker.utterances) for speaker in speakers),
            "talk_s": round(sum((speaker.talk_s for speaker in speakers), 0.0), 4),
            "alerts": alerts.total(),
            **{f"alerts_{rule}": alerts[rule] for rule in self._rules},
        }


def _by_name(weighted: Iterable[tuple[dict[str, float], float]]) -> dict[str, list[tuple[float, float]]]:
    found = defaultdict(list)
    for values, weight in weighted:
        for name, value in values.items():
            found[name].append((value, weight))
    return found


def _mean(weighted: list[tuple[float, float]]) -> float:
    return sum(value * weight for value, weight in weighted) / sum(weight for _, weight in weighted)
