"""What an encoder trains on: degraded speech, its labels, and its teacher's view of the clean recording."""

from collections import Counter
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ...core.arrays import Array
from ...core.mel import MEL_BANDS
from ...core.segmenter import MAX_HOPS
from ...models.encoder.inputs import overlapped
from ..data.augment import RecordingConditions
from .corpora import ALL_LABELS, Recording, derive_targets
from .excerpts import excerpt

# The small languages would be drowned if corpora were drawn by their size.
_SHARES = {
    "crema-d": 0.5, "emodb": 0.1, "banglaser": 0.12, "indowave": 0.04,
    "bursts": 0.09, "voices": 0.1, "ordinary": 0.05,
}  # fmt: skip
_CLEAN_SHARE = 0.25
_LEAST_HOPS = 4


class Batch(NamedTuple):
    """Clips end to end. The first two fields have a row per hop, and the rest one per clip."""

    mel: Any
    places: Any
    lengths: Any
    taught: Any
    # All zero for unlabelled speech: called neutral, it would teach that recordings like it are.
    shares: Any
    possible: Any
    dimensions: Any


class BatchMaker:
    """Batch `n` is always the same. Each has `hops` hops, since a CPU compiles its kernels for each size."""

    def __init__(
        self, taught: Mapping[Recording, Array], conditions: RecordingConditions, hops: int, seed: int
    ) -> None:
        self._taught, self._conditions, self._hops, self._seed = taught, conditions, hops, seed
        self._recordings, sizes = list(taught), Counter(recording.corpus for recording in taught)
        chances = np.array([_SHARES[recording.corpus] / sizes[recording.corpus] for recording in taught])
        self._chances = chances / chances.sum()
        # A label that a corpus lacks must not be learned as a trait of its language or its microphone.
        present = {(recording.corpus, recording.label or "neutral") for recording in taught}
        self._possible = {c: np.array([(c, label) in present for label in ALL_LABELS]) for c in sizes}

    def __call__(self, number: int) -> Batch:
        """One batch."""
        random, rows, left = np.random.default_rng([self._seed, number]), [], self._hops
        for index in random.choice(len(self._recordings), self._hops, p=self._chances):
            rows.append(self._row(self._recordings[index], left, random))
            if not (left := left - rows[-1].lengths):
                break
        columns = list(zip(*rows, strict=True))
        return Batch(*map(np.concatenate, columns[:2]), *map(np.array, columns[2:]))

    def _row(self, recording: Recording, most_hops: int, random: np.random.Generator) -> Batch:
        speed = float(np.exp(random.uniform(-0.1, 0.1))) if random.random() < 0.6 else 1.0
        if random.random() < 0.25:
            most_hops = min(most_hops, int(random.integers(_LEAST_HOPS, 12)))
        heard = excerpt(recording, speed, most_hops, random)
        if random.random() > _CLEAN_SHARE:
            heard = heard._replace(samples=self._conditions.apply(heard.samples, random))
        mel = heard.mel(int(random.choice(3, p=(0.15, 0.65, 0.2))))
        if random.random() < 0.2:
            band = random.integers(MEL_BANDS)
            mel[..., band : band + random.integers(1, 10)] = mel.mean()
        # Late places in a run must be as familiar as early ones.
        first = random.integers(MAX_HOPS - heard.hops + 1) if random.random() < 0.25 else 0
        shares, dimensions = derive_targets(recording.clip)
        return Batch(
            overlapped(mel),
            first + np.arange(heard.hops),
            heard.hops,
            self._taught[recording],
            shares * (recording.label is not None),
            self._possible[recording.corpus],
            dimensions,
        )
