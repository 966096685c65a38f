"""WebVTT subtitles: a cue for each utterance, in order of start."""

from html import escape

from .turns import TurnFormatter


class WebVtt(TurnFormatter):
    """A cue reads "S1: angry (81%)". Players hide the voice tag, so the text names the speaker too."""

    def flush(self) -> bytes:
        cues = [(turn, escape(name, quote=False)) for name, turns in self.voices() for turn in turns]
        blocks = ["WEBVTT\n"]
        for turn, name in sorted(cues, key=lambda cue: cue[0].start_ms):
            confidence = "" if turn.confidence is None else f" ({turn.confidence:.0%})"
            text = f"<v {name}>{name}: {escape(turn.emotion, quote=False)}{confidence}</v>"
            blocks.append(f"{_timestamp(turn.start_ms)} --> {_timestamp(turn.end_ms)}\n{text}\n")
        return "\n".join(blocks).encode()


def _timestamp(ms: int) -> str:
    return f"{ms // 3_600_000:02}:{ms // 60_000 % 60:02}:{ms // 1000 % 60:02}.{ms % 1000:03}"
