"""The per-speaker summary that stays on the terminal after the screen closes."""

from .canvas import Line, cells_in, label, tail
from .palette import HEADING, colour_of
from .tally import SessionTally, SpeakerTally, Tallies

_BAR_CELLS = 20


def summary(tallies: Tallies, width: int) -> list[Line]:
    """Two lines per speaker, under a heading per session."""
    lines: list[Line] = []
    if tallies.forgotten:
        lines.append(
            [(f"{tallies.forgotten} earlier sessions are not shown; --output keeps them all", HEADING)]
        )
    for tally in tallies.values():
        source = tail(tally.source, max(width - len(tally.overview) - 13, 12))
        lines.append([("Summary of ", HEADING), (source, "bold"), (f": {tally.overview}", HEADING)])
        title_width = min(
            max((cells_in(speaker.title) for speaker in tally.speakers.values()), default=0), 20
        )
        for speaker in tally.speakers.values():
            lines += _speaker(speaker, tally, title_width)
    return lines


def _speaker(speaker: SpeakerTally, session: SessionTally, title_width: int) -> list[Line]:
    stacked: Line = []
    words: Line = []
    covered = 0.0
    for emotion, share in speaker.shares:
        colour = colour_of(emotion, session.labels)
        stacked.append(("━" * (round((covered + share) * _BAR_CELLS) - round(covered * _BAR_CELLS)), colour))
        words += [(f"  {label(emotion, 16, pad=False)} ", colour), (f"{share:.0%}", "")]
        covered += share
    first = [(f"  {label(speaker.title, title_width)}", "bold"), (f"  {speaker.amount}", "")]
    first.append((f"  {label(speaker.dimensions, 60, pad=False)}", HEADING))
    return [first, [(" " * (title_width + 4), ""), *stacked, *words]] if words else [first]
