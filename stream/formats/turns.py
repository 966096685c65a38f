"""Who spoke when, gathered for the formats that are written once the recording has ended."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import PureWindowsPath
from typing import NamedTuple

from ..events import Event, Status, Utterance
from .base import Formatter, one_line
from .rows import has_estimate


class Turn(NamedTuple):
    """One utterance, timed in whole milliseconds."""

    start_ms: int
    end_ms: int
    emotion: str
    confidence: float | None
    channel: int
    text: str


@dataclass
class Recording:
    """One session's turns and latest names, by speaker id."""

    source: str
    end_ms: int = 0
    turns: dict[str, list[Turn]] = field(default_factory=dict)
    names: dict[str, str] = field(default_factory=dict)

    @property
    def stem(self) -> str:
        """The file's name without folder or extension, whichever system wrote the log."""
        return one_line(PureWindowsPath(self.source).stem) or "recording"

    def speakers(self) -> Iterator[tuple[str, list[Turn]]]:
        """Each speaker's distinct name, and their turns in order."""
        names = distinct([one_line(self.names.get(speaker, speaker)) for speaker in self.turns])
        for name, turns in zip(names, self.turns.values(), strict=True):
            yield name, sorted(turns, key=lambda turn: turn.start_ms)


class TurnFormatter(Formatter):
    """Collects turns; a subclass's `flush` writes them."""

    def __init__(self) -> None:
        self.recordings: dict[str, Recording] = {}

    def push(self, events: Sequence[Event]) -> bytes:
        for event in events:
            if not isinstance(event, Status | Utterance):
                continue
            if event.session not in self.recordings:
                self.recordings[event.session] = Recording(event.source)
            recording = self.recordings[event.session]
            end_ms = round(1000 * (event.time if isinstance(event, Status) else event.end))
            recording.end_ms = max(recording.end_ms, end_ms)
            if isinstance(event, Utterance) and (start_ms := round(1000 * event.start)) < end_ms:
                emotion = one_line(event.emotion or ("speech" if has_estimate(event) else "no speech"))
                text = one_line(event.text or "").strip()
                turn = Turn(start_ms, end_ms, emotion, event.confidence, event.channel or 1, text)
                recording.turns.setdefault(event.speaker, []).append(turn)
                if event.speaker_name:
                    recording.names[event.speaker] = event.speaker_name
        return b""

    def voices(self) -> list[tuple[str, list[Turn]]]:
        """Every speaker of every session. With several sessions, a name starts with its recording's."""
        recordings = list(self.recordings.values())
        stems = distinct([recording.stem for recording in recordings])
        return [
            (f"{stem}: {name}" if len(recordings) > 1 else name, turns)
            for stem, recording in zip(stems, recordings, strict=True)
            for name, turns in recording.speakers()
        ]


def distinct(names: Sequence[str]) -> list[str]:
    """The names, with -2, -3 and so on after repeats."""
    taken = set(names)
    seen: Counter[str] = Counter()
    result = []
    for name in names:
        seen[name] += 1
        if seen[name] > 1:
            while f"{name}-{seen[name]}" in taken:
                seen[name] += 1
            name = f"{name}-{seen[name]}"
            taken.add(name)
        result.append(name)
    return result
