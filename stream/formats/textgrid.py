"""Praat's TextGrid in its long text form: an interval tier for each speaker."""

from collections.abc import Iterator

from .turns import Turn, TurnFormatter, distinct

Interval = tuple[int, int, str]


class TextGrid(TurnFormatter):
    """Intervals are labelled with the emotion, and pauses are empty."""

    def flush(self) -> bytes:
        end_ms = max([1, *(recording.end_ms for recording in self.recordings.values())])
        # Praat refuses a grid with no tier.
        tiers = [tier for name, turns in self.voices() for tier in _tiers(name, turns)] or [("no speech", [])]
        lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", *_span(0, end_ms, 0)]
        lines += ["tiers? <exists>", f"size = {len(tiers)}", "item []:"]
        for number, (name, labelled) in enumerate(tiers, 1):
            intervals = list(_tiling(labelled, end_ms))
            lines += [f"    item [{number}]:", '        class = "IntervalTier"']
            lines += [f"        name = {_quoted(name)}", *_span(0, end_ms, 8)]
            lines.append(f"        intervals: size = {len(intervals)}")
            for index, (start, end, label) in enumerate(intervals, 1):
                lines += [f"        intervals [{index}]:", *_span(start, end, 12)]
                lines.append(f"            text = {_quoted(label)} ")
        return "\n".join([*lines, ""]).encode()


def _tiers(name: str, turns: list[Turn]) -> Iterator[tuple[str, list[Interval]]]:
    """A speaker's tier. The user's segments may add others, named as in ELAN: text@Anna, overlap@Anna."""
    lanes: list[list[Turn]] = []
    for turn in turns:
        if lane := next((lane for lane in lanes if lane[-1].end_ms <= turn.start_ms), None):
            lane.append(turn)
        else:
            lanes.append([turn])
    overlaps = distinct(["overlap"] * (len(lanes) - 1))
    texts = distinct(["text"] * len(lanes))
    for tier, text, lane in zip([name, *(f"{kind}@{name}" for kind in overlaps)], texts, lanes, strict=True):
        yield tier, [(turn.start_ms, turn.end_ms, turn.emotion) for turn in lane]
        if any(turn.text for turn in lane):
            yield f"{text}@{name}", [(turn.start_ms, turn.end_ms, turn.text) for turn in lane]


def _tiling(labelled: list[Interval], end_ms: int) -> Iterator[Interval]:
    """A tier must cover the whole grid."""
    reached = 0
    for start, end, label in labelled:
        if start > reached:
            yield reached, start, ""
        yield start, end, label
        reached = end
    if reached < end_ms:
        yield reached, end_ms, ""


def _span(start_ms: int, end_ms: int, indent: int) -> tuple[str, str]:
    return f"{'':{indent}}xmin = {start_ms / 1000}", f"{'':{indent}}xmax = {end_ms / 1000}"


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'
