"""The per-speaker summary that stays on the terminal after the screen closes."""

from .canvas import Line, cells_in, label, tail
from .palette import ACCENT, BAD, HEADING, WARNING, colour_of
from .tally import SessionTally, SpeakerTally, Tallies

_BAR_CELLS = 20
_NOTE_STYLES = {"alert": f"bold {BAD}", "mark": ACCENT, "clipping": WARNING}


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
        titles = list(map(tally.names.title, tally.speakers))
        title_width = min(max(map(cells_in, titles), default=0), 20)
        for title, speaker in zip(titles, tally.speakers.values(), strict=True):
            lines += _speaker(title, speaker, tally, title_width)
        lines += [[(f"  {label(note, 200, pad=False)}", _NOTE_STYLES[kind])] for kind, note in tally.notes]
    return lines


def _speaker(title: str, speaker: SpeakerTally, session: SessionTally, title_width: int) -> list[Line]:
    stacked: Line = []
    words: Line = []
    covered = 0.0
    for emotion, share in speaker.shares:
        colour = colour_of(emotion, session.labels)
        stacked.append(("━" * (round((covered + share) * _BAR_CELLS) - round(covered * _BAR_CELLS)), colour))
        words += [(f"  {label(emotion, 16, pad=False)} ", colour), (f"{share:.0%}", "")]
        covered += share
    first = [(f"  {label(title, title_width)}", "bold"), (f"  {speaker.amount}", "")]
    first.append((f"  {label(speaker.dimensions, 60, pad=False)}", HEADING))
    return [first, [(" " * (title_width + 4), ""), *stacked, *words]] if words else [first]
