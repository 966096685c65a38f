"""One of the user's own turns, and whether a list of them fits a recording."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from ...core.errors import TonegraphError

# Tools round their last time up, and containers disagree about a recording's length by a frame or two.
OVERHANG_S = 2.0
# Whisper pads the recording to a whole window, and its last cue may end anywhere in that.
_WHISPER_WINDOW_S = 30.0

# As diarizers number the voices of each recording: S1, SPEAKER_00, Speaker A, spk_2.
NUMBERED_SPEAKER = re.compile(r"s\d+|(speaker|spk|spkr)[ _-]?(\d+|[a-z])", re.I)


@dataclass(frozen=True)
class Segment:
    """A stretch to judge as one utterance, in seconds from the recording's start. Segments may overlap."""

    start: float
    end: float
    speaker: str | None = None
    text: str | None = None
    # Counted from 1. None leaves the choice of channel to the monitor.
    channel: int | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.start <= self.end < math.inf:
            raise TonegraphError(
                f"{self.start:g} s to {self.end:g} s is no stretch: start at 0 or later, and end after it"
            )


# Each recording's segments, by the name that a file gives it. The name is "" where the file gives none.
ByRecording = dict[str, list[Segment]]


def segment_at(
    place: str,
    start: float,
    end: float,
    speaker: str | None,
    text: str | None = None,
    channel: int | None = None,
) -> Segment:
    """A segment as a file gives it. `place` says where, for the error."""
    try:
        return Segment(start, end, speaker or None, " ".join((text or "").split()) or None, channel)
    except TonegraphError as error:
        raise TonegraphError(f"{place}: {error}") from None


def check_fit(segments: Sequence[Segment], duration_s: float) -> None:
    """Refuse segments that reach past the end of a recording of this length."""
    late = [s for s in segments if s.start > duration_s or s.end > duration_s + OVERHANG_S]
    if (
        len(late) == 1
        and late[0].text
        and late[0].start < duration_s <= late[0].end <= late[0].start + _WHISPER_WINDOW_S
    ):
        return
    if late:
        last = max(segment.end for segment in late)
        in_ms = last > 100 * duration_s and last / 1000 <= duration_s + OVERHANG_S
        raise TonegraphError(
            f"the segments run to {last:.1f} s, but the recording is {duration_s:.1f} s long: "
            + ("give their times in seconds" if in_ms else "give the ones that were made from this recording")
        )
