"""CSV files as spreadsheets save them: any usual separator, a title above the header, either decimal mark."""

import csv
import io
import itertools
import math
import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ...core.errors import TonegraphError
from .text import from_cell, read_text, tidy

_HEADER_SEARCH_ROWS = 50
_MISSING = {"", "-", "na", "n/a", "#n/a", "nan", "null"}
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\0"))
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?", re.ASCII)
# Most cells, which can be read only one way. SEWA's ratings are half a million of them.
_PLAIN = re.compile(r"-?(0\.\d+|\d{1,15}(\.(\d\d?|\d{4,}))?)", re.ASCII)
_EITHER_MARK = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
_FRACTION = re.compile(r"[+-]?[\d.,' ]*([.,])\d+")
_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')
_GROUPED = re.compile(r"[+-]?\d{1,3}(_\d{3})+(\.\d*)?")


@dataclass(frozen=True)
class Row:
    """One line's cells, trimmed, by column name."""

    line: int
    cells: dict[str, str]

    def get(self, column: str) -> str | None:
        """The cell, or None if it is absent or marked as missing."""
        text = self.cells.get(column, "")
        return None if text.lower() in _MISSING else text


@dataclass(frozen=True)
class Table:
    """The rows under a header. Column names are in lower case."""

    path: Path
    separator: str
    # Each column's heading as it was written.
    headings: dict[str, str]
    rows: list[Row]

    @cached_property
    def columns(self) -> list[str]:
        """The columns' names, in order."""
        return list(self.headings)

    def error(self, row: Row, problem: str) -> TonegraphError:
        """An error that names the file and the line."""
        return TonegraphError(f"{self.path}, line {row.line}: {problem}")

    def number(self, row: Row, column: str) -> float | None:
        """The cell as a number, or None if it is missing."""
        text = row.get(column)
        if text is None:
            return None
        if _PLAIN.fullmatch(text):
            return float(text)
        plain = _signed(text)
        if _EITHER_MARK.fullmatch(plain):
            if "," in plain and self._decimal_mark is None and self.separator != ";":
                raise self.error(
                    row, f"{column} {text!r} can be read two ways: write it with a decimal point"
                )
            mark = self._decimal_mark or plain[-4]
        else:
            mark = match[1] if (match := _FRACTION.fullmatch(plain)) else "."
        plain = re.sub(rf"[{',' if mark == '.' else '.'}'\s]", "_", plain).replace(mark, ".")
        if _GROUPED.fullmatch(plain):
            plain = plain.replace("_", "")
        if not _NUMBER.fullmatch(plain) or not math.isfinite(float(plain)):
            raise self.error(row, f"{column} is {text[:40]!r}: write a number, or leave it empty")
        return float(plain)

    def seconds(self, row: Row, column: str) -> float | None:
        """The cell as seconds, from a number, m:ss or h:mm:ss."""
        clock = re.fullmatch(r"(?:(\d{1,3}):)?(\d{1,4}):(\d\d(?:[.,]\d+)?)", row.get(column) or "")
        if clock:
            return 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3].replace(",", "."))
        return self.number(row, column)

    def ordinal(self, row: Row, column: str) -> int | None:
        """The cell as a whole number from 1."""
        value = self.number(row, column)
        if value is not None and (value < 1 or value % 1):
            raise self.error(row, f"{column} is {value:g}: count from 1, or leave it empty")
        return None if value is None else int(value)

    def is_mostly_numeric(self, column: str) -> bool:
        """Whether the column holds numbers, a few slips aside."""
        cells = [text for row in self.rows if (text := row.get(column))]
        numbers = [text for text in cells if _NUMBER.fullmatch(_signed(text).replace(",", "."))]
        return 2 * len(numbers) > len(cells)

    @cached_property
    def _decimal_mark(self) -> str | None:
        """The mark that the table's unambiguous fractions agree on."""
        cells = (_signed(text) for row in self.rows for text in row.cells.values())
        marks = {
            m[1] for text in cells if (m := _FRACTION.fullmatch(text)) and not _EITHER_MARK.fullmatch(text)
        }
        return marks.pop() if len(marks) == 1 else None


def read_table(path: Path, key: str, aliases: Mapping[str, str], expected: str) -> Table:
    """Read the table whose header has the column `key`. `expected` is the header to suggest in errors."""
    if table := parse_table(read_text(path), path, key, aliases):
        return table
    raise TonegraphError(f"{path} has no header row: start it with {expected}")


def parse_table(text: str, path: Path, key: str, aliases: Mapping[str, str]) -> Table | None:
    """`read_table` for text, or None if it has no such header."""
    try:
        for separator in ",;\t|":
            records = _records(text, separator)
            for _, header in itertools.islice(records, _HEADER_SEARCH_ROWS):
                columns = _column_names(header, aliases)
                if key in columns and sum(map(bool, columns)) > 1:
                    return _table(path, separator, header, columns, records)
    except csv.Error as error:
        raise TonegraphError(f"{path} is not a CSV ({error}): look for an unclosed quote") from error
    return None


def _records(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    lines = text.split("\n")
    if separator == "\t" and all("\t" in line for line in lines if line):
        # Whisper and ELAN leave quotes unescaped, so there one must not swallow the lines after it.
        records = ((n, [_unquoted(cell) for cell in line.split("\t")]) for n, line in enumerate(lines, 1))
    else:
        reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
        records = ((reader.line_num, record) for record in reader)
    for line, record in records:
        cells = [from_cell(cell.translate(_INVISIBLE).strip()) for cell in record]
        if any(cells):
            yield line, cells


def _unquoted(cell: str) -> str:
    return match[1].replace('""', '"') if (match := _QUOTED.fullmatch(cell.strip())) else cell


def _column_names(header: list[str], aliases: Mapping[str, str]) -> list[str]:
    """An alias stands in only for a column that is not there under its own name."""
    names = [
        re.sub(r"[\s_-]+", "_", tidy(re.sub(r"\s*[(\[](s|sec|seconds)[)\]]$|[*:]$", "", cell, flags=re.I)))
        for cell in header
    ]
    for alias, name in aliases.items():
        if alias in names and name not in names:
            names[names.index(alias)] = name
    return names


def _table(
    path: Path,
    separator: str,
    header: list[str],
    columns: list[str],
    records: Iterator[tuple[int, list[str]]],
) -> Table:
    named = [name for name in columns if name]
    if len(set(named)) < len(named):
        twice = next(name for name in named if named.count(name) > 1)
        raise TonegraphError(f"{path} has two columns named {twice!r}: rename one")
    table = Table(
        path, separator, {name: cell for name, cell in zip(columns, header, strict=True) if name}, []
    )
    # A line of a cell that has as many cells as the header, with a number among them.
    swallowed_row = re.compile(
        rf"\n(?=.*[{separator}]\d)([^\n{separator}]*[{separator}]){{{len(named) - 1}}}"
    )
    for line, cells in records:
        row = Row(line, {name: cell for name, cell in zip(columns, cells, strict=False) if name})
        if any(cells[len(columns) :]):
            raise table.error(row, f"more cells than the header has: quote any cell that holds {separator!r}")
        if any("\n" in cell and swallowed_row.search(cell) for cell in cells):
            raise table.error(row, "a cell above runs on to here: look for an unclosed quote")
        if cells != header:
            table.rows.append(row)
    return table


def _signed(text: str) -> str:
    return unicodedata.normalize("NFKC", text).lower().replace("\u2212", "-").removeprefix("'")
