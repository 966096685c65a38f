"""Learning who is there. Recent utterances are grouped afresh after each, so errors do not last."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Array
from ...core.grouping import group
from ...core.voiceprint import HOPS, level_db
from ...models.speaker.calibration import Calibration
from ..options import MAX_SPEAKERS
from .roster import Roster
from .state import Speaker

# Less speech than this cannot show that a voice is new.
NEW_VOICE_HOPS = 5
_RECENT_UTTERANCES = 32
# Older speech fades once a speaker's voiceprint holds five minutes of it.
_MEMORY_HOPS = 1500
# An id belongs to whoever said most of about this much of its first speech.
_FOUNDING_HOPS = 25
# Talk this far below the main speakers' is background. It shares one id until a voice has this many hops.
_FAINT_DB, _FAINT_VOICE_HOPS = 13, 75
_MAIN_SHARE = 0.15


@dataclass(slots=True)
class _Speech:
    """A recent utterance, or all of someone's older ones. It has a `claim` on the id of `speaker`."""

    voiceprint: Array
    channels: int
    speaker: Speaker | None = None
    claim: float = 0.0
    # Who now seems to have said it; None while it is neither anyone known nor surely someone new.
    owner: Speaker | None = None


class OnlineClustering(Roster):
    """A roster that grows. `count` caps the ids."""

    def __init__(
        self, calibration: Calibration, make_speaker: Callable[[], Speaker], count: int | None
    ) -> None:
        super().__init__(calibration, [], np.zeros((0, 0), np.float32))
        self._make_speaker, self._count = make_speaker, count
        self._recent: list[_Speech] = []
        # Least recently heard first, which is who is forgotten.
        self._older: dict[Speaker, _Speech] = {}
        self._hops_given: dict[Speaker, float] = {}
        # With a count: the ids that nobody has yet, and those in use.
        self._unused = [make_speaker() for _ in range(count or 0)]
        self._counted: list[Speaker] = []
        self._since_newcomer = 0

    def reserve(self, voiceprint: Array, channels: int, scores: Array) -> Speaker | None:
        """Someone new, if this unfinished utterance is surely nobody known."""
        if not self.speakers:
            # Two channels may start at once, when the count allows one speaker.
            self._previous = self._newcomer() or self._previous
            return self._previous
        sure = scores.max() < self._new_below - self.calibration.thresholds.early_margin
        return self._newcomer() if sure and self._may_be_new(voiceprint, channels) else None

    def release(self, newcomer: Speaker) -> None:
        """Events may have shown its id, so it is used again only where ids are counted."""
        if self._count and newcomer not in self._counted + self._unused:
            self._unused.insert(0, newcomer)

    def add(self, voiceprint: Array, channels: int, newcomer: Speaker | None) -> Speaker:
        """Who said a finished utterance."""
        elsewhere = not (self.channels & channels).any()
        if self.speakers and (self._count == 1 or (voiceprint[HOPS] < NEW_VOICE_HOPS and not elsewhere)):
            if self._count == 1:
                self.voiceprints += voiceprint
            return super().add(voiceprint, channels, newcomer)
        self._recent.append(latest := _Speech(voiceprint, channels))
        items = [*self._older.values(), *self._recent]
        sums, masks = (
            np.array([item.voiceprint for item in items]),
            np.array([item.channels for item in items]),
        )
        calibration, most = self.calibration, self._count or len(items)
        groups = group(
            sums, masks, calibration.coefficients, calibration.thresholds.same_voice, most
        ).tolist()
        owners, own = self._owners(items, groups), groups[-1]
        self._show(owners, sums, masks)
        self._since_newcomer += 1
        if own not in owners and (speaker := self._introduce(sums[own], masks[own], newcomer)):
            owners[own], self._since_newcomer = speaker, 0
            self._show(owners, sums, masks)
        for item, number in zip(items, groups, strict=True):
            item.owner = owners.get(number)
        if latest.owner:
            self._give(latest, latest.owner)
        self._previous = latest.owner or self._lend(sums[own], masks[own])
        self._forget()
        return self._previous

    @property
    def _new_below(self) -> float:
        thresholds = self.calibration.thresholds
        if self._count:
            return thresholds.counted_new_voice
        return thresholds.new_voice - thresholds.patience * math.log1p(self._since_newcomer / 10)

    def _owners(self, items: list[_Speech], groups: list[int]) -> dict[int, Speaker]:
        """An id follows the group with the best claim on it. Of two in one group, the busier is kept."""
        claims: defaultdict[tuple[Speaker, int], float] = defaultdict(float)
        for item, number in zip(items, groups, strict=True):
            if item.speaker:
                claims[item.speaker, number] += item.claim
        homes = dict(sorted(claims, key=claims.__getitem__))
        self._hops_given = {speaker: self._hops_given[speaker] for speaker in homes}
        by_rank = sorted(homes, key=lambda speaker: (speaker.name is not None, self._hops_given[speaker]))
        return {homes[speaker]: speaker for speaker in by_rank}

    def _show(self, owners: dict[int, Speaker], sums: Array, masks: Array) -> None:
        self.speakers, self.voiceprints, self.channels = (
            list(owners.values()),
            sums[[*owners]],
            masks[[*owners]],
        )

    def _introduce(self, voiceprint: Array, channels: int, newcomer: Speaker | None) -> Speaker | None:
        """The id for a group that has none, if it has earned one."""
        if self.speakers and not (
            self.scores(voiceprint, channels).max() < self._new_below
            and self._may_be_new(voiceprint, channels)
        ):
            return None
        reserved = None if newcomer in self._counted else newcomer
        return reserved or self._newcomer() or self._vacant()

    def _may_be_new(self, voiceprint: Array, channels: int) -> bool:
        if not (self.channels & channels).any():
            return True
        enough = _FAINT_VOICE_HOPS if len(self._faint_like(voiceprint)) else NEW_VOICE_HOPS
        return bool(voiceprint[HOPS] >= enough)

    def _faint_like(self, voiceprint: Array) -> Array:
        """The rows of the speakers in the background, if this is background too."""
        levels, hops = level_db(self.voiceprints), self.voiceprints[:, HOPS]
        faint_db = levels[hops >= _MAIN_SHARE * hops.max()].max() - _FAINT_DB
        return np.flatnonzero((levels < faint_db) & (level_db(voiceprint) < faint_db))

    def _lend(self, voiceprint: Array, channels: int) -> Speaker:
        """Whose id to show for speech that is not surely anyone's."""
        scores, faint = self.scores(voiceprint, channels), self._faint_like(voiceprint)
        return self.speakers[faint[scores[faint].argmax()]] if len(faint) else self.nearest(scores)

    def _newcomer(self) -> Speaker | None:
        if not self._count:
            return self._make_speaker()
        return self._unused.pop(0) if self._unused else None

    def _vacant(self) -> Speaker | None:
        """With the ids all used, one whose speech has proved to be another speaker's."""
        vacant = next((speaker for speaker in self._counted if speaker not in self.speakers), None)
        if vacant is None:
            return None
        for item in self._recent:
            item.speaker = None if item.speaker is vacant else item.speaker
        self._older.pop(vacant, None)
        self._counted.remove(vacant)
        speaker = self._make_speaker()
        speaker.id = vacant.id
        return speaker

    def _give(self, utterance: _Speech, speaker: Speaker) -> None:
        given, hops = self._hops_given.get(speaker, 0.0), float(utterance.voiceprint[HOPS])
        utterance.speaker, utterance.claim = speaker, hops / (1 + given / _FOUNDING_HOPS) ** 2
        self._hops_given[speaker] = given + hops
        if self._count and speaker not in self._counted:
            self._counted.append(speaker)

    def _forget(self) -> None:
        """The oldest recent utterance joins its owner's older speech."""
        if len(self._recent) <= _RECENT_UTTERANCES or not (owner := (oldest := self._recent.pop(0)).owner):
            return
        older = self._older.pop(owner, None)
        total = oldest.voiceprint + older.voiceprint if older else oldest.voiceprint
        total = total * min(_MEMORY_HOPS / total[HOPS], np.float32(1))
        self._older[owner] = _Speech(total, oldest.channels, owner, float(total[HOPS]))
        if len(self._older) > MAX_SPEAKERS:
            del self._older[next(iter(self._older))]
