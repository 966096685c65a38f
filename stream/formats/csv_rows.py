"""A table as CSV, written as its rows come."""

import csv
import io
from collections.abc import Sequence

from ...core.errors import TonegraphError
from ..events import Event
from .base import Formatter
from .rows import Row, Rows
from .text import as_text

# Without a byte order mark, Excel misreads accents.
_BOM = "\ufeff"


class Csv(Formatter):
    """The columns depend on the model, so rows wait for the first one that has an estimate."""

    def __init__(self, rows: Rows) -> None:
        self._rows = rows
        self._waiting: list[Row] = []
        self._columns: dict[str, None] | None = None

    def push(self, events: Sequence[Event]) -> bytes:
        self._waiting += self._rows.push(events)
        return self._lines() if self._waiting and self._rows.settled else b""

    def flush(self) -> bytes:
        self._waiting += self._rows.flush()
        return self._lines()

    def _lines(self) -> bytes:
        rows, self._waiting = self._waiting, []
        text = io.StringIO()
        writer = csv.writer(text)
        if self._columns is None:
            self._columns = dict.fromkeys(self._rows.columns(rows))
            text.write(_BOM)
            writer.writerow(map(as_text, self._columns))
        for row in rows:
            if not row.keys() <= self._columns.keys():
                extra = next(name for name in row if name not in self._columns)
                raise TonegraphError(
                    f"the CSV has no column {extra!r}: keep results of different models or --features apart"
                )
            cells = map(row.get, self._columns)
            writer.writerow([as_text(cell) if isinstance(cell, str) else cell for cell in cells])
        return text.getvalue().encode()
