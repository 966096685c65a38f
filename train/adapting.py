"""Adapting a model to the user's clips, and showing what that changes for speakers it has not heard."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
import numpy as np

from ..core.errors import TonegraphError
from ..models.bundle.format import Bundle, check_destination
from ..models.bundle.settings import RECIPES
from ..stream.monitor import Monitor
from ..stream.options import StreamOptions
from .adaptation import adapt
from .data.cache import content_key
from .data.clip import Clip
from .data.extraction import problem_with
from .data.selection import NO_LABEL, Selection, held_out_split, labels_of, relabel, resolve_labels
from .evaluate.comparison import Comparison, compare
from .evaluate.scoring import score_clips
from .recipe import Run
from .training import Data, check_labels, check_writable

HELD_OUT_SHARE = 0.25
# A rarer label is more likely a slip of the keyboard than something that can be learned.
MIN_CLIPS_OF_NEW_LABEL = 3


@dataclass(frozen=True)
class Adapted:
    """The saved model, and its check. `comparison` is None where no speaker could be held out."""

    bundle: Bundle
    clips: int
    speakers: int
    selection: Selection
    new_labels: list[str]
    comparison: Comparison | None
    # Whether the saved model was fitted again, with the held-out speakers.
    refitted: bool


def adapt_model(data: Data, base_name: str, output: Path, run: Run, *, overwrite: bool = False) -> Adapted:
    """Teach a shipped model or a bundle the data's labels, and save the result."""
    check_destination(output, overwrite=overwrite)
    check_writable(output)
    base = Bundle.load(base_name)
    if base.manifest.recipe not in RECIPES or not base.manifest.labels:
        raise TonegraphError(
            f"{base_name} cannot be adapted: start --from default, or train it anew with --recipe"
        )
    selection = Selection()
    clips = _usable(data, base, run, selection)
    test_split = None if data.splits else held_out_split(clips)
    held_out = [clip for clip in clips if test_split and clip.split == test_split]
    if held_out:
        clips = selection.keep(clips, lambda clip: clip.split != test_split, f"the {test_split} split")
    clips = _without_rare_labels(clips, base, run, selection)
    model = _adapt(base, clips, run)
    if held_out:
        heard, keys = set(model.manifest.training_speakers), set(map(content_key, clips))
        held_out = [clip for clip in held_out if clip.speaker not in heard and content_key(clip) not in keys]
        trial = model
    else:
        others, held_out = _hold_out(clips, base, run.seed)
        trial = _adapt(base, others, run) if held_out else model
    model.save(output, overwrite=overwrite)
    comparison = None
    if held_out:
        before, after = (
            score_clips(Monitor(b, device=run.device), held_out, StreamOptions(), run)[0]
            for b in (base, trial)
        )
        comparison = compare(before, after, base.manifest.labels, trial.manifest.labels, run.seed)
    new_labels = [label for label in model.manifest.labels if label not in base.manifest.labels]
    speakers = len({clip.speaker for clip in clips})
    return Adapted(model, len(clips), speakers, selection, new_labels, comparison, trial is not model)


def _usable(data: Data, base: Bundle, run: Run, selection: Selection) -> list[Clip]:
    """The chosen clips that have a label and can be read, with labels spelled the model's way."""
    clips = selection.in_splits(data.read(), data.splits)
    clips = selection.with_labels(clips, resolve_labels(data.labels, labels_of(clips), "the data"))
    clips = selection.keep(clips, lambda clip: clip.label, NO_LABEL)
    if not clips:
        raise TonegraphError(f"no clip of {data.path} has a label: give a CSV with file,speaker,emotion")
    clips = relabel(clips, base.manifest.labels)
    check_labels(labels_of(clips))
    readable, problems = [], []
    for clip in run.track(clips, "Reading"):
        try:
            clip.audio()
            readable.append(replace(clip, targets={}, traces={}))
        except TonegraphError as error:
            problems.append(problem_with(clip, error))
    selection.require_some(readable, problems)
    return readable


def _without_rare_labels(clips: list[Clip], base: Bundle, run: Run, selection: Selection) -> list[Clip]:
    rare = _rare_labels(clips, base)
    reason = f"new label with fewer than {MIN_CLIPS_OF_NEW_LABEL} clips"
    if len(rare) == len(labels_of(clips)):
        raise TonegraphError(
            f"every label is a {reason}: add clips, or use {', '.join(base.manifest.labels)}"
        )
    if rare:
        run.note(
            f"Too few clips to learn {', '.join(map(repr, sorted(rare)))}: check the spelling, or add some."
        )
    return selection.keep(clips, lambda clip: clip.label not in rare, reason)


def _rare_labels(clips: Sequence[Clip], base: Bundle) -> set[str]:
    counts = Counter(clip.label for clip in clips if clip.label not in base.manifest.labels)
    return {label for label, count in counts.items() if label and count < MIN_CLIPS_OF_NEW_LABEL}


def _hold_out(clips: list[Clip], base: Bundle, seed: int) -> tuple[list[Clip], list[Clip]]:
    """The clips to learn from, and those of some speakers whom neither model has heard."""
    speakers = {clip.speaker for clip in clips}
    unheard = sorted(speakers - set(base.manifest.training_speakers))
    chosen = set(
        np.random.default_rng(seed).permutation(unheard)[: math.ceil(HELD_OUT_SHARE * len(speakers))]
    )
    held_out = [clip for clip in clips if clip.speaker in chosen]
    keys = set(map(content_key, held_out))
    others = [clip for clip in clips if clip.speaker not in chosen and content_key(clip) not in keys]
    rare = _rare_labels(others, base)
    others = [clip for clip in others if clip.label not in rare]
    return others, held_out if others else []


def _adapt(base: Bundle, clips: Sequence[Clip], run: Run) -> Bundle:
    adapted = adapt(base, clips, run)
    speakers = sorted({*base.manifest.training_speakers, *(clip.speaker for clip in clips)})
    name = base.manifest.name.removesuffix("-adapted") + "-adapted"
    return Bundle(
        msgspec.structs.replace(adapted.manifest, name=name, training_speakers=speakers), adapted.files
    )
