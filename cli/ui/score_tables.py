"""An evaluation's figures as plain text."""

import json
import sys
from collections.abc import Iterable, Mapping, Sequence

import msgspec

from ...train.evaluate.bundle import uncorrected_warning
from ...train.evaluate.comparison import Comparison
from ...train.evaluate.results import Figures, Summary
from .text import printable

_PROTOCOLS = {
    "loso": "leaving one speaker out",
    "speaker-folds": "{folds} speaker folds",
    "split": "a fixed split",
    "cross-corpus": "on another corpus",
    "motif": "motif protocol",
}


def print_summary(summary: Summary, *, as_json: bool) -> None:
    """Print the figures on stdout. Beside JSON, warnings are repeated on stderr, where a person sees them."""
    if not as_json:
        print_lines(summary_lines(summary))
        return
    for warning in summary.warnings:
        print(f"Warning: {warning}", file=sys.stderr)
    print(json.dumps(msgspec.to_builtins(summary), separators=(",", ":")))


def print_lines(lines: Iterable[str]) -> None:
    """Print text that holds the user's names, whatever the terminal can show."""
    text, encoding = "\n".join(map(printable, lines)), sys.stdout.encoding or "utf-8"
    print(text.encode(encoding, "replace").decode(encoding))


def summary_lines(summary: Summary) -> list[str]:
    """The report, with the headline first."""
    how = _PROTOCOLS.get(summary.protocol, "").format(folds=summary.folds)
    subject = f"{summary.recipe}, {how}" if summary.recipe else f"Model {summary.model}"
    unit = "motifs" if summary.protocol == "motif" else "clips"
    lines = [f"{subject}: {summary.clips} {unit} of {len(summary.speakers)} speakers"]
    lines += left_out_line(summary.left_out, summary.unreadable)
    lines += [f"Warning: {warning}" for warning in summary.warnings]
    for block in (_headline(summary), _confusion(summary), _shares(summary)):
        lines += ["", *block] if block else []
    for title, parts in (("ablation", summary.ablations), ("speaker", summary.speakers)):
        lines += ["", *_breakdown(title, parts, summary)] if parts else []
    return lines


def comparison_lines(comparison: Comparison) -> list[str]:
    """Before and after adapting, in percent."""
    rows = [["", "clips", "before", "after"]]
    for line in comparison.lines:
        before = "-" if line.before is None else f"{line.before:.1f}"
        rows.append([line.name, str(line.clips), before, f"{line.after:.1f}"])
    table, uar = _aligned(rows), comparison.lines[0]
    table[1] += f"  {uar.after - (uar.before or 0):+.1f}" + _interval(comparison.gain_interval, "+.1f")
    count = len(comparison.speakers)
    names = ", ".join(speaker.removeprefix("own/") for speaker in comparison.speakers[:6]) + ", ..." * (
        count > 6
    )
    warning = f"Warning: {uncorrected_warning(comparison.uncorrected, uar.clips)}"
    title = f"On {count} held-out speaker{'s' * (count > 1)} ({names}), in percent:"
    return [title, *table, *[warning] * bool(comparison.uncorrected)]


def left_out_line(left_out: Mapping[str, int], unreadable: Sequence[str]) -> list[str]:
    """A line that counts the clips not used, if there are any."""
    counts = {**left_out, "unreadable": len(unreadable)}
    parts = [f"{count} ({reason})" for reason, count in counts.items() if count]
    return [f"Left out: {', '.join(parts)}"] if parts else []


def _headline(summary: Summary) -> list[str]:
    rows = [
        ("UAR", summary.uar, ".1f", _interval(summary.uar_interval, ".1f")),
        ("UAR per utterance", summary.per_utterance_uar, ".1f", ""),
        *(
            (f"UAR of {name}", uar, ".1f", "")
            for name, uar in summary.models.items()
            if len(summary.models) > 1
        ),
        ("F1", summary.f1, ".1f", ""),
        ("Accuracy", summary.accuracy, ".1f", ""),
        ("ECE", summary.ece, ".3f", ""),
        *(
            (f"CCC {n}", ccc, ".3f", _interval(summary.ccc_interval.get(n), ".3f"))
            for n, ccc in summary.ccc.items()
        ),
        ("Uncertain utterances", summary.uncertain, ".1%", ""),
        ("Speech found, s", summary.speech_s, ".0f", ""),
    ]
    shown = [row for row in rows if row[1] is not None]
    table = _aligned([[name, format(value, pattern)] for name, value, pattern, _ in shown])
    return [line + row[3] for line, row in zip(table, shown, strict=True)]


def _interval(interval: tuple[float, float] | None, pattern: str) -> str:
    return f"  (95% over speakers: {interval[0]:{pattern}} to {interval[1]:{pattern}})" if interval else ""


def _confusion(summary: Summary) -> list[str]:
    if not summary.confusion:
        return []
    columns = summary.labels + ["no speech"] * any(row[-1] for row in summary.confusion)
    rows = [
        [label, *map(str, counts[: len(columns)]), f"{summary.recall[label]:.1f}"]
        for label, counts in zip(summary.labels, summary.confusion, strict=True)
        if label in summary.recall
    ]
    return _aligned([["true \\ predicted", *columns, "recall"], *rows])


def _shares(summary: Summary) -> list[str]:
    shares, likeliest = summary.speech_share, summary.speech_share_most_probable
    rows = [
        [e, f"{shares.get(e, 0):.1%}", f"{likeliest.get(e, 0):.1%}"] for e in sorted({*shares, *likeliest})
    ]
    return _aligned([["speech time", "verdict", "most probable"], *rows]) if rows else []


def _breakdown(title: str, parts: Mapping[str, Figures], summary: Summary) -> list[str]:
    unlabelled = summary.uar is None and not summary.ccc
    emotions = list(summary.speech_share) if unlabelled else []
    rows = [[title, "clips", *["UAR"] * (summary.uar is not None), *summary.ccc, *emotions]]
    for name, part in parts.items():
        uar = [] if summary.uar is None else ["-" if part.uar is None else f"{part.uar:.1f}"]
        ccc = [f"{part.ccc[target]:.3f}" if target in part.ccc else "-" for target in summary.ccc]
        rows.append(
            [name, str(part.clips), *uar, *ccc, *(f"{part.speech_share.get(e, 0):.0%}" for e in emotions)]
        )
    return _aligned(rows)


def _aligned(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:], strict=True)]).rstrip()
        for row in rows
    ]
