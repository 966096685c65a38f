"""The focused speaker's verdict, and each model's probability bars."""

from ....stream.events import Estimate
from ..canvas import Line, bar, box, cells_in, label, spread
from ..palette import GOOD, HEADING, colour_of
from ..state import Lane
from ..tally import title_of

_MIN_COLUMN = 11
_BASELINES = {"auto": "baseline: adapting", "calibrated": "baseline: calibrated"}


def verdict_panel(lane: Lane | None, labels: list[str], width: int, height: int) -> list[Line]:
    """With no speaker yet, the labels beside empty bars."""
    if lane is None:
        body = [
            [("Waiting for speech", HEADING)],
            *_bars({"": {}} if labels else {}, labels, width - 4, height - 3),
        ]
        return box([("verdict", HEADING)], body, width, height)
    estimate = lane.latest
    title = label(title_of(estimate.speaker, estimate.speaker_name), width // 2, pad=False)
    activity = ("● speaking", GOOD) if lane.speaking else ("last heard", HEADING)
    body = [spread(_headline(estimate, labels), [activity], width - 4)]
    if estimate.probabilities:
        models = {
            name: verdict.probabilities for name, verdict in estimate.models.items() if verdict.probabilities
        }
        columns = {"verdict": estimate.probabilities} | models
        body += _bars(columns, labels or list(estimate.probabilities), width - 4, height - 3)
    else:
        body += [
            [],
            *(
                _dimension(name, value, width - 4)
                for name, value in list(estimate.dimensions.items())[:height]
            ),
        ]
    return box([(title, "bold")], body, width, height, foot=_BASELINES.get(estimate.baseline, ""))


def _headline(estimate: Estimate, labels: list[str]) -> Line:
    if estimate.emotion is None:
        return [("This model names no emotion", HEADING)]
    colour = colour_of(estimate.emotion, labels)
    sureness = "" if estimate.confidence is None else f"  {_percent(estimate.confidence)}%"
    return [
        (f" {label(estimate.emotion.upper(), 20, pad=False)} ", f"bold reverse {colour}"),
        (sureness, f"bold {colour}"),
    ]


def _bars(columns: dict[str, dict[str, float]], labels: list[str], width: int, height: int) -> list[Line]:
    if not columns:
        return []
    label_width = min(max(map(cells_in, labels)), 12)
    names = list(columns)[: max((width - label_width) // _MIN_COLUMN, 1)]
    column_width = (width - label_width) // len(names)
    first = columns[names[0]]
    # The likeliest labels that fit, in their usual order, so that rows do not jump about.
    likeliest = sorted(labels, key=lambda name: -first.get(name, 0))[: height - 1]
    lines: list[Line] = [
        [(" " * label_width + "".join(f"  {label(name, column_width - 2)}" for name in names), HEADING)]
    ]
    for emotion in (emotion for emotion in labels if emotion in likeliest):
        colour = colour_of(emotion, labels)
        line = [(label(emotion, label_width), colour)]
        for name in names:
            share = columns[name].get(emotion)
            leads = share is not None and share == max(columns[name].values())
            line += [("  ", ""), *bar(share or 0, column_width - 6, colour)]
            figure = "" if share is None else _percent(share)
            line.append((f" {figure:<3}", f"bold {colour}" if leads else HEADING))
        lines.append(line)
    if height >= 2 * len(lines) - 1:
        return [[], lines[0], *(row for line in lines[1:] for row in (line, []))]
    return [[], *lines] if height > len(lines) else lines


def _dimension(name: str, value: float, width: int) -> Line:
    return [
        (label(name, 12), ""),
        *bar((value + 1) / 2, width - 18, colour_of(None, [])),
        (f" {value:+.2f}", ""),
    ]


def _percent(share: float) -> int:
    return round(100 * min(max(share, 0), 1))
