"""CSV with flat columns, one row for each utterance or update."""

import csv
import io
from collections.abc import Iterable, Sequence
from functools import lru_cache
from operator import attrgetter

from ...core.errors import TonegraphError
from ..events import Estimate, Event, Status, Update, Utterance
from .base import Formatter, one_line

_FIELDS = (
    "session", "source", "utterance", "start", "end", "speaker", "speaker_name", "channel",
    "emotion", "confidence", "baseline", "unix_time",
)  # fmt: skip
_fields_of = attrgetter(*_FIELDS)
# Without a byte order mark, Excel misreads accents.
_BOM = "\ufeff"


class Table(Formatter):
    """The first row fixes the columns, because they depend on the model."""

    def __init__(self, rows: str) -> None:
        self._kind = Update if rows == "update" else Utterance
        self._labels: list[str] = []
        self._columns: dict[str, None] | None = None

    def push(self, events: Sequence[Event]) -> bytes:
        text = io.StringIO()
        writer = csv.writer(text)
        for event in events:
            if isinstance(event, Status):
                self._labels = event.labels
            elif isinstance(event, self._kind):
                cells = _model_cells(event)
                if self._columns is None:
                    text.write(self._header(cells))
                writer.writerow(self._row(event, cells))
        return text.getvalue().encode()

    def flush(self) -> bytes:
        return self._header(()).encode() if self._columns is None else b""

    def _header(self, columns: Iterable[str]) -> str:
        self._columns = dict.fromkeys([*(f"p_{label}" for label in self._labels), *columns])
        text = io.StringIO()
        csv.writer(text).writerow(map(as_text, [*_FIELDS, *self._columns]))
        return _BOM + text.getvalue()

    def _row(self, event: Estimate, cells: dict[str, object]) -> list[object]:
        columns = self._columns or {}
        if not cells.keys() <= columns.keys():
            extra = next(name for name in cells if name not in columns)
            raise TonegraphError(f"the CSV has no column {extra!r}: give each model's events their own file")
        row = (*_fields_of(event), *map(cells.get, columns))
        return [as_text(cell) if isinstance(cell, str) else cell for cell in row]


def _model_cells(event: Estimate) -> dict[str, object]:
    cells: dict[str, object] = {f"p_{label}": value for label, value in event.probabilities.items()}
    for name, value in event.dimensions.items():
        cells[f"dimension_{name}" if name in _FIELDS or name in cells else name] = value
    for name, verdict in event.models.items():
        cells[f"{name}_emotion"] = verdict.emotion
    if isinstance(event, Utterance):
        cells.update(event.features)
    return cells


@lru_cache(maxsize=256)
def as_text(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the text as a formula."""
    text = one_line(text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
