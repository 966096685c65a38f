"""What an encoder trains on: the same speech clean, for its teacher, and degraded, for itself."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Array
from ...core.mel import MEL_BANDS
from ...core.segmenter import MAX_HOPS
from ...models.encoder.inputs import overlapped
from ..data.augment import RecordingConditions
from .corpora import ALL_LABELS, BURSTS, UNLABELLED, Recording, derive_targets
from .excerpts import excerpt

# An actor gives a group of clips under one set of conditions: first neutral ones, as their usual voice.
REFERENCES, _JUDGED = 2, 5
GROUP = REFERENCES + _JUDGED
# The small languages would be drowned if corpora were drawn by their size.
_GROUP_SHARES = {"crema-d": 0.56, "emodb": 0.17, "banglaser": 0.19, "indowave": 0.08}
_BURSTS_A_GROUP, _UNLABELLED_A_GROUP = 0.7, 2.2
_CLEAN_SHARE = 0.15
_MOST_HOPS = 18


class Batch(NamedTuple):
    """Clips end to end. The first three fields have a row per hop, and the rest one per clip."""

    clean: Any
    degraded: Any
    places: Any
    lengths: Any
    shares: Any
    possible: Any
    dimensions: Any
    # Whether it counts in the loss for strangers, and in that against its speaker's usual voice.
    judged: Any
    relative: Any


class BatchMaker:
    """Batch `n` is always the same. With `whole`, clean clips take their level from all of their speech."""

    def __init__(
        self,
        recordings: Sequence[Recording],
        conditions: RecordingConditions,
        groups: int,
        whole: bool,
        seed: int,
    ) -> None:
        self._conditions, self.groups, self._whole, self._seed = conditions, groups, whole, seed
        self._speakers: dict[str, dict[str, list[Recording]]] = defaultdict(lambda: defaultdict(list))
        for recording in recordings:
            self._speakers[recording.corpus][recording.speaker].append(recording)
        self._speakers = {corpus: dict(speakers) for corpus, speakers in self._speakers.items()}
        self._bursts = [r for r in recordings if r.corpus == BURSTS and r.label]
        self._unlabelled = [r for r in recordings if r.corpus in UNLABELLED]
        # A label that a corpus lacks must not be learned as a trait of its language or its microphone.
        present = {(r.corpus, r.label or "neutral") for r in recordings}
        self._possible = {
            c: np.array([(c, label) in present for label in ALL_LABELS]) for c in self._speakers
        }

    def __call__(self, number: int) -> Batch:
        """One batch."""
        random = np.random.default_rng([self._seed, number])
        rows = []
        for corpus in random.choice(list(_GROUP_SHARES), self.groups, p=list(_GROUP_SHARES.values())):
            (own,) = _some(list(self._speakers[corpus].values()), 1, random)
            neutral, setting = [r for r in own if r.label == "neutral"], random.integers(1 << 62)
            references = _some(neutral or own, REFERENCES, random)
            rows += [self._row(r, setting, random, False, False) for r in references]
            for recording in _some(own, _JUDGED, random):
                relative = bool(neutral) and recording not in references
                rows.append(self._row(recording, setting, random, True, relative))
        for pool, count in ((self._bursts, _BURSTS_A_GROUP), (self._unlabelled, _UNLABELLED_A_GROUP)):
            for recording in _some(pool, round(count * self.groups), random):
                # Unlabelled speech is never called neutral here: the encoder would learn that recordings
                # like it are.
                rows.append(
                    self._row(recording, random.integers(1 << 62), random, pool is self._bursts, False)
                )
        columns = list(zip(*rows, strict=True))
        return Batch(*map(np.concatenate, columns[:3]), *map(np.array, columns[3:]))

    def _row(
        self, recording: Recording, setting: Any, random: np.random.Generator, judged: bool, relative: bool
    ) -> Batch:
        shared = np.random.default_rng(setting)
        speed = float(np.exp(shared.uniform(-0.13, 0.13))) if shared.random() < 0.7 else 1.0
        most_hops = _MOST_HOPS if random.random() < 0.7 else int(random.integers(5, 13))
        clean = heard = excerpt(recording, speed, most_hops, random)
        if shared.random() > _CLEAN_SHARE:
            heard = clean._replace(samples=self._conditions.apply(clean.samples, shared))
        degraded = heard.mel(int(random.choice(3, p=(0.15, 0.65, 0.2))))
        if random.random() < 0.3:
            band = random.integers(MEL_BANDS)
            degraded[..., band : band + random.integers(1, 10)] = degraded.mean()
        # Late places in a run must be as familiar as early ones.
        first = random.integers(MAX_HOPS - clean.hops + 1) if random.random() < 0.25 else 0
        shares, dimensions = derive_targets(recording.clip)
        possible = self._possible[recording.corpus]
        mels = (_halved(mel) for mel in (clean.mel(clean.hops if self._whole else 1), degraded))
        places = first + np.arange(clean.hops)
        return Batch(*mels, places, clean.hops, shares, possible, dimensions, judged, relative)  # type: ignore[call-arg]


def _some(items: Sequence[Any], count: int, random: np.random.Generator) -> list[Any]:
    return [items[index] for index in random.choice(len(items), count, replace=count > len(items))]


def _halved(mel: Array) -> Array:
    return overlapped(mel).astype(np.float16)
