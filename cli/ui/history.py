"""A session's utterances, packed small, so that the screen can go back to any moment of it."""

from collections import deque
from dataclasses import dataclass

import msgspec

from ...stream.events import Motif, Utterance

# About a day of talk, in 40 MB.
_MAX_UTTERANCES = 20_000


@dataclass(slots=True)
class Entry:
    """One utterance. `talk_s` is its speaker's total up to its end."""

    start: float
    end: float
    speaker: str
    emotion: str | None
    height: float
    talk_s: float
    packed_utterance: bytes
    packed_motif: bytes | None = None

    @property
    def utterance(self) -> Utterance:
        return msgspec.json.decode(self.packed_utterance, type=Utterance)

    @property
    def motif(self) -> Motif | None:
        return msgspec.json.decode(self.packed_motif, type=Motif) if self.packed_motif else None


class History(deque[Entry]):
    """In the order in which utterances ended."""

    def __init__(self) -> None:
        super().__init__(maxlen=_MAX_UTTERANCES)

    def add_utterance(self, utterance: Utterance, height: float, talk_s: float) -> None:
        shown = msgspec.structs.replace(
            utterance, features={}, embedding=None, text=None, source="", session=""
        )
        who = utterance.start, utterance.end, utterance.speaker
        self.append(Entry(*who, utterance.emotion, height, talk_s, msgspec.json.encode(shown)))

    def add_motif(self, motif: Motif) -> None:
        """A motif follows its utterance."""
        if self and self[-1].speaker == motif.speaker:
            self[-1].packed_motif = msgspec.json.encode(msgspec.structs.replace(motif, source="", session=""))
