"""A recipe's features for many clips: from the cache where possible, else in parallel."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

from ...core.errors import TonegraphError
from ...stream.replay.parallel import run_each
from ..recipe import Example, Features, Recipe, Run
from .cache import cache_folder, content_key, digest, load_arrays, save_arrays
from .clip import Clip


def extract_all(recipe: Recipe[Any], clips: Sequence[Clip], run: Run) -> tuple[list[Example], list[str]]:
    """The readable clips' examples in order, and why each other clip was skipped."""
    folder = cache_folder() / "features" / f"{recipe.name}-{digest(dict(recipe.feature_settings()))[:12]}"
    keys: dict[Clip, str] = {}
    problems: list[str] = []
    for clip in clips:
        try:
            keys[clip] = content_key(clip)
        except TonegraphError as error:
            problems.append(str(error))
    features = {key: load_arrays(_entry(folder, key)) for key in set(keys.values())}
    missing = [(key, clip) for clip, key in keys.items() if features[key] is None]
    if missing:
        recipe.prepare(run)
        jobs = min(recipe.extraction_jobs(run), len(missing))
        results = run_each(partial(_extract, recipe, run.device), missing, jobs, run.scheduler)
        for (key, clip), result in run.track(results, "Extracting features", len(missing)):
            if isinstance(result, TonegraphError):
                problems.append(problem_with(clip, result))
            else:
                save_arrays(_entry(folder, key), result)
                features[key] = result
    return [
        Example(clip, found, key) for clip, key in keys.items() if (found := features[key]) is not None
    ], problems


def problem_with(clip: Clip, error: TonegraphError) -> str:
    """Why a clip was skipped, with its file's name."""
    return str(error) if clip.path.name in str(error) else f"{clip.path}: {error}"


def _extract(recipe: Recipe[Any], device: str, item: tuple[str, Clip]) -> Features:
    return recipe.extract(item[1], device)


def _entry(folder: Path, key: str) -> Path:
    return folder / key[:2] / f"{key}.safetensors"
