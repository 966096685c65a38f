"""An evaluation's plots: the confusion matrix, ablation bars, and a t-SNE map of the outputs."""

from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from ...core.arrays import Array
from ...stream.formats.base import one_line
from ...stream.formats.writer import writing
from .bundle import Evaluation
from .results import Summary, among

_MAX_POINTS = 2000
_MIN_POINTS = 5


def save_plots(folder: Path, evaluation: Evaluation) -> list[Path]:
    """Save those of confusion.png, ablations.png, tsne.png and speech.png that there is data for."""
    summary, saved = evaluation.summary, []
    # Labels are the user's text, and a dollar sign would start a formula.
    with rc_context({"text.parse_math": False}), writing(folder):
        figures = {
            "confusion": _confusion(summary) if summary.confusion else None,
            "ablations": _ablations(summary) if summary.ablations else None,
            "tsne": _tsne(evaluation),
            "speech": _speech(summary) if summary.speech_share else None,
        }
        folder.mkdir(parents=True, exist_ok=True)
        for name, figure in figures.items():
            if figure is not None:
                figure.suptitle(_caption(summary), fontsize="medium")
                saved.append(folder / f"{name}.png")
                figure.savefig(saved[-1], dpi=130)
    return saved


def _caption(summary: Summary) -> str:
    caption = one_line(f"{summary.recipe}, {summary.protocol}" if summary.recipe else str(summary.model))
    if summary.protocol == "motif":
        return f"{caption} (test clips grouped by their true labels)"
    return f"{caption} (includes training speakers)" if summary.training_speakers_scored else caption


def _confusion(summary: Summary) -> Figure:
    counts, names = np.array(summary.confusion), [_short(label) for label in summary.labels]
    columns = [*names, "no utterance"] if counts[:, -1].any() else names
    # A label that the model has and the data lacks can be predicted, but has no row.
    occurs = counts.any(axis=1)
    counts, names = counts[occurs, : len(columns)], list(np.array(names)[occurs])
    shares = counts / counts.sum(1, keepdims=True)
    side = min(2.5 + 0.5 * len(columns), 20)
    figure = Figure((max(side + 0.5, 6), side), layout="constrained")
    axes = figure.subplots()
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for row, column in np.argwhere(counts):
        colour = "white" if shares[row, column] > 0.55 else "black"
        axes.text(column, row, str(counts[row, column]), ha="center", va="center", color=colour)
    axes.set_xticks(range(len(columns)), columns, rotation=45, ha="right")
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel="Predicted", ylabel="True", title=f"UAR {summary.uar:.1f}")
    return figure


def _ablations(summary: Summary) -> Figure:
    if summary.uar is not None:
        return _bars({name: part.uar or 0.0 for name, part in summary.ablations.items()}, "UAR (%)", "%.1f")
    means = {name: float(np.mean(list(part.ccc.values()))) for name, part in summary.ablations.items()}
    return _bars(means, "CCC, mean over targets", "%.3f")


def _speech(summary: Summary) -> Figure:
    return _bars(
        {name: 100 * share for name, share in summary.speech_share.items()}, "Speech time (%)", "%.1f"
    )


def _bars(values: dict[str, float], unit: str, pattern: str) -> Figure:
    figure = Figure((7, 1.4 + 0.3 * len(values)), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh(range(len(values)), list(values.values()), tick_label=[_short(name) for name in values])
    axes.bar_label(bars, fmt=pattern, padding=3)
    axes.invert_yaxis()
    axes.margins(x=0.12, y=0.02)
    axes.set_xlabel(unit)
    return figure


def _tsne(evaluation: Evaluation) -> Figure | None:
    """Outputs, unlike hidden layers, mean the same in every fold's model."""
    from sklearn.manifold import TSNE

    outputs, truths = (
        _labelled_outputs(evaluation) if evaluation.summary.confusion else _rated_outputs(evaluation)
    )
    if len(outputs) < _MIN_POINTS or not np.ptp(outputs, axis=0).any():
        return None
    chosen = np.random.default_rng(0).permutation(len(outputs))[:_MAX_POINTS]
    # A column of zeros lets a single target be drawn too.
    rows, truths = np.pad(outputs[chosen], ((0, 0), (0, 1))), truths[chosen]
    points = TSNE(
        perplexity=min(30, len(rows) / 4), init="random", max_iter=500, random_state=0
    ).fit_transform(rows)
    panels = ["true label"] if evaluation.summary.confusion else list(evaluation.summary.ccc)
    figure = Figure((1.5 + 4.5 * len(panels), 5), layout="constrained")
    for column, axes in enumerate(figure.subplots(1, len(panels), squeeze=False)[0]):
        axes.set(xticks=[], yticks=[], title=f"t-SNE of the outputs, by {_short(panels[column])}")
        if evaluation.summary.confusion:
            labels = sorted(set(truths))
            marks = [axes.scatter(*points[truths == label].T, s=12) for label in labels]
            figure.legend(marks, [_short(label) for label in labels], loc="outside right center")
        else:
            figure.colorbar(axes.scatter(*points.T, c=truths[:, column], s=8, cmap="coolwarm"))
    return figure


def _labelled_outputs(evaluation: Evaluation) -> tuple[Array, Array]:
    pairs = [
        (np.log(values + 0.01), clip.label)
        for clip, score in evaluation.scores.items()
        if clip.label and (values := among(score.probabilities, evaluation.labels)) is not None
    ]
    return np.array([output for output, _ in pairs]), np.array([label for _, label in pairs])


def _rated_outputs(evaluation: Evaluation) -> tuple[Array, Array]:
    targets = list(evaluation.summary.ccc)
    outputs: list[tuple[float, ...]] = []
    truths: list[tuple[float, ...]] = []
    for clip, score in evaluation.scores.items():
        if all(name in clip.targets and name in score.dimensions for name in targets):
            outputs += zip(
                *(score.traces.get(name, [score.dimensions[name]]) for name in targets), strict=False
            )
            truths += zip(*(clip.traces.get(name, [clip.targets[name]]) for name in targets), strict=False)
    return np.array(outputs), np.array(truths)


def _short(name: str) -> str:
    return one_line(name)[:32]
