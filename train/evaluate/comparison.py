"""Two models' scores on the same clips, before and after adapting."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...core.arrays import Array
from . import metrics
from .results import Scores, confusion_of


@dataclass(frozen=True)
class Line:
    """One figure in percent. `before` is None for a label that the first model lacks."""

    name: str
    clips: int
    before: float | None
    after: float


@dataclass(frozen=True)
class Comparison:
    """The UAR first, then each label's recall."""

    speakers: list[str]
    lines: list[Line]
    gain_interval: tuple[float, float] | None
    # Clips whose label is a model's own verdict, which the user left standing.
    uncorrected: int


def compare(
    before: Scores, after: Scores, known_before: Sequence[str], known_after: Sequence[str], seed: int
) -> Comparison:
    """Each model chooses among all its labels. One that it lacks counts as wrong."""
    labels = list(dict.fromkeys([*known_before, *known_after, *(clip.label for clip in after if clip.label)]))

    def confusions(**fields: object) -> Array:
        clips = [clip for clip in after if all(getattr(clip, name) == fields[name] for name in fields)]
        return np.array([confusion_of({c: scores[c] for c in clips}, labels) for scores in (before, after)])

    total = confusions()
    counts = total[0].sum(axis=1)
    lines = [Line("UAR", len(after), metrics.uar(total[0]), metrics.uar(total[1]))]
    known = len(known_before)
    if counts[:known].any() and counts[known:].any():
        old = (float(np.nanmean(metrics.recalls(confusion)[:known])) for confusion in total)
        lines.append(Line("UAR without new labels", int(counts[:known].sum()), *old))
    for label, count, first, second in zip(labels, counts, *map(metrics.recalls, total), strict=True):
        if count:
            lines.append(Line(label, int(count), first if label in known_before else None, second))
    if (corrected := confusions(corrected=True)).any():
        count = int(corrected[0].sum())
        lines.append(Line("corrected clips", count, *(100 * part.trace() / count for part in corrected)))
    speakers = sorted({clip.speaker for clip in after})
    interval = metrics.interval_over_speakers(
        np.array([confusions(speaker=speaker) for speaker in speakers]),
        lambda pair: metrics.uar(pair[1]) - metrics.uar(pair[0]),
        seed,
    )
    return Comparison(speakers, lines, interval, sum(clip.corrected is False for clip in after))
