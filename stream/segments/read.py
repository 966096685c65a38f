"""Segments from a file or a folder."""

import os

from .segment import Segment


def read_segments(
    path: str | os.PathLike[str],
    recording: str | os.PathLike[str] | None = None,
    *,
    one_of_many: bool = False,
) -> list[Segment]:
    """The segments of `recording`, by start."""
    raise NotImplementedError
