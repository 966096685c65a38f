"""Who is speaking in the open utterance, and whether that changes within a run of speech."""

from collections.abc import Callable

import numpy as np

from ...core.arrays import Array
from ...core.segmenter import MAX_HOPS
from ...models.encoder.shape import VOICE_WIDTH
from .clustering import OnlineClustering
from .state import Speaker
from .voiceprint import directions

# Similarities, tuned on conversations of validation speakers. Someone whose baseline was given is expected,
# and may well not be calm, so it takes less to recognise them.
SAME_ENROLLED = 0.5
# A name passes to a voice that fits it this much better than the one that has it.
_BETTER_FIT = 0.1
# Speech is cut where its two sides are less alike than this; more readily if each is a known voice.
CHANGE = 0.46
KNOWN_CHANGE = 0.7
# A few words may just be unusual ones, so the first threshold is lower by this much over their hops.
CHANGE_LENIENCY = 0.6
# A change needs this much speech on each side, besides pre-roll, and is found at most 1.8 s after it.
SIDE_HOPS = 5
_LATEST_HOPS = 9


class Tracker:
    """One channel's speakers. `count` caps them; `enrolled` are voices whose calm speech is known."""

    def __init__(
        self, make_speaker: Callable[[], Speaker], count: int | None, enrolled: list[Speaker]
    ) -> None:
        self._make_speaker, self._count = make_speaker, count
        self._roster, self._enrolled = OnlineClustering(count), enrolled
        self._newcomer = make_speaker()
        # Running sums of the open utterance's voice vectors: row n holds the first n hops.
        self._sums = np.zeros((MAX_HOPS + 1, VOICE_WIDTH))
        self.hops = 0

    @property
    def needs_voices(self) -> bool:
        """False when there is only ever one speaker, and nobody to recognise."""
        return self._count != 1 or bool(self._enrolled)

    def hear(self, voice: Array) -> int | None:
        """Take the next hop. If the speaker has changed, say how many of the hops were the earlier one's."""
        self._sums[self.hops + 1] = self._sums[self.hops] + (voice if len(voice) else 0)
        self.hops += 1
        return self._find_change() if self._count != 1 and self.hops > 2 * SIDE_HOPS else None

    def guess(self) -> Speaker:
        """Who the open utterance seems to be."""
        direction = directions(self._sums[self.hops], self.hops)
        speaker, similarity = self._roster.nearest(direction, self.hops)
        expected = None if self._roster.full else self._expected(direction, similarity if speaker else -1)
        return expected or speaker or self._newcomer

    def settle(self, hops: int | None = None) -> Speaker:
        """Give the open utterance, or its first `hops`, to a speaker for good. Any later hops stay open."""
        hops = hops or self.hops
        direction = directions(self._sums[hops], hops)
        speaker = self._roster.add(direction, hops, self._expected(direction) or self._newcomer)
        self._sums[: self.hops - hops + 1] = self._sums[hops : self.hops + 1] - self._sums[hops]
        self.hops -= hops
        if speaker is self._newcomer:
            self._newcomer = self._make_speaker()
        if speaker not in self._enrolled and speaker.name is None:
            self._recognise(speaker)
        return speaker

    def _recognise(self, speaker: Speaker) -> None:
        """With more speech, a voice may prove to be an enrolled one, even one that another was taken for."""
        voice, fits = self._roster.voice, []
        for holder in self._enrolled:
            calm = holder.voiceprint.direction
            fit, rival = float(calm @ voice(speaker)), float(calm @ voice(holder))
            fits.append(fit if fit >= max(SAME_ENROLLED, rival + _BETTER_FIT) else 0)
        if any(fits):
            best = fits.index(max(fits))
            speaker.take_identity(self._enrolled[best])
            self._enrolled[best] = speaker

    def _expected(self, direction: Array, rival: float = -1.0) -> Speaker | None:
        """The enrolled voice, not yet heard, that this is; it must be more alike than `rival`."""
        absent = [speaker for speaker in self._enrolled if speaker not in self._roster.speakers]
        similarities = [speaker.voiceprint.direction @ direction for speaker in absent]
        if max(similarities, default=-1) < max(SAME_ENROLLED, rival):
            return None
        return absent[similarities.index(max(similarities))]

    def _find_change(self) -> int | None:
        cuts = np.arange(max(SIDE_HOPS + 1, self.hops - _LATEST_HOPS), self.hops - SIDE_HOPS + 2)
        before = directions(self._sums[cuts], cuts)
        after = directions(self._sums[self.hops] - self._sums[cuts], self.hops - cuts)
        similarities = (before * after).sum(1)
        best = int(similarities.argmin())
        # While the newest cut is the best, a better one may be about to come.
        if best == len(cuts) - 1 or similarities[best] >= KNOWN_CHANGE:
            return None
        cut = int(cuts[best])
        if similarities[best] < CHANGE - CHANGE_LENIENCY / cut:
            return cut
        earlier = self._roster.nearest(before[best], cut)[0]
        later = self._roster.nearest(after[best], self.hops - cut)[0]
        return cut if earlier and later and earlier is not later else None
