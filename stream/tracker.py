"""Who is speaking: online clustering of voice vectors, and changes of speaker within a run of speech."""

from collections.abc import Callable

import numpy as np

from ..core.arrays import Array
from ..core.segmenter import MAX_HOPS
from ..models.encoder_shape import VOICE_WIDTH
from .speaker import Speaker
from .voiceprint import directions

MAX_SPEAKERS = 64

# Similarities, tuned on conversations of validation speakers.
SAME_VOICE = 0.45
SAME_ENROLLED = 0.45
MERGE = 0.7
CHANGE = 0.2
KNOWN_CHANGE = 0.55
# Less speech than this cannot show that a voice is new.
NEW_VOICE_HOPS = 5
# A change needs this much speech on each side, and is found at most 1.8 s after it.
SIDE_HOPS = 5
_LATEST_HOPS = 9
# A short stretch is weak evidence of a new voice, so it needs a lower similarity.
SHORT_PENALTY = 1.0


class Tracker:
    """One channel's speakers. `count` caps them; `enrolled` are known voices that may yet appear."""

    def __init__(self, make_speaker: Callable[[], Speaker], count: int | None, enrolled: list[Speaker]) -> None:
        self._make_speaker, self._count = make_speaker, count
        self._present: list[Speaker] = []
        self._enrolled = enrolled
        self._newcomer = make_speaker()
        # Running sums of the open utterance's voice vectors: row n holds the first n hops.
        self._sums = np.zeros((MAX_HOPS + 1, VOICE_WIDTH))
        self.hops = 0
        self._refresh()

    @property
    def needs_voices(self) -> bool:
        """False when there is only ever one speaker, and nobody to recognise."""
        return self._count != 1 or bool(self._enrolled)

    def hear(self, voice: Array) -> int | None:
        """Take the next hop. If the speaker has changed, say how many of the hops were the earlier one's."""
        self._sums[self.hops + 1] = self._sums[self.hops] + (voice if len(voice) else 0)
        self.hops += 1
        return self._find_change() if self._count != 1 and self.hops >= 2 * SIDE_HOPS else None

    def guess(self, hops: int | None = None) -> Speaker:
        """Who the open utterance, or its first `hops`, seems to be."""
        hops = hops or self.hops
        if not self._candidates:
            return self._newcomer
        similarities = self._directions @ directions(self._sums[hops], hops)
        best = int(similarities.argmax())
        nearest, present = self._candidates[best], len(self._present)
        if best >= present:
            if similarities[best] >= SAME_ENROLLED:
                return nearest
            if not present:
                return self._newcomer
            best = int(similarities[:present].argmax())
        is_new = hops >= NEW_VOICE_HOPS and similarities[best] < SAME_VOICE - SHORT_PENALTY / hops
        return self._newcomer if is_new and not self._full else self._candidates[best]

    def settle(self, hops: int | None = None) -> Speaker:
        """Give the open utterance, or its first `hops`, to a speaker for good. Any later hops stay open."""
        hops = hops or self.hops
        speaker = self.guess(hops)
        speaker.voiceprint.add(self._sums[hops], hops)
        self._sums[: self.hops - hops + 1] = self._sums[hops : self.hops + 1] - self._sums[hops]
        self.hops -= hops
        if speaker is self._newcomer:
            self._newcomer = self._make_speaker()
        self._enrolled = [other for other in self._enrolled if other is not speaker]
        # Least recently heard first, which is who is forgotten when there are too many.
        self._present = [*(other for other in self._present if other is not speaker), speaker][-MAX_SPEAKERS:]
        self._reconsider(speaker)
        self._refresh()
        return speaker

    @property
    def _full(self) -> bool:
        return len(self._present) == self._count

    def _refresh(self) -> None:
        self._candidates = self._present + ([] if self._full else self._enrolled)
        self._directions = np.array([speaker.voiceprint.direction for speaker in self._candidates])

    def _reconsider(self, speaker: Speaker) -> None:
        """With more speech, a voice may prove to be an enrolled one, or one that already has an id."""
        direction = speaker.voiceprint.direction
        if speaker.name is None and self._enrolled:
            known = max(self._enrolled, key=lambda other: other.voiceprint.direction @ direction)
            if known.voiceprint.direction @ direction >= SAME_ENROLLED:
                speaker.adopt(known)
                self._enrolled = [other for other in self._enrolled if other is not known]
        if len(self._present) < 2:
            return
        twin = max(self._present[:-1], key=lambda other: other.voiceprint.direction @ direction)
        if twin.voiceprint.direction @ direction >= MERGE and not (speaker.name and twin.name):
            lesser, greater = sorted((speaker, twin), key=lambda one: (bool(one.name), one.voiceprint.hops))
            greater.voiceprint.add(lesser.voiceprint.total, lesser.voiceprint.hops)
            self._present.remove(lesser)

    def _find_change(self) -> int | None:
        cuts = np.arange(max(SIDE_HOPS, self.hops - _LATEST_HOPS), self.hops - SIDE_HOPS + 2)
        before = directions(self._sums[cuts], cuts)
        after = directions(self._sums[self.hops] - self._sums[cuts], self.hops - cuts)
        similarities = (before * after).sum(1)
        best = int(similarities.argmin())
        # While the newest cut is the best, a better one may be about to come.
        if best == len(cuts) - 1 or similarities[best] >= KNOWN_CHANGE:
            return None
        if similarities[best] < CHANGE:
            return int(cuts[best])
        if not self._candidates:
            return None
        earlier, later = self._directions @ before[best], self._directions @ after[best]
        both_known = earlier.argmax() != later.argmax() and min(earlier.max(), later.max()) >= SAME_VOICE
        return int(cuts[best]) if both_known else None
