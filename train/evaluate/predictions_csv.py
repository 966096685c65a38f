"""An evaluation's results, clip by clip, as a CSV."""

import csv
from collections.abc import Iterator
from pathlib import Path

from ...stream.formats.text import as_text
from ...stream.formats.writer import writing
from ..data.clip import TRACE_STEP_S
from .bundle import Evaluation
from .results import among


def write_predictions(path: Path, evaluation: Evaluation) -> None:
    """One row for each clip, for each motif, or for each 100 ms of a clip with continuous ratings."""
    labels, targets = evaluation.labels, list(evaluation.summary.ccc)
    header = ["file", "start", "end", "speaker"]
    header += ["emotion", "predicted", *(f"p_{label}" for label in labels)] if labels else []
    header += [column for name in targets for column in (name, f"predicted_{name}")]
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("w", newline="", encoding="utf-8-sig", errors="replace") as file:
            writer = csv.writer(file)
            writer.writerow(map(as_text, header))
            writer.writerows(map(_cell, row) for row in _rows(evaluation, targets))


def _rows(evaluation: Evaluation, targets: list[str]) -> Iterator[list[object]]:
    labels = evaluation.labels
    for clip, score in evaluation.scores.items():
        values = among(score.probabilities, labels)
        verdict = [None] * (1 + len(labels)) if values is None else [labels[int(values.argmax())], *values]
        listed_file, speaker = clip.listed_as or (str(clip.path), clip.speaker)
        described = [speaker, *([clip.label, *verdict] if labels else [])]
        # A motif stands for many files.
        file = None if evaluation.summary.protocol == "motif" else listed_file
        if not score.traces:
            rated = [
                value for name in targets for value in (clip.targets.get(name), score.dimensions.get(name))
            ]
            yield [file, clip.start, clip.end, *described, *rated]
        courses = [traces.get(name, []) for name in targets for traces in (clip.traces, score.traces)]
        for step in range(max(map(len, score.traces.values()), default=0)):
            rated = [float(course[step]) if step < len(course) else None for course in courses]
            yield [file, step * TRACE_STEP_S, (step + 1) * TRACE_STEP_S, *described, *rated]


def _cell(value: object) -> object:
    if isinstance(value, str):
        return as_text(value)
    return round(float(value), 6) if isinstance(value, float) else value
