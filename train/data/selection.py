"""Choosing the clips that a run uses, with a count of every one left out."""

from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ...core.errors import TonegraphError
from ..recipe import Recipe
from .clip import Clip
from .csv_manifest import split_name
from .labels import match

NO_LABEL = "no label or rating, or uncertain"
UNKNOWN_LABEL = "label unknown to the model"
HEARD = "speaker heard in training"
NAMESAKES = "; if they only share names, give the CSV a corpus column"


@dataclass
class Selection:
    """Filters clips, and remembers how many went and why."""

    left_out: Counter[str] = field(default_factory=Counter)
    unreadable: list[str] = field(default_factory=list)

    def keep(self, clips: Sequence[Clip], wanted: Callable[[Clip], object], reason: str) -> list[Clip]:
        """The wanted clips; the others are counted under `reason`."""
        kept = [clip for clip in clips if wanted(clip)]
        if len(kept) < len(clips):
            self.left_out[reason] += len(clips) - len(kept)
        return kept

    def in_splits(self, clips: Sequence[Clip], splits: Sequence[str]) -> list[Clip]:
        """The clips of the named splits. No name, or "all", keeps every clip."""
        if not splits or "all" in splits:
            return list(clips)
        names, present = [split_name(split) for split in splits], splits_of(clips)
        if missing := [name for name in names if name not in present]:
            raise TonegraphError(f"the data has no split {missing[0]!r}: choose from {[*present, 'all']}")
        return self.keep(clips, lambda clip: clip.split in names, "another split")

    def with_labels(self, clips: Sequence[Clip], labels: Sequence[str]) -> list[Clip]:
        """The clips with one of `labels`, spelled as there. No label keeps every clip."""
        if not labels:
            return list(clips)
        return self.keep(relabel(clips, labels), lambda clip: clip.label in labels, "not in --labels")

    def learnable(self, clips: Sequence[Clip], recipe: Recipe[Any]) -> list[Clip]:
        """The clips that the recipe can learn from."""
        labels, targets = "labels" in recipe.learns, "targets" in recipe.learns
        kept = self.keep(clips, lambda c: (labels and c.label) or (targets and c.targets), NO_LABEL)
        if not kept:
            needs = " or ".join(
                ["an emotion column"] * labels + ["numeric targets such as arousal"] * targets
            )
            raise TonegraphError(f"no clip has what {recipe.name} learns from: give a CSV with {needs}")
        return kept

    def unheard(self, clips: Sequence[Clip], heard: Collection[str], remedy: str) -> list[Clip]:
        """The clips of speakers other than those heard in training."""
        kept = self.keep(clips, lambda clip: clip.speaker not in heard, HEARD)
        if clips and not kept:
            raise TonegraphError(
                f"every test speaker is a training speaker ({clips[0].speaker!r}, for one), "
                f"which would inflate the score: {remedy}"
            )
        return kept

    def require_some(self, readable: Sequence[object], problems: Sequence[str]) -> None:
        """Note the unreadable clips, which are fatal only if they are all there is."""
        self.unreadable += [problem for problem in problems if problem not in self.unreadable]
        if problems and not readable:
            raise TonegraphError(f"none of the {len(problems)} clips can be read; the first: {problems[0]}")


def relabel(clips: Sequence[Clip], labels: Sequence[str]) -> list[Clip]:
    """The clips with their labels spelled as in `labels`, where it has them."""
    spelling = {label: match(label, labels) or label for label in {c.label for c in clips} if label}
    return [replace(clip, label=spelling.get(clip.label or "")) for clip in clips]


def resolve_labels(chosen: Sequence[str], available: Sequence[str], owner: str) -> list[str]:
    """The labels of --labels, spelled as in `available`."""
    if missing := [label for label in chosen if match(label, available) is None]:
        raise TonegraphError(f"{owner} has no label {missing[0]!r}: choose --labels from {list(available)}")
    labels = sorted({match(label, available) or label for label in chosen})
    if len(labels) == 1:
        raise TonegraphError("one label leaves nothing to tell apart: give --labels two or more")
    return labels


def labels_of(clips: Sequence[Clip]) -> list[str]:
    """The labels that occur, sorted."""
    return sorted({clip.label for clip in clips if clip.label})


def targets_of(clips: Sequence[Clip]) -> list[str]:
    """The targets that are rated, sorted."""
    return sorted({name for clip in clips for name in clip.targets})


def splits_of(clips: Sequence[Clip]) -> list[str]:
    """The splits that occur, sorted."""
    return sorted({clip.split for clip in clips if clip.split})


def held_out_split(clips: Sequence[Clip]) -> str | None:
    """The split that is for scoring: test, else validation. None if it would leave nothing to train on."""
    present = {clip.split for clip in clips}
    return next((name for name in ("test", "validation") if name in present and len(present) > 1), None)
