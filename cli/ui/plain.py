"""For a pipe or a log: a line per utterance and per change of state, then a summary per speaker."""

from typing import Any

from ...stream.events import Event, Status, Utterance
from .display import Display
from .tally import SessionTally, Tallies, describe_dimensions, title_of
from .text import clock, say


class PlainLines(Display):
    """No colour, no cursor movement, and nothing but ASCII of its own."""

    def __init__(self) -> None:
        super().__init__()
        self._tallies = Tallies()
        self._states: dict[str, str] = {}
        self._last_session: str | None = None

    def __exit__(self, kind: type[BaseException] | None, *_: Any) -> None:
        if kind is None or not issubclass(kind, OSError):
            for tally in self._tallies.values():
                _summarise(tally)

    def show(self, events: list[Event]) -> None:
        for event in events:
            self._tallies.add(event)
            if isinstance(event, Utterance):
                self._say(event, _describe(event))
            elif isinstance(event, Status) and event.state == "finished":
                _summarise(self._tallies.pop(event.session))
                self._last_session = None
            elif isinstance(event, Status) and event.state != self._states.get(event.session):
                self._states = {s: state for s, state in self._states.items() if s in self._tallies}
                # A gap is a moment, not a state that lasts.
                if event.state != "gap":
                    self._states[event.session] = event.state
                detail = f": {event.message}" if event.message else ""
                self._say(event, f"{clock(event.time, 1):>9}  {event.state.replace('_', ' ')}{detail}")

    def _say(self, event: Event, line: str) -> None:
        if event.session != self._last_session:
            self._last_session = event.session
            say(f"== {event.source}")
        say(line)


def _describe(utterance: Utterance) -> str:
    parts = [f"{clock(utterance.start, 1):>9} - {clock(utterance.end, 1)}"]
    parts.append(title_of(utterance.speaker, utterance.speaker_name))
    if utterance.emotion is not None:
        sureness = "" if utterance.confidence is None else f" {utterance.confidence:4.0%}"
        parts.append(f"{utterance.emotion:<9}{sureness}")
    return "  ".join([*parts, describe_dimensions(utterance.dimensions)]).rstrip()


def _summarise(tally: SessionTally) -> None:
    say(f"Summary of {tally.source}: {tally.overview}")
    for speaker in tally.speakers.values():
        shares = ", ".join(f"{emotion} {share:.0%}" for emotion, share in speaker.shares)
        say("  " + "  ".join(filter(None, [speaker.title, speaker.amount, shares, speaker.dimensions])))
