"""Scoring a recipe: fit it again for each fold, on speakers other than the fold's."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec

from ...core.errors import TonegraphError
from ...stream.monitor import Monitor
from ...stream.options import StreamOptions
from ..data.cache import save_bytes
from ..data.clip import Clip
from ..data.selection import NAMESAKES, Selection, held_out_split, labels_of, resolve_labels, targets_of
from ..recipe import Recipe, Run, recipe_class
from ..training import Data, checkpoints, fit, make_recipe, readable_examples
from .bundle import Evaluation, scorable
from .protocols import MOTIF_WARNING, Fold, speaker_folds, speaker_groups, usual_fold_count
from .results import figures
from .scoring import Score, score_clip, score_prediction


@dataclass(frozen=True)
class Plan:
    """How to evaluate a recipe. `protocol` is loso, speaker-folds, split or motif."""

    protocol: str = "loso"
    folds: int | None = None
    # Another corpus to score, in place of a part of the training one.
    test: Path | None = None
    ablations: bool = False


def evaluate_recipe(
    data: Data,
    recipe_name: str,
    plan: Plan,
    settings: Mapping[str, Any],
    run: Run,
    options: StreamOptions | None = None,
) -> Evaluation:
    """Train and score a recipe under a protocol. An interrupted evaluation keeps its finished folds."""
    kind = recipe_class(recipe_name)
    if not issubclass(kind, Recipe):
        raise TonegraphError(f"the {recipe_name} recipe is not cross-validated: train it, then use --model")
    selection, options = Selection(), options or StreamOptions()
    clips = selection.in_splits(data.read(), data.splits)
    clips = selection.with_labels(clips, resolve_labels(data.labels, labels_of(clips), "the data"))
    recipe = make_recipe(kind, settings, clips)
    motif = plan.protocol == "motif"
    if motif and kind.pool is Recipe.pool:
        recipe.pool([])
    if plan.ablations and not recipe.applicable_ablations():
        raise TonegraphError(f"the {recipe_name} recipe has no ablations: vary it with --set")
    clips = selection.learnable(clips, recipe)
    labels = labels_of(clips) if "labels" in kind.learns else []
    targets = targets_of(clips) if "targets" in kind.learns else []
    training, test = _sides(clips, labels, targets, data, plan, selection)

    def folds_for(variant: Recipe[Any]) -> list[Fold]:
        examples = readable_examples(variant, training, run, selection)
        if test:
            return [Fold.without_leaks(examples, readable_examples(variant, test, run, selection))]
        count = plan.folds or usual_fold_count(training)
        return speaker_folds(examples, count if plan.protocol == "speaker-folds" else None)

    folds, run = folds_for(recipe), replace(run, motif=motif)
    evaluation = Evaluation.of(score_folds(recipe, folds, run, options), labels, selection, run.seed)
    summary = evaluation.summary
    summary.protocol = "cross-corpus" if plan.test and not motif else plan.protocol
    summary.recipe, summary.settings = recipe.name, msgspec.to_builtins(recipe.settings)
    summary.seed, summary.folds = run.seed, len(folds)
    if motif:
        summary.warnings.append(MOTIF_WARNING)
        per_utterance = score_folds(recipe, folds, replace(run, motif=False), options)
        summary.per_utterance_uar = figures(per_utterance, labels).uar
    for name, changes in recipe.applicable_ablations().items() if plan.ablations else ():
        variant = make_recipe(kind, {**settings, **changes}, clips)
        same = variant.settings == recipe.settings
        scores = evaluation.scores if same else score_folds(variant, folds_for(variant), run, options, name)
        summary.ablations[name] = figures(scores, labels)
    return evaluation


def score_folds(
    recipe: Recipe[Any], folds: Sequence[Fold], run: Run, options: StreamOptions, title: str = "Folds"
) -> dict[Clip, Score]:
    """Every test clip's score, each from a model that was fitted without its speaker."""
    everything = [example for fold in folds for example in (*fold.training, *fold.test)]
    scores: dict[Clip, Score] = {}
    with checkpoints(recipe, run, everything, [len(fold.test) for fold in folds], options) as folder:
        for index, fold in run.track(enumerate(folds), title, len(folds)):
            fold = fold.pooled(recipe) if run.motif else fold
            finished = folder / f"fold-{index}.json"
            try:
                results = msgspec.json.decode(finished.read_bytes(), type=list[Score])
            except OSError, msgspec.DecodeError:
                fold_run = replace(run, checkpoints=folder / f"fold-{index}")
                results = _fit_and_score(recipe, fold, fold_run, options)
                save_bytes(finished, msgspec.json.encode(results))
            scores.update(zip((example.clip for example in fold.test), results, strict=True))
    return scores


def _fit_and_score(recipe: Recipe[Any], fold: Fold, run: Run, options: StreamOptions) -> list[Score]:
    bundle = fit(recipe, fold.training, run)
    clips = [example.clip for example in fold.test]
    # The papers' recipes score whole clips, as their papers do, unless the monitor's options are given.
    predictions = recipe.predict(bundle, fold.test, run) if options == StreamOptions() else None
    if predictions is not None:
        return [score_prediction(p, clip, bundle) for p, clip in zip(predictions, clips, strict=True)]
    monitor = Monitor(bundle, device=run.device)
    return [score_clip(monitor, clip, options) for clip in run.track(clips, "Scoring", len(clips))]


def _sides(
    clips: list[Clip],
    labels: Sequence[str],
    targets: Sequence[str],
    data: Data,
    plan: Plan,
    selection: Selection,
) -> tuple[list[Clip], list[Clip]]:
    """Training and test clips. Under cross-validation, every clip is on the first side."""
    if plan.test:
        training, test = clips, Data(plan.test, targets=data.targets).read()
        held_out = held_out_split(test)
        test = selection.in_splits(test, [held_out] if held_out else [])
        test = scorable(test, labels, targets, selection)
    elif plan.protocol != "split":
        speaker_groups((clip.speaker for clip in clips), plan.folds)  # fails before the slow work would
        return clips, []
    elif held_out := held_out_split(clips):
        training = [clip for clip in clips if clip.split != held_out]
        test = [clip for clip in clips if clip.split == held_out]
    else:
        last = speaker_groups((clip.speaker for clip in clips), usual_fold_count(clips))[-1]
        training = [clip for clip in clips if clip.speaker not in last]
        test = [clip for clip in clips if clip.speaker in last]
    heard = {clip.speaker for clip in training}
    remedy = "split by speaker, or use --protocol speaker-folds" + NAMESAKES * bool(plan.test)
    return training, selection.unheard(test, heard, remedy)
