"""Examples as the models' rows, each within a simulated conversation of its speaker."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from ...core.arrays import Array
from ...core.motif import RollingMotif
from ...models.fusion.inputs import MOTIF_WIDTH, Scaler, SpeakerContext
from ...models.fusion.speaker_baseline import Baseline
from ...models.interface import concluding_hops
from .examples import TrainingExample
from .scaling import summarise

_CONVERSATIONS = 12
_STRANGER_SHARE = 0.5


class FusionDataset:
    """Until `simulate_histories` is called, every speaker is a stranger."""

    def __init__(self, lessons: Sequence[TrainingExample], arrays: dict[str, Array]) -> None:
        self.lessons, self.scaler = lessons, Scaler(arrays)
        standard = (self.scaler.standardise(summarise(lesson.heard, arrays)) for lesson in lessons)
        self._summaries = [rows.clip(-1e3, 1e3).astype(np.float16) for rows in standard]
        self.hops = np.array([len(rows) for rows in self._summaries])
        self.conclusions = np.array([s[concluding_hops(len(s))].mean(0, np.float32) for s in self._summaries])
        self.labels = np.array([-1 if lesson.label is None else lesson.label for lesson in lessons])
        self.acted = np.array([lesson.acted for lesson in lessons])
        # Speech that is only assumed to have its label may have a spread over all of them.
        self.design = np.array(
            [
                np.eye(len(x.shares))[x.label] if x.acted and x.label is not None else x.shares
                for x in lessons
            ],
            np.float32,
        )
        numbers: dict[tuple[str, int], int] = {}
        self.voices = np.array([numbers.setdefault(lesson.voice, len(numbers)) for lesson in lessons])
        self._stranger = SpeakerContext(np.zeros_like(self.scaler.mean), 0.0, np.zeros(MOTIF_WIDTH), 0)
        self._contexts: dict[int, list[tuple[set[int], SpeakerContext]]] = defaultdict(list)

    def weights(self, assumed_weight: float) -> Array:
        """Every acted label weighs the same in all, and a fragment of a clip less than a whole one."""
        weights = np.minimum(self.hops / 6, 1)
        counted = self.acted & (self.labels >= 0)
        if counted.any():
            totals = np.bincount(self.labels[counted], weights[counted])
            weights[counted] *= totals[totals > 0].mean() / totals[self.labels[counted]]
        return np.where(self.acted, weights, weights * assumed_weight).astype(np.float32)

    def simulate_histories(
        self, arrays: dict[str, Array], guesses: Array, calm: int | None, seed: int
    ) -> None:
        """Give each voice some pasts: in one mood or many, and calibrated on the label `calm` or not.

        `guesses` are probabilities for each lesson. Without `calm`, a past has a motif but no baseline.
        """
        random = np.random.default_rng(seed)
        for voice in np.unique(self.voices).tolist():
            own = np.flatnonzero(self.voices == voice)
            for number in range(_CONVERSATIONS):
                mood = self.labels[own] == self.labels[random.choice(own)]
                past = random.permutation(own[mood] if random.random() < 0.4 else own)
                past = past[: int(2 ** random.uniform(0, 4.5))]
                calming = random.permutation(own[self.labels[own] == calm])[: random.integers(2, 6)]
                calming = calming[: 0 if number % 2 else None]
                motif, baseline = RollingMotif(), None
                if calm is not None:
                    baseline = Baseline(arrays["label_means"], arrays["label_means"][calm])
                    past = past[: 0 if len(calming) and random.random() < 0.3 else None]
                    for i in calming:
                        baseline.calibrate(self.conclusions[i], self.hops[i])
                    for i in past:
                        baseline.observe(self.conclusions[i], guesses[i], self.hops[i])
                for i in past:
                    motif.add(self.lessons[i].heard.measures)
                offset, trust = (baseline.offset, baseline.trust) if baseline else self._stranger[:2]
                context = SpeakerContext(offset, trust, motif.moments().ravel(), motif.count)
                self._contexts[voice].append((set(calming if len(calming) else past), context))

    def rows(self, index: int, random: np.random.Generator | None = None) -> Array:
        """A lesson's rows: from a stranger, or given `random`, perhaps after a past that it is no part of."""
        context = self._stranger
        if random is not None and random.random() > _STRANGER_SHARE:
            pasts = [context for used, context in self._contexts[self.voices[index]] if index not in used]
            context = pasts[random.integers(len(pasts))] if pasts else context
        return self.scaler.rows(self._summaries[index].astype(np.float32), 0, context)
