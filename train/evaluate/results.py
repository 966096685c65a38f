"""The figures of an evaluation. `Summary` is what `evaluate --json` prints."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import msgspec
import numpy as np

from ...core.arrays import Array
from ..data.clip import Clip
from . import metrics
from .scoring import Score

VERSION = 1
Scores = Mapping[Clip, Score]


class Figures(msgspec.Struct, omit_defaults=True):
    """The headline for a part of the clips, or for a variant of the recipe."""

    clips: int
    uar: float | None = None
    ccc: dict[str, float] = {}
    speech_share: dict[str, float] = {}


class Summary(msgspec.Struct, kw_only=True, omit_defaults=True):
    """UAR, F1, accuracy and recall are percentages; ECE and shares lie in 0..1. Empty fields are omitted."""

    v: int
    clips: int
    protocol: str = ""
    model: str | None = None
    recipe: str | None = None
    settings: dict[str, Any] = {}
    seed: int | None = None
    folds: int | None = None
    warnings: list[str] = []
    uar: float | None = None
    uar_interval: tuple[float, float] | None = None
    per_utterance_uar: float | None = None
    f1: float | None = None
    accuracy: float | None = None
    ece: float | None = None
    labels: list[str] = []
    recall: dict[str, float] = {}
    # Rows are true labels and columns predicted ones; a last column counts clips with no utterance.
    confusion: list[list[int]] = []
    models: dict[str, float] = {}
    ccc: dict[str, float] = {}
    ccc_interval: dict[str, tuple[float, float]] = {}
    uncertain: float | None = None
    speech_s: float | None = None
    speech_share: dict[str, float] = {}
    speech_share_most_probable: dict[str, float] = {}
    speakers: dict[str, Figures]
    ablations: dict[str, Figures] = {}
    training_speakers_scored: list[str] = []
    left_out: dict[str, int] = {}
    unreadable: list[str] = []


def summarise(scores: Scores, labels: Sequence[str], seed: int = 0) -> Summary:
    """Score the clips whose label is in `labels`, choosing among those, and every target that is rated."""
    by_speaker: dict[str, dict[Clip, Score]] = defaultdict(dict)
    for clip, score in scores.items():
        by_speaker[clip.speaker][clip] = score
    summary = Summary(
        v=VERSION,
        clips=len(scores),
        speakers={speaker: figures(part, labels) for speaker, part in sorted(by_speaker.items())},
    )
    if confusion_of(scores, labels).any():
        _add_classification(summary, scores, list(by_speaker.values()), labels, seed)
    speaker_sums = [_concordance_sums(part) for part in by_speaker.values()]
    for target, sums in _concordance_sums(scores).items():
        summary.ccc[target] = round(metrics.concordance(sums), 4)
        parts = np.array([part[target] for part in speaker_sums if target in part])
        if interval := metrics.interval_over_speakers(parts, metrics.concordance, seed):
            summary.ccc_interval[target] = (round(interval[0], 4), round(interval[1], 4))
    if labels and all(score.utterances is not None for score in scores.values()):
        utterances = sum(score.utterances or 0 for score in scores.values())
        summary.uncertain = round(sum(score.uncertain for score in scores.values()) / max(utterances, 1), 4)
        summary.speech_s = round(sum(sum(score.seconds_by_emotion.values()) for score in scores.values()), 2)
        summary.speech_share = _shares(score.seconds_by_emotion for score in scores.values())
        summary.speech_share_most_probable = _shares(s.seconds_by_most_probable for s in scores.values())
    return summary


def figures(scores: Scores, labels: Sequence[str]) -> Figures:
    """The headline alone."""
    confusion = confusion_of(scores, labels)
    return Figures(
        clips=len(scores),
        uar=round(metrics.uar(confusion), 2) if confusion.any() else None,
        ccc={name: round(metrics.concordance(sums), 4) for name, sums in _concordance_sums(scores).items()},
        speech_share=_shares(score.seconds_by_emotion for score in scores.values()),
    )


def among(probabilities: Mapping[str, float], labels: Sequence[str]) -> Array | None:
    """The probabilities of `labels`, summing to 1. None where the model gave none."""
    if not probabilities or not labels:
        return None
    values = np.array([probabilities.get(label, 0.0) for label in labels]) + 1e-12
    return values / values.sum()


def _add_classification(
    summary: Summary, scores: Scores, speakers: Sequence[Scores], labels: Sequence[str], seed: int
) -> None:
    confusion = confusion_of(scores, labels)
    summary.labels, summary.confusion = list(labels), confusion.tolist()
    summary.uar, summary.f1 = round(metrics.uar(confusion), 2), round(metrics.macro_f1(confusion), 2)
    summary.accuracy = round(float(100 * confusion.trace() / confusion.sum()), 2)
    recalls = zip(labels, metrics.recalls(confusion).tolist(), strict=True)
    summary.recall = {label: round(recall, 2) for label, recall in recalls if np.isfinite(recall)}
    parts = np.array([counts for part in speakers if (counts := confusion_of(part, labels)).any()])
    if interval := metrics.interval_over_speakers(parts, metrics.uar, seed):
        summary.uar_interval = (round(interval[0], 2), round(interval[1], 2))
    for model in sorted({name for score in scores.values() for name in score.models}):
        summary.models[model] = round(metrics.uar(confusion_of(scores, labels, model)), 2)
    verdicts = [
        (values.max(), labels[int(values.argmax())] == clip.label)
        for clip, score in scores.items()
        if clip.label in labels and (values := among(score.probabilities, labels)) is not None
    ]
    if verdicts:
        summary.ece = round(metrics.calibration_error(*np.array(verdicts).T), 4)


def confusion_of(scores: Scores, labels: Sequence[str], model: str | None = None) -> Array:
    """Counts (true, predicted) of the clips whose label is in `labels`, by the blend or by one `model`."""
    truth, predicted = [], []
    for clip, score in scores.items():
        if clip.label in labels:
            values = among(score.probabilities if model is None else score.models.get(model, {}), labels)
            truth.append(labels.index(clip.label))
            predicted.append(-1 if values is None else values.argmax())
    return metrics.confusion_matrix(np.array(truth, int), np.array(predicted, int), len(labels))


def _concordance_sums(scores: Scores) -> dict[str, Array]:
    """As AVEC scores: all recordings joined, and not a mean over recordings."""
    sums: dict[str, Array] = defaultdict(lambda: np.zeros(6))
    for clip, score in scores.items():
        for name in clip.targets.keys() & score.dimensions.keys():
            if name in clip.traces:
                sums[name] += metrics.concordance_sums(clip.traces[name], np.array(score.traces[name]))
            else:
                sums[name] += metrics.concordance_sums(
                    np.r_[clip.targets[name]], np.r_[score.dimensions[name]]
                )
    return dict(sorted(sums.items()))


def _shares(parts: Iterable[Mapping[str, float]]) -> dict[str, float]:
    seconds: dict[str, float] = defaultdict(float)
    for part in parts:
        for emotion, duration in part.items():
            seconds[emotion] += duration
    total = sum(seconds.values())
    return {emotion: round(duration / total, 4) for emotion, duration in sorted(seconds.items())}
