"""The people heard on one channel. Recent utterances are grouped afresh after each, so errors do not last."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Array
from ...core.grouping import group
from ...models.encoder.shape import VOICE_WIDTH
from .state import Speaker
from .voiceprint import Voiceprint

MAX_SPEAKERS = 64
_RECENT_UTTERANCES = 32

# Mean similarities, tuned on conversations of validation speakers.
SAME_VOICE = 0.62
# A short stretch is weak evidence of a new voice.
LENIENCY = 1.5
# Less speech than this cannot show that a voice is new.
NEW_VOICE_HOPS = 5


@dataclass(slots=True)
class _Said:
    """An utterance: `speaker` is whom its event named, and `owner` who now seems to have said it."""

    direction: Array
    hops: float
    speaker: Speaker
    owner: Speaker | None = None


class OnlineClustering:
    """`count` caps the speakers. `directions` has a row for each of `speakers`."""

    def __init__(self, count: int | None) -> None:
        self._count = count
        self._recent: list[_Said] = []
        # What is kept of older utterances; least recently heard first, which is who is forgotten.
        self._older: dict[Speaker, Voiceprint] = {}
        self.speakers: list[Speaker] = []
        self.directions = np.zeros((0, VOICE_WIDTH))

    @property
    def full(self) -> bool:
        """Whether nobody else may appear."""
        return self._count is not None and len(self.speakers) >= self._count

    def nearest(self, direction: Array, hops: int) -> tuple[Speaker | None, float]:
        """Whose voice this seems to be, or None for a new one; and its similarity to the nearest."""
        if not self.speakers:
            return None, -1.0
        similarities = self.directions @ direction
        best = int(similarities.argmax())
        known = self.full or hops < NEW_VOICE_HOPS or similarities[best] >= SAME_VOICE - LENIENCY / 2 / hops
        return self.speakers[best] if known else None, float(similarities[best])

    def voice(self, speaker: Speaker) -> Array:
        """The mean direction of someone's speech; zero once it has all been put down to others."""
        known = speaker in self.speakers
        return self.directions[self.speakers.index(speaker)] if known else np.zeros(VOICE_WIDTH)

    def add(self, direction: Array, hops: int, newcomer: Speaker) -> Speaker:
        """Who said a finished utterance: someone known, or `newcomer`."""
        if self.speakers and (hops < NEW_VOICE_HOPS or self._count == 1):
            return self.nearest(direction, hops)[0] or newcomer
        latest = _Said(direction, hops, newcomer)
        items = [_Said(print_.direction, print_.hops, speaker) for speaker, print_ in self._older.items()]
        items += [*self._recent, latest]
        directions, weights = np.array([i.direction for i in items]), np.array([i.hops for i in items], float)
        most = self._count or len(items)
        groups = group(directions @ directions.T, weights, SAME_VOICE, LENIENCY, most)
        owners = _owners(items[:-1], groups.tolist())
        if groups[-1] not in owners and self.full:
            # The count is fixed, so an id that lost its voice to another is used again.
            newcomer = next(speaker for speaker in self.speakers if speaker not in owners.values())
        latest.speaker = owners.setdefault(int(groups[-1]), newcomer)
        for item, number in zip(items, groups.tolist(), strict=True):
            item.owner = owners.get(number)
        members = (np.array(list(owners))[:, None] == groups) * weights
        spare = [s for s in self.speakers if s not in owners.values()] if self._count else []
        means = members @ directions / members.sum(1, keepdims=True)
        self.directions = np.vstack((means, np.zeros((len(spare), VOICE_WIDTH))))
        self.speakers = [*owners.values(), *spare]
        self._remember(items[: len(self._older)], latest)
        return latest.speaker

    def _remember(self, older: list[_Said], latest: _Said) -> None:
        self._recent.append(latest)
        if len(self._recent) > _RECENT_UTTERANCES:
            older.append(self._recent.pop(0))
        prints: dict[Speaker, Voiceprint] = {}
        for said in older:
            if said.owner:
                prints[said.owner] = prints.pop(said.owner, Voiceprint())
                prints[said.owner].add(said.direction, said.hops)
        self._older = dict(list(prints.items())[-MAX_SPEAKERS:])


def _owners(items: list[_Said], groups: list[int]) -> dict[int, Speaker]:
    """Each group takes the id that most of its speech was given, and no id serves two groups."""
    shared: Counter[tuple[int, Speaker]] = Counter()
    for item, number in zip(items, groups, strict=False):
        shared[number, item.speaker] += int(item.hops)
    owners: dict[int, Speaker] = {}
    taken = set()
    for (number, speaker), _ in sorted(shared.items(), key=lambda pair: (pair[0][1].name is None, -pair[1])):
        if number not in owners and speaker not in taken:
            owners[number] = speaker
            taken.add(speaker)
    return owners
