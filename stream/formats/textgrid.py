"""Praat's TextGrid in its long text form: an interval tier for each speaker."""

from collections.abc import Iterator

from .turns import Turn, TurnFormatter


class TextGrid(TurnFormatter):
    """Intervals are labelled with the emotion, and pauses are empty."""

    def flush(self) -> bytes:
        end_ms = max([1, *(recording.end_ms for recording in self.recordings.values())])
        # Praat refuses a grid with no tier.
        voices = self.voices() or [("no speech", [])]
        lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", *_span(0, end_ms, 0)]
        lines += ["tiers? <exists>", f"size = {len(voices)}", "item []:"]
        for number, (name, turns) in enumerate(voices, 1):
            intervals = list(_tiling(turns, end_ms))
            lines += [f"    item [{number}]:", '        class = "IntervalTier"']
            lines += [f"        name = {_quoted(name)}", *_span(0, end_ms, 8)]
            lines.append(f"        intervals: size = {len(intervals)}")
            for index, (start, end, label) in enumerate(intervals, 1):
                lines += [f"        intervals [{index}]:", *_span(start, end, 12)]
                lines.append(f"            text = {_quoted(label)} ")
        return "\n".join([*lines, ""]).encode()


def _tiling(turns: list[Turn], end_ms: int) -> Iterator[tuple[int, int, str]]:
    """A tier must cover the whole grid, with no overlap and no interval of zero length."""
    reached = 0
    for turn in turns:
        if turn.start_ms > reached:
            yield reached, turn.start_ms, ""
        if turn.end_ms > reached:
            yield max(turn.start_ms, reached), turn.end_ms, turn.emotion
            reached = turn.end_ms
    if reached < end_ms:
        yield reached, end_ms, ""


def _span(start_ms: int, end_ms: int, indent: int) -> tuple[str, str]:
    return f"{'':{indent}}xmin = {start_ms / 1000}", f"{'':{indent}}xmax = {end_ms / 1000}"


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'
