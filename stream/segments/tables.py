"""Segments in a table: a spreadsheet's, ours, Whisper's, Praat's, ELAN's or Audacity's."""

import re
from dataclasses import replace
from pathlib import Path

from ...core.errors import TonegraphError
from ..formats.csv_table import Row, Table, parse_table
from .segment import ByRecording, Segment, segment_at
from .tiers import segments_of_tiers

_HEADER = "start,end,speaker"
_TIME_SPELLINGS = {
    "start": "start begin onset from tmin xmin",
    "end": "end stop offset to tmax xmax",
    "duration": "duration dur length",
}
_SECONDS = ("", "_s", "_sec", "_seconds", "_ss.msec", "_hh:mm:ss.ms", "_(hh:mm:ss)", "_(mm:ss)")
_MILLISECONDS = ("_ms", "_msec", "_(ms)", "_[ms]", "_milliseconds")
_SPELLINGS = {
    "file": "source filename file_name path file_path audio audio_file recording uri",
    "speaker": "speaker_id speaker_label participant who name",
    "text": "transcript transcription annotation content words sentence",
}
_ALIASES = {alias: name for name, aliases in _SPELLINGS.items() for alias in aliases.split()} | {
    f"{word}{time}{unit}": name
    for unit in (*_SECONDS, *_MILLISECONDS)
    for name, words in _TIME_SPELLINGS.items()
    for word in words.split()
    for time in ("", "_time", "time")
}
_IN_MILLISECONDS = re.compile(r"(?<![a-z.])(ms|msec|milliseconds)[)\]]?$", re.I)
_ELAN_TIME = re.compile(r"(begin|end) time - |duration - ", re.I)
_TIME_SHAPES = re.compile(r"(\d+:\d\d:\d\d\.\d+)|(\d+[.,]\d+)|(\d+)")
_NO_NAME = {"NA", "N/A", "#N/A", "<NA>", "nan", "-", "unknown"}


def parse_segment_table(text: str, path: Path) -> ByRecording:
    """A segment for each row, by the `file` column if there is one."""
    table = parse_table(text, path, "start", _ALIASES) or _headerless(text, path)
    if table is None:
        raise TonegraphError(
            f"{path} holds no segments: give RTTM, TextGrid, WebVTT, SRT, or a CSV with the header {_HEADER}"
        )
    if "end" not in table.columns and "duration" not in table.columns:
        raise TonegraphError(f"{path} has no end or duration column: use the header {_HEADER}")
    rows = [row for row in table.rows if not _is_note(row)]
    spans = [_span(table, row) for row in rows]
    if _is_whispers(table, spans):
        spans = [(start / 1000, end / 1000) for start, end in spans]
    files: dict[str, dict[str, list[Segment]]] = {}
    for row, (start, end) in zip(rows, spans, strict=True):
        names = (row.cells.get(column, "") for column in ("speaker_name", "speaker", "label"))
        speaker = next((name for name in names if name and name not in _NO_NAME), None)
        segment = segment_at(
            f"{path}, line {row.line}", start, end, speaker, channel=table.ordinal(row, "channel")
        )
        tiers = files.setdefault(row.cells.get("file", ""), {})
        for tier, words in _annotations(table, row):
            tiers.setdefault("" if speaker else tier, []).append(replace(segment, text=words or None))
    if "" in files and len(files) > 1:
        raise table.error(
            next(row for row in rows if not row.cells.get("file")), "the file is empty: fill it in"
        )
    return {name: tiers.pop("", []) + segments_of_tiers(tiers) for name, tiers in files.items()}


def _is_note(row: Row) -> bool:
    return not any(re.match(r"[\W_]*\d", row.cells.get(name, "")) for name in ("start", "end"))


def _span(table: Table, row: Row) -> tuple[float, float]:
    def seconds(column: str) -> float:
        if (value := table.seconds(row, column)) is None:
            raise table.error(row, f"the {column} is empty: fill it in")
        return value / 1000 if _IN_MILLISECONDS.search(table.headings[column]) else value

    start = seconds("start")
    return start, seconds("end") if "end" in table.columns else round(start + seconds("duration"), 6)


def _is_whispers(table: Table, spans: list[tuple[float, float]]) -> bool:
    """Whisper's tables are in whole milliseconds, and do not say so. No turn lasts 1,000 seconds."""
    return (
        {"start", "end", "text"} <= {heading.lower() for heading in table.headings.values()}
        and not any(time % 1 for span in spans for time in span)
        and any(end - start >= 1000 for start, end in spans)
    )


def _annotations(table: Table, row: Row) -> list[tuple[str, str]]:
    """The row's (tier, text) pairs. ELAN can give each tier a column."""
    if _ELAN_TIME.match(table.headings["start"]) and not {"tier", "text"} & {*table.columns}:
        return [
            (heading, " ".join(row.cells[name].split()))
            for name, heading in table.headings.items()
            if row.cells.get(name) and not _ELAN_TIME.match(heading) and name not in ("file", "file_path")
        ]
    return [(row.cells.get("tier", ""), " ".join(row.cells.get("text", "").split()))]


def _headerless(text: str, path: Path) -> Table | None:
    """Audacity writes start, end, text. ELAN writes tier, participant, each time in several forms, text."""
    cells = next((line for line in text.split("\n", 50) if "\t" in line), "").split("\t")
    shapes = [match.lastindex if (match := _TIME_SHAPES.fullmatch(cell)) else None for cell in cells]
    columns = [f"column {number}" for number in range(len(cells))]
    if len(cells) in (2, 3) and shapes[:2] == [2, 2]:
        columns = ["start", "end", "text"]
    elif len(cells) > 3 and shapes[0] is None and any(shapes[1:3]):
        # A participant may be a number, but a time comes in the same form twice.
        start = next((at for at in (1, 2) if shapes[at] and shapes[at] in shapes[at + 1 : -1]), None)
        if start is None:
            return None
        unit = " ms" if shapes[start] == 3 else ""
        columns[start - 1], columns[0], columns[-1] = "speaker", "tier", "text"
        columns[start], columns[shapes.index(shapes[start], start + 1)] = f"start{unit}", f"end{unit}"
    else:
        return None
    table = parse_table("\t".join(columns) + "\n" + text, path, "start", _ALIASES)
    return table and replace(table, rows=[Row(row.line - 1, row.cells) for row in table.rows])
