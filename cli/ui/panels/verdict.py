"""The focused speaker's verdict, and each model's probability bars."""

from ....stream.events import Estimate
from ..canvas import Line, bar, box, cells_in, label, spread
from ..palette import GOOD, HEADING, colour_of
from ..state import FADED_S, FAINT_S, Lane
from ..tally import own_share
from ..text import clock

_MIN_COLUMN = 11
_SETTLED = 0.9


def verdict_panel(lane: Lane | None, labels: list[str], width: int, height: int, silent_s: int) -> list[Line]:
    """With no speaker yet, or none for some time, the labels beside empty bars."""
    if lane is None or silent_s >= FADED_S:
        body = [
            [(f"No speech for {clock(silent_s)}" if lane else "Waiting for speech", HEADING)],
            *_bars({"": {}} if labels else {}, labels, width - 4, height - 3),
        ]
        return box([("verdict", HEADING)], body, width, height)
    estimate = lane.latest
    title = label(lane.title, width // 2, pad=False)
    heard = f"{silent_s} s ago" if silent_s >= FAINT_S else "last heard"
    activity = ("● speaking", GOOD) if lane.speaking else (heard, HEADING)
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
    if silent_s >= FAINT_S:
        body = [[(text, HEADING) for text, _ in line] for line in body]
    return box([(title, "bold")], body, width, height, foot=_baseline(lane))


def _baseline(lane: Lane) -> str:
    kind, settled = lane.latest.baseline, lane.motif.baseline_settled if lane.motif else None
    if kind != "auto":
        return "baseline: calibrated" if kind == "calibrated" else ""
    if settled is None:
        return "baseline: adapting"
    return "baseline: settled" if settled >= _SETTLED else f"baseline: {_percent(settled)}% settled"


def _headline(estimate: Estimate, labels: list[str]) -> Line:
    if estimate.emotion is None:
        return [("This model names no emotion", HEADING)]
    colour = colour_of(estimate.emotion, labels)
    share = own_share(estimate)
    sureness = "" if share is None else f"  {_percent(share)}%"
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
