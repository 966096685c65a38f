"""Colours, as rich styles that read on dark and light terminals alike."""

import zlib

from ...stream.events import UNCERTAIN

BORDER = TRACK = "#525866"
HEADING = "#8b93a3"
GOOD = "#3fb968"
WARNING = "#e0a020"
BAD = "#ef5350"
ACCENT = "#2fb7c4"

_EMOTIONS = {
    "angry": "#ef5350",
    "disgusted": "#6fb544",
    "fearful": "#ab7ae8",
    "happy": "#eab31e",
    "neutral": "#8fa6b2",
    "sad": "#4a94f0",
    "surprised": "#f2842f",
    "calm": "#35b8a0",
    "bored": "#b08968",
    UNCERTAIN: "#6f7685",
}
_SPARE = ("#e668a7", "#2fb7c4", "#f2842f", "#a3b52c", "#7f86f0", "#35b8a0", "#c98bd9", "#b08968")


def colour_of(emotion: str | None, labels: list[str]) -> str:
    """A fixed colour for a common emotion; the labels of other models take spare colours in turn."""
    if emotion is None:
        return ACCENT
    if emotion in _EMOTIONS:
        return _EMOTIONS[emotion]
    place = labels.index(emotion) if emotion in labels else zlib.crc32(emotion.encode())
    return _SPARE[place % len(_SPARE)]
