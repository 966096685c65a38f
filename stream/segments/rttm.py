"""RTTM, as diarizers such as pyannote write it."""

from dataclasses import replace
from pathlib import Path

from ...core.errors import TonegraphError
from .segment import ByRecording, segment_at

# NIST's other kinds of line, which are not speaker turns.
_OTHER_TYPES = {
    "SEGMENT", "NOSCORE", "NO_RT_METADATA", "LEXEME", "NON-LEX", "NON-SPEECH", "FILLER", "EDIT", "IP", "SU",
    "CB", "A/P", "SPKR-INFO",
}  # fmt: skip


def parse_rttm(text: str, path: Path) -> ByRecording:
    """The turns, by file id."""
    found: ByRecording = {}
    for number, line in enumerate(text.split("\n"), 1):
        fields = line.lstrip("\ufeff").split()
        if not fields or fields[0].startswith((";", "#")) or fields[0].upper() in _OTHER_TYPES:
            continue
        place = f"{path}, line {number}"
        try:
            if fields[0].upper() != "SPEAKER" or len(fields) < 8:
                raise ValueError
            start, duration = float(fields[3]), float(fields[4])
        except ValueError:
            raise TonegraphError(
                f"{place} is no RTTM turn: write SPEAKER FILE 1 START DURATION <NA> <NA> NAME <NA> <NA>"
            ) from None
        # A name typed with spaces takes up several fields.
        speaker = " ".join(field for field in fields[7 : max(8, len(fields) - 2)] if field != "<NA>")
        channel = int(fields[2]) if fields[2].isdecimal() and len(fields[2]) < 3 else 1
        turn = segment_at(place, start, round(start + duration, 6), speaker, channel=channel)
        found.setdefault(fields[1], []).append(turn)
    for name, turns in found.items():
        # Most tools write one channel number whatever the recording has, so it counts only where it varies.
        channels = {turn.channel for turn in turns}
        found[name] = [
            replace(turn, channel=(turn.channel or 0) + (0 in channels) if len(channels) > 1 else None)
            for turn in turns
        ]
    return found
