"""Scoring a finished bundle on a corpus."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ...core.errors import TonegraphError
from ...stream.options import StreamOptions
from ...stream.replay.model_choice import ModelChoice
from ..data.clip import Clip
from ..data.selection import (
    NAMESAKES,
    NO_LABEL,
    UNKNOWN_LABEL,
    Selection,
    held_out_split,
    labels_of,
    relabel,
    resolve_labels,
    targets_of,
)
from ..recipe import Run
from ..training import Data
from .results import Scores, Summary, summarise
from .scoring import score_clips


@dataclass(frozen=True)
class Evaluation:
    """The figures, and the clip-by-clip results behind them. Verdicts are chosen among `labels`."""

    summary: Summary
    scores: Scores
    labels: Sequence[str]

    @classmethod
    def of(cls, scores: Scores, labels: Sequence[str], selection: Selection, seed: int) -> Evaluation:
        """Summarise scores, with the clips that were left out on the way."""
        summary = summarise(scores, labels, seed)
        summary.left_out, summary.unreadable = dict(selection.left_out), selection.unreadable
        if count := sum(clip.corrected is False and bool(clip.label) for clip in scores):
            summary.warnings.append(uncorrected_warning(count, len(scores)))
        return cls(summary, scores, labels)


def evaluate_model(
    data: Data,
    model: str | Path,
    run: Run,
    options: StreamOptions | None = None,
    *,
    include_training_speakers: bool = False,
) -> Evaluation:
    """Score clips through a `Monitor`: by default the test split, less any speaker heard in training."""
    selection = Selection()
    clips = data.read()
    held_out = held_out_split(clips)
    clips = selection.in_splits(clips, data.splits or ([held_out] if held_out else []))
    choice = ModelChoice(model, run.device).pinned()
    monitor = choice.load()
    manifest = monitor.bundle.manifest
    chosen = resolve_labels(data.labels, manifest.labels, "the model")
    labels = chosen or manifest.labels
    clips = selection.with_labels(clips, chosen)
    if not clips or not labels or any(clip.label or clip.targets for clip in clips):
        clips = scorable(clips, labels, manifest.targets, selection)
    heard = set(manifest.training_speakers)
    if not include_training_speakers:
        remedy = "cross-validate with --recipe, or pass --include-training-speakers"
        remedy += NAMESAKES * any(clip.corpus == "own" for clip in clips)
        clips = selection.unheard(clips, heard, remedy)
    scores, problems = score_clips(choice, clips, options or StreamOptions(), run)
    selection.require_some(list(scores), problems)

    evaluation = Evaluation.of(scores, labels, selection, run.seed)
    summary = evaluation.summary
    summary.protocol, summary.model = "model", f"{manifest.name} {monitor.bundle.hash}"
    summary.training_speakers_scored = sorted(heard & summary.speakers.keys())
    if count := len(summary.training_speakers_scored):
        summary.warnings.append(
            f"{count} of {len(summary.speakers)} speakers were heard in training: the scores are inflated."
        )
    return evaluation


def uncorrected_warning(count: int, total: int) -> str:
    """For our own CSV, in which the user may not have checked every row."""
    return f"{count} of {total} labels are a model's own verdicts, uncorrected, which flatters that model."


def scorable(
    clips: Sequence[Clip], labels: Sequence[str], targets: Sequence[str], selection: Selection
) -> list[Clip]:
    """The clips with a label or a rating that the model predicts, their labels spelled its way."""
    found = labels_of(clips) + targets_of(clips)
    kept = selection.keep(relabel(clips, labels), lambda clip: clip.label or clip.targets, NO_LABEL)
    kept = selection.keep(kept, lambda c: c.label in labels or c.targets.keys() & targets, UNKNOWN_LABEL)
    if not kept:
        raise TonegraphError(
            f"the model predicts {[*labels, *targets]} and the chosen clips have {found[:12]}: "
            "give data with some of the same, or train on these"
        )
    return kept
