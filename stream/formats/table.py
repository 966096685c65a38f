"""Events as one table in memory."""

import os
from collections.abc import Iterable
from typing import Any

from ...core.errors import TonegraphError
from ..events import Event, Update, Utterance
from .read_log import read_log
from .rows import EstimateRows, Row, Rows
from .summary_rows import SummaryRows

ROWS = ("utterance", "update", "speaker", "recording")


def to_table(
    events: Iterable[Event] | str | os.PathLike[str], rows: str = "utterance"
) -> dict[str, list[Any]]:
    """The CSV's table as {column: values}, which `pandas.DataFrame` and `polars.DataFrame` take.

    `events` may be a log's path. A row is an "utterance", an "update", a "speaker" or a "recording".
    """
    builder = new_rows(rows)
    source = read_log(events) if isinstance(events, str | os.PathLike) else events
    return by_column(builder, [row for event in source for row in builder.push([event])])


def new_rows(rows: str) -> Rows:
    """A fresh builder for one of `ROWS`."""
    if rows not in ROWS:
        raise TonegraphError(f"rows is {rows!r}: choose from {', '.join(ROWS)}")
    if rows in ("speaker", "recording"):
        return SummaryRows(by_speaker=rows == "speaker")
    return EstimateRows(Update if rows == "update" else Utterance)


def by_column(builder: Rows, pushed: list[Row]) -> dict[str, list[Any]]:
    """The rows that `builder` has given and those that it still holds, with None for empty cells."""
    rows = pushed + builder.flush()
    return {name: [row.get(name) for row in rows] for name in builder.columns(rows)}
