"""Dividing speakers into those to learn from and those to score."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.errors import TonegraphError
from ..data.cache import digest
from ..data.clip import Clip
from ..recipe import Example, Recipe, Run

INNER_FOLDS = 3
MOTIF_WARNING = (
    "The motif protocol uses the true labels to group test clips: each sample is all of one speaker's "
    "clips of one emotion. No monitor can know that grouping."
)


@dataclass(frozen=True)
class Fold:
    """Examples to learn from and examples to score, with no speaker or audio in common."""

    training: list[Example]
    test: list[Example]

    @classmethod
    def without_leaks(cls, training: Iterable[Example], test: Iterable[Example]) -> Fold:
        """Drop from training any test speaker, and any copy of a test clip filed under another."""
        test = list(test)
        speakers, keys = {e.clip.speaker for e in test}, {e.key for e in test if e.key}
        return cls([e for e in training if e.clip.speaker not in speakers and e.key not in keys], test)

    def pooled(self, recipe: Recipe[Any]) -> Fold:
        """One example for each speaker and true label, as in Pentari et al."""
        return Fold(_motifs(recipe, self.training), _motifs(recipe, self.test))


def speaker_groups(speakers: Iterable[str], count: int | None = None) -> list[set[str]]:
    """`count` groups of consecutive speakers, or one for each. RAVDESS's usual folds come out this way."""
    ordered = sorted(set(speakers), key=lambda name: re.sub(r"\d+", lambda digits: digits[0].zfill(20), name))
    if len(ordered) < max(2, count or 0):
        raise TonegraphError(
            f"{count or 'these'} folds need at least {count or 2} speakers, and the data has {len(ordered)}: "
            "add speakers, lower --folds, or give --test DATA"
        )
    parts = np.array_split(np.arange(len(ordered)), count or len(ordered))
    return [{ordered[index] for index in part} for part in parts]


def speaker_folds(examples: Sequence[Example], count: int | None = None) -> list[Fold]:
    """Each group of speakers in turn is scored by a model of the others."""
    return [
        Fold.without_leaks(examples, (e for e in examples if e.clip.speaker in group))
        for group in speaker_groups((example.clip.speaker for example in examples), count)
    ]


def held_out_merit(recipe: Recipe[Any], examples: Sequence[Example], run: Run) -> float:
    """For comparing settings on training speakers: the true label's mean probability over inner folds."""
    speakers = len({example.clip.speaker for example in examples})
    if speakers < 2:
        raise TonegraphError("a search needs two or more training speakers: add some, or omit search")
    total = 0.0
    for fold in speaker_folds(examples, min(speakers, INNER_FOLDS)):
        if len({example.clip.label for example in fold.training}) < 2:
            continue
        bundle = recipe.fit(fold.training, run)
        for example, prediction in zip(fold.test, recipe.predict(bundle, fold.test, run) or (), strict=True):
            if prediction and example.clip.label in bundle.manifest.labels:
                total += prediction.probabilities[bundle.manifest.labels.index(example.clip.label)]
    return total / len(examples)


def usual_fold_count(clips: Sequence[Clip]) -> int:
    """Six for RAVDESS, as published figures use; else five, or as many as there are speakers."""
    usual = 6 if all(clip.corpus == "ravdess" for clip in clips) else 5
    return max(2, min(usual, len({clip.speaker for clip in clips})))


def _motifs(recipe: Recipe[Any], examples: Sequence[Example]) -> list[Example]:
    groups: dict[tuple[str, str | None], list[Example]] = defaultdict(list)
    for example in examples:
        groups[example.clip.speaker, example.clip.label].append(example)
    return [
        Example(
            Clip(group[0].clip.path, speaker, label, listed_as=group[0].clip.listed_as),
            recipe.pool([example.features for example in group]),
            digest([example.key for example in group]),
        )
        for (speaker, label), group in groups.items()
    ]
