"""A table as Parquet."""

from collections.abc import Sequence

import pyarrow
import pyarrow.parquet

from ..events import Event
from .base import Formatter
from .rows import Row, Rows
from .table import by_column

_TEXT = {"session", "source", "speaker", "speaker_name", "emotion", "baseline", "text"}


class Parquet(Formatter):
    """An empty column keeps its usual type, so that a folder of these files reads as one table."""

    def __init__(self, rows: Rows) -> None:
        self._rows = rows
        self._pushed: list[Row] = []

    def push(self, events: Sequence[Event]) -> bytes:
        self._pushed += self._rows.push(events)
        return b""

    def flush(self) -> bytes:
        columns = {
            name: pyarrow.array(values, _type_if_empty(name) if values.count(None) == len(values) else None)
            for name, values in by_column(self._rows, self._pushed).items()
        }
        sink = pyarrow.BufferOutputStream()
        pyarrow.parquet.write_table(pyarrow.table(columns), sink)
        return bytes(sink.getvalue())


def _type_if_empty(name: str) -> str:
    if name in _TEXT or name.endswith("_emotion"):
        return "string"
    return (
        "int64" if name in ("utterance", "utterances", "channel") or name.startswith("alerts") else "float64"
    )
