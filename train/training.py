"""Fitting a recipe to a corpus, resumably."""

import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ..core.errors import TonegraphError
from ..models.bundle.format import Bundle, check_destination
from ..stream.events import UNCERTAIN
from .data.cache import cache_folder, digest
from .data.clip import Clip
from .data.corpus import read_corpus
from .data.extraction import extract_all
from .data.selection import Selection, held_out_split, labels_of, resolve_labels
from .data.target_ranges import measure_ranges, scale_clip, with_ranges
from .recipe import BaseRecipe, Example, FolderRecipe, Recipe, Run, recipe_class
from .settings import build_settings

MAX_LABELS = 100


@dataclass(frozen=True)
class Data:
    """A corpus, and the part of it to use. An empty choice takes the default."""

    path: Path
    splits: Sequence[str] = ()
    labels: Sequence[str] = ()
    targets: Sequence[str] = ()

    def read(self) -> list[Clip]:
        """Every clip, with the chosen targets."""
        return read_corpus(self.path, self.targets)


@dataclass(frozen=True)
class Trained:
    """A saved bundle, and what went into it."""

    bundle: Bundle
    clips: int | None = None
    selection: Selection = field(default_factory=Selection)


def train(
    data: Data,
    recipe_name: str,
    output: Path,
    settings: Mapping[str, Any],
    run: Run,
    *,
    overwrite: bool = False,
) -> Trained:
    """Fit a recipe and save its bundle. The corpus's test split, if it has one, is kept out by default."""
    check_destination(output, overwrite=overwrite)
    check_writable(output)
    kind = recipe_class(recipe_name)
    if issubclass(kind, FolderRecipe):
        builder = kind(build_settings(kind.Settings, settings))
        with checkpoints(builder, run, [], str(data.path.resolve())) as folder:
            bundle = builder.build(data.path, replace(run, checkpoints=folder))
            bundle.save(output, overwrite=overwrite)
        return Trained(bundle)
    selection = Selection()
    clips = selection.in_splits(data.read(), data.splits)
    if not data.splits and (held_out := held_out_split(clips)):
        clips = selection.keep(clips, lambda clip: clip.split != held_out, f"the {held_out} split")
    clips = selection.with_labels(clips, resolve_labels(data.labels, labels_of(clips), "the data"))
    recipe = make_recipe(kind, settings, clips)
    examples = readable_examples(recipe, selection.learnable(clips, recipe), run, selection)
    with checkpoints(recipe, run, examples) as folder:
        bundle = fit(recipe, examples, replace(run, checkpoints=folder))
        bundle.save(output, overwrite=overwrite)
    return Trained(bundle, len(examples), selection)


def make_recipe(kind: type[Recipe[Any]], settings: Mapping[str, Any], clips: Sequence[Clip]) -> Recipe[Any]:
    """The recipe with its defaults for this corpus, overridden by `settings`."""
    return kind(build_settings(kind.Settings, {**kind.defaults_for(clips), **settings}))


def readable_examples(
    recipe: Recipe[Any], clips: Sequence[Clip], run: Run, selection: Selection
) -> list[Example]:
    """The clips' features. Unreadable clips are noted in `selection`."""
    if "labels" in recipe.learns:
        check_labels(labels_of(clips))
    examples, problems = extract_all(recipe, clips, run)
    selection.require_some(examples, problems)
    return examples


def fit(recipe: Recipe[Any], examples: Sequence[Example], run: Run) -> Bundle:
    """Fit the recipe, with targets scaled to -1..1 by these examples alone."""
    clips = [example.clip for example in examples]
    labels = labels_of(clips) if "labels" in recipe.learns else []
    if len(labels) == 1 or len(clips) < 2:
        raise TonegraphError(
            f"{len(clips)} training clips with the labels {labels} leave nothing to tell apart: "
            "give two or more labels, each from several speakers"
        )
    ranges = measure_ranges(clips)
    scaled = [replace(example, clip=scale_clip(example.clip, ranges)) for example in examples]
    return with_ranges(recipe.fit(scaled, run), ranges)


@contextmanager
def checkpoints(
    recipe: BaseRecipe[Any], run: Run, examples: Sequence[Example], *more: object
) -> Iterator[Path]:
    """A folder that the same work finds again after an interruption. Success removes it."""
    inputs = [(e.key, e.clip.speaker, e.clip.label, e.clip.targets, e.clip.split) for e in examples]
    name = digest(version("tonegraph"), recipe.settings, run.seed, run.motif, inputs, more)
    folder = cache_folder() / "checkpoints" / f"{recipe.name}-{name[:16]}"
    if folder.exists():
        run.note("Resuming an interrupted run.")
    yield folder
    shutil.rmtree(folder, ignore_errors=True)


def check_writable(output: Path) -> None:
    """Saving comes after the long work, so it must not be the first to find out."""
    nearest = next(folder for folder in output.absolute().parents if folder.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise TonegraphError(f"cannot make a folder in {nearest}: choose another --output")


def check_labels(labels: Sequence[str]) -> None:
    if UNCERTAIN in labels:
        raise TonegraphError(
            f"{UNCERTAIN!r} is the monitor's word for no verdict: rename that label, or omit it with --labels"
        )
    if len(labels) > MAX_LABELS:
        raise TonegraphError(f"{len(labels)} labels are more than {MAX_LABELS}: check the emotion column")
