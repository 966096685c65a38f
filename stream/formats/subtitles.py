"""WebVTT and SRT: a cue for each utterance, as "S1: angry (81%)" above any text that it has."""

import re
from html import escape

from .turns import Turn, TurnFormatter


class WebVtt(TurnFormatter):
    """Players hide the voice tag, so the text names the speaker too."""

    def flush(self) -> bytes:
        blocks = ["WEBVTT\n"]
        for name, turn in _in_order(self):
            text = f"<v {escape(name, quote=False)}>{escape(_caption(name, turn), quote=False)}</v>"
            blocks.append(f"{_times(turn, '.')}\n{text}\n")
        return "\n".join(blocks).encode()


class Srt(TurnFormatter):
    """SRT has no escapes, so an invisible word joiner keeps text from being read as a tag or as times."""

    def flush(self) -> bytes:
        blocks = []
        for number, (name, turn) in enumerate(_in_order(self), 1):
            text = re.sub(r"[<{]|--(?=>)", "\\g<0>\u2060", _caption(name, turn))
            blocks.append(f"{number}\n{_times(turn, ',')}\n{text}\n\n")
        return "".join(blocks).encode()


def _in_order(formatter: TurnFormatter) -> list[tuple[str, Turn]]:
    cues = [(name, turn) for name, turns in formatter.voices() for turn in turns]
    return sorted(cues, key=lambda cue: cue[1].start_ms)


def _caption(name: str, turn: Turn) -> str:
    confidence = "" if turn.confidence is None else f" ({turn.confidence:.0%})"
    return f"{name}: {turn.emotion}{confidence}\n{turn.text}".rstrip()


def _times(turn: Turn, mark: str) -> str:
    return " --> ".join(
        f"{ms // 3_600_000:02}:{ms // 60_000 % 60:02}:{ms // 1000 % 60:02}{mark}{ms % 1000:03}"
        for ms in (turn.start_ms, turn.end_ms)
    )
