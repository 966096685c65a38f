"""Text that people typed, on its way in and out."""

import json
import re
import unicodedata
from functools import lru_cache
from pathlib import Path

from ...core.errors import TonegraphError
from .base import one_line

MAX_BYTES = 256 << 20
# Where a cell may start: Excel splits a CSV at semicolons wherever the decimal mark is a comma.
_FORMULA = re.compile(r'(^|;"*(?=\S[\w("]))(?=\s*[=+@＝＋－＠-])')
_ESCAPED_FORMULA = re.compile(r"""(^|;"*)'(?=\s*[=+@＝＋－＠-])""")


def read_text(path: Path) -> str:
    """A UTF-8 or UTF-16 file's text, with \\n for every line ending."""
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1) if path.stat().st_size <= MAX_BYTES else None
        if data is None or len(data) > MAX_BYTES:
            raise TonegraphError(f"{path} is larger than {MAX_BYTES >> 20} MB, which is the limit for text")
        return data.decode(json.detect_encoding(data)).replace("\r\n", "\n").replace("\r", "\n")
    except OSError as error:
        raise TonegraphError(f"cannot read {path}: {error.strerror or error}") from error
    except UnicodeError as error:
        raise TonegraphError(
            f"{path} is not UTF-8 text: save it as UTF-8 (in a spreadsheet, as 'CSV UTF-8')"
        ) from error


def tidy(text: str) -> str:
    """A typed name without the differences that nobody means: case, spacing, width, a full stop."""
    name = " ".join(unicodedata.normalize("NFKC", text).split()).lower()
    return name.rstrip(". ") or name


@lru_cache(maxsize=256)
def as_text(text: str) -> str:
    """A leading apostrophe keeps a spreadsheet from running the text as a formula."""
    return _FORMULA.sub(r"\1'", one_line(text))


def from_cell(cell: str) -> str:
    """The text that `as_text` was given."""
    return _ESCAPED_FORMULA.sub(r"\1", cell) if "'" in cell else cell
