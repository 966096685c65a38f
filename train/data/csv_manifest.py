"""A CSV of clips: `file,speaker`, then `emotion` or numeric targets, and optionally `start,end,split`."""

import re
from collections.abc import Sequence
from pathlib import Path

from ...core.errors import TonegraphError
from ...stream.events import UNCERTAIN
from ...stream.formats.csv_table import Row, Table, read_table
from .clip import Clip
from .labels import tidy
from .layouts import Recogniser
from .locator import Locator, is_file
from .own_results import as_manifest, is_own_results, person

DIMENSIONS = ("arousal", "valence", "liking", "dominance")
_HEADER = "file,speaker,emotion"
_SPELLINGS = {
    "file": "filename file_name path filepath file_path audio audio_file wav source",
    "speaker": "speaker_id speakerid speaker_name actor subject participant",
    "emotion": "label emotion_label class",
    "start": "start_s start_time begin",
    "end": "end_s end_time stop",
    "split": "partition subset",
    "corpus": "dataset",
}
_ALIASES = {alias: name for name, aliases in _SPELLINGS.items() for alias in aliases.split()}
# Numbers that describe a row and are not ratings of it.
_BOOKKEEPING = {"id", "index", "row", "no", "#", "unnamed:_0", "age", "duration", "session", "take", "fold"}
SPLITS = ("train", "validation", "test")
_SPLIT_SPELLINGS = {
    "training": "train", "val": "validation", "valid": "validation", "dev": "validation",
    "devel": "validation", "development": "validation", "testing": "test",
}  # fmt: skip


def read_manifest(path: Path, targets: Sequence[str] | None = None) -> list[Clip]:
    """The clips that a CSV lists. A file that is missing stays in, to be reported with the unreadable."""
    table = read_table(path, "file", _ALIASES, f"the header {_HEADER}")
    if "speaker" not in table.columns:
        raise TonegraphError(f"{path} has no speaker column, which fair evaluation needs: use {_HEADER}")
    ours = is_own_results(table)
    locate, recognise = Locator(path.absolute().parent, search=ours), Recogniser()
    table = as_manifest(table, locate) if ours else table
    # In our own results, arousal and valence are the model's estimates, not ratings.
    target_names = _target_columns(table, targets) if targets or not ours else []
    clips: dict[object, Clip] = {}
    for row in table.rows:
        name, speaker = row.cells.get("file", ""), row.cells.get("speaker", "")
        file = locate(name)
        if not (name and speaker):
            if not speaker and not is_file(file):
                continue  # a note or a total under the table
            raise table.error(row, f"the {'speaker' if name else 'file'} is empty: fill it in")
        label = tidy(row.get("emotion") or "")
        known = recognise(file, label)
        who = person(speaker, file) if ours else speaker
        split = tidy(row.get("split") or "")
        start, end = _span(table, row)
        clip = Clip(
            path=file,
            speaker=known.speaker if known else _own_speaker(who, row.get("corpus")),
            label=label if label not in ("", UNCERTAIN) else None,
            targets={name: value for name in target_names if (value := table.number(row, name)) is not None},
            start=start,
            end=end,
            split=split_name(split) or None,
            extra={k: v for k, v in row.cells.items() if k not in _SPELLINGS and k not in target_names},
            channel=table.ordinal(row, "channel") if ours else None,
            listed_as=(name, speaker),
        )
        clips.setdefault(
            (file, start, end, clip.channel, clip.speaker, label, split, *clip.targets.items()), clip
        )
    return list(clips.values())


def split_name(text: str) -> str:
    """A split's usual name: train, validation or test."""
    return _SPLIT_SPELLINGS.get(text, text)


def _target_columns(table: Table, chosen: Sequence[str] | None) -> list[str]:
    others = [name for name in table.columns if name not in _SPELLINGS]
    if chosen:
        if missing := [name for name in chosen if name not in others]:
            raise TonegraphError(f"{table.path} has no column {missing[0]!r}: choose --targets from {others}")
        return list(chosen)
    numeric = [] if "emotion" in table.columns else [name for name in others if table.is_mostly_numeric(name)]
    return [name for name in others if name in DIMENSIONS or (name in numeric and name not in _BOOKKEEPING)]


def _span(table: Table, row: Row) -> tuple[float | None, float | None]:
    start, end = table.seconds(row, "start"), table.seconds(row, "end")
    if (start or 0) < 0 or (end is not None and end <= (start or 0)):
        raise table.error(row, f"start {start} and end {end} are no stretch of time: give seconds from 0")
    return start, end


def _own_speaker(name: str, corpus: str | None) -> str:
    # A spreadsheet turns 01 into 1 or 1.0 when it saves.
    number = re.fullmatch(r"'?0*(\d+)(?:[.,]0+)?", name)
    return f"{tidy(corpus or 'own').replace('/', '-')}/{number[1] if number else tidy(name)}"
