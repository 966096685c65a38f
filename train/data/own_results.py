"""The CSV that `replay` writes or the report downloads, as a list of clips."""

from dataclasses import replace
from pathlib import Path

from ...core.errors import TonegraphError
from ...stream.formats.csv_table import Row, Table
from ...stream.segments.segment import NUMBERED_SPEAKER
from .cache import content_key
from .clip import Clip
from .labels import tidy
from .locator import Locator, is_file


def is_own_results(table: Table) -> bool:
    """Also after the user has deleted or renamed some columns."""
    headings = {tidy(heading) for heading in table.headings.values()}
    return tidy(table.headings["file"]) == "source" or any(
        pair <= headings for pair in ({"speaker", "speaker_name"}, {"session", "utterance"})
    )


def as_manifest(table: Table, locate: Locator) -> Table:
    """The table with speakers' names for their ids, with `corrected`, and without segments of no length."""
    for row in table.rows:
        if (row.get("start") is None) != (row.get("end") is None) and row.get("speaker"):
            raise table.error(row, "the start or the end is empty: fill it in")
    rows = [row for row in table.rows if row.get("start") is None or row.get("start") != row.get("end")]
    files = {name for row in rows if row.get("speaker") and (name := row.cells.get("file"))}
    if files and not any(is_file(locate(name)) for name in files):
        raise TonegraphError(
            f"{min(files)} is neither beside {table.path} nor below the current folder: "
            "run this in the folder of the recordings"
        )
    if "corrected" in table.columns:
        _check_one_session_a_file(table)
    # The monitor may recognise an enrolled speaker only after their first utterances.
    names = {_who(row): name for row in rows if (name := row.cells.get("speaker_name"))}
    speakers = (row.cells.get("speaker_name") or names.get(_who(row)) or _who(row)[-1] for row in rows)
    named = [
        Row(row.line, row.cells | {"speaker": name, "corrected": _corrected(table, row)})
        for row, name in zip(rows, speakers, strict=True)
    ]
    return replace(table, rows=named)


def person(speaker: str, file: Path) -> str:
    """A name is one person in every recording. S1 or SPEAKER_00 is someone else in each."""
    if not NUMBERED_SPEAKER.fullmatch(speaker):
        return speaker
    # By content, because recordings in different folders may share a name, and the report drops folders.
    recording = content_key(Clip(file, ""))[:6] if is_file(file) else "missing"
    return f"{file.stem}#{recording}:{speaker}"


def _corrected(table: Table, row: Row) -> str:
    """The report says so. In a spreadsheet, a label that is not the most probable is the user's."""
    if "corrected" in table.columns:
        return row.cells.get("corrected", "")
    odds = {name[2:]: table.number(row, name) or 0 for name in table.columns if name.startswith("p_")}
    label = tidy(row.cells.get("emotion", "")).replace(" ", "_")
    return str(int(odds.get(label) != max(odds.values()))) if odds else ""


def _who(row: Row) -> tuple[str, ...]:
    return tuple(row.cells.get(column, "") for column in ("session", "file", "speaker"))


def _check_one_session_a_file(table: Table) -> None:
    sessions: dict[str, str] = {}
    for row in table.rows:
        session, file, _ = _who(row)
        if session and sessions.setdefault(file, session) != session:
            raise table.error(row, f"two recordings are called {file}: make the report with --keep-folders")
