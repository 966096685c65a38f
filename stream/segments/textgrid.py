"""Praat's TextGrid, in its long or short text form."""

import re
from pathlib import Path

from praatio.utilities.errors import PraatioException
from praatio.utilities.textgrid_io import parseTextgridStr

from ...core.errors import TonegraphError
from .segment import ByRecording, Segment, segment_at
from .tiers import segments_of_tiers

_STATED_SIZE = re.compile(r'"IntervalTier"\s*\n(?:.+\n\s*){3}\D*(\d{1,9})')


def parse_textgrid(text: str, path: Path) -> ByRecording:
    """The labelled intervals. Points and empty intervals are not segments."""
    tiers: dict[str, list[Segment]] = {}
    try:
        grid = parseTextgridStr(text.strip() + "\n", includeEmptyIntervals=True)
        intervals = [tier for tier in grid["tiers"] if tier["class"] == "IntervalTier"]
        # praatio stops without a word where a file is cut off.
        if [len(tier["entries"]) for tier in intervals] != list(map(int, _STATED_SIZE.findall(text))):
            raise ValueError
        for tier in intervals:
            tiers.setdefault(tier["name"].strip(), []).extend(
                segment_at(f"{path}, tier {tier['name']!r}", float(start), float(end), None, label)
                for start, end, label in tier["entries"]
                if label
            )
    except (PraatioException, ValueError, LookupError) as error:
        raise TonegraphError(
            f"{path} is a damaged TextGrid: open it in Praat, and save it as text"
        ) from error
    if not any(tiers.values()):
        raise TonegraphError(
            f"{path} has no labelled intervals: give each turn some text on an interval tier"
        )
    return {"": segments_of_tiers(tiers)}
