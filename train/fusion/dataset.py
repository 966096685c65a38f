"""Examples as the models' rows, each after a simulated past of its speaker."""

from collections.abc import Callable, Sequence

import numpy as np

from ...core.arrays import Array
from ...core.motif import moments
from ...models.fusion.inputs import RowBuilder
from ...models.interface import concluding_hops
from .examples import TrainingExample

_STRANGER_SHARE = 0.4
_ONE_MOOD_SHARE = 0.4
# Read speech runs longer than acted clips, so it is cut to their lengths, or length would mean calm.
_ACTED_HOPS = 7, 15


class FusionDataset:
    """`summaries` holds, for each example, that of its whole, of over half of it, and of less."""

    def __init__(self, examples: Sequence[TrainingExample], inputs: RowBuilder, seed: int) -> None:
        self.examples, self._inputs, random = examples, inputs, np.random.default_rng(seed)
        self.labels = np.array([-1 if one.label is None else one.label for one in examples])
        self.kinds = np.array([one.kind for one in examples])
        numbers: dict[tuple[str, int], int] = {}
        self.voices = np.array([numbers.setdefault(one.voice, len(numbers)) for one in examples])
        self.hops = np.array([len(one.features.graphs) for one in examples])
        longest = np.where(self.kinds == "assumed", random.integers(*_ACTED_HOPS, len(examples)), self.hops)
        shares = random.uniform((1, 0.5, 0), (1, 1, 0.5), (len(examples), 3))
        self._lengths = np.ceil(shares * np.minimum(self.hops, longest)[:, None]).astype(int).clip(1)
        self.summaries = np.array(
            [self._standard(one)[lengths - 1] for one, lengths in zip(examples, self._lengths, strict=True)]
        ).clip(-5, 5)
        self._pasts = self._simulate_pasts(random)

    def weights(self, by_kind: dict[str, float]) -> Array:
        """Every label weighs the same in all, and a fragment of a clip less than a whole one."""
        weights = np.minimum(self.hops / 6, 1)
        counted = (self.kinds == "labelled") & (self.labels >= 0)
        if counted.any():
            totals = np.bincount(self.labels[counted], weights[counted])
            weights[counted] *= totals[totals > 0].mean() / totals[self.labels[counted]]
        return (weights * [by_kind.get(kind, 1) for kind in self.kinds]).astype(np.float32)

    def rows(self) -> Array:
        """(examples, 3, inputs), as `summaries`."""
        parts = zip(self.summaries, self._lengths, self._pasts, strict=True)
        return np.array([self._inputs.rows(summaries, hops, *past) for summaries, hops, past in parts])

    def concluded(self, score: Callable[[Array], Array]) -> Array:
        """The scores that each example's verdict rests on: their mean over its concluding hops."""
        rows = []
        for example, hops, past in zip(self.examples, self.hops, self._pasts, strict=True):
            span = concluding_hops(hops)
            rows.append(self._inputs.rows(self._standard(example)[span], np.arange(1, hops + 1)[span], *past))
        scores = np.split(score(np.concatenate(rows)), np.cumsum([len(own) for own in rows])[:-1])
        return np.array([own.mean(0) for own in scores])

    def _standard(self, example: TrainingExample) -> Array:
        return self._inputs.standardise(self._inputs.summariser().push(*example.features.inputs()))

    def _simulate_pasts(self, random: np.random.Generator) -> list[tuple[Array, int]]:
        """Each example's motif, from other clips of its voice in one mood or many; and their number."""
        measures, pasts = np.array([one.features.measures for one in self.examples]), []
        for index, voice in enumerate(self.voices):
            others = np.flatnonzero(self.voices == voice)
            others = others[others != index]
            if len(others) and random.random() < _ONE_MOOD_SHARE:
                others = others[self.labels[others] == self.labels[random.choice(others)]]
            count = 0 if random.random() < _STRANGER_SHARE else int(2 ** random.uniform(0, 4.5))
            past = random.permutation(others)[:count]
            pasts.append((moments(measures[past]).ravel(), len(past)))
        return pasts
