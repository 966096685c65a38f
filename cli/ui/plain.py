"""For a pipe or a log: a line per utterance, alert, mark and change of state, then a summary."""

from typing import Any

from ...stream.events import Alert, Event, Mark, Status, Utterance
from .display import Display
from .tally import SessionTally, Tallies, describe_dimensions, own_share, rule_label, title_of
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
            elif isinstance(event, Alert):
                self._say(event, _describe_alert(event))
            elif isinstance(event, Mark):
                self._say(event, f"{clock(event.time, 1):>9}  mark")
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
        share = own_share(utterance)
        sureness = " " * 5 if share is None else f" {share:4.0%}"
        parts.append(f"{utterance.emotion:<9}{sureness}")
    return "  ".join([*parts, describe_dimensions(utterance.dimensions)]).rstrip()


def _describe_alert(alert: Alert) -> str:
    at, who = f"{clock(alert.end, 1):>9}", title_of(alert.speaker, alert.speaker_name)
    if alert.state == "raised":
        return f"{at}  ALERT  {who} has sounded {rule_label(alert)} since {clock(alert.start, 1)}"
    return f"{at}  alert cleared  {who} no longer sounds {rule_label(alert)}"


def _summarise(tally: SessionTally) -> None:
    say(f"Summary of {tally.source}: {tally.overview}")
    for key, speaker in tally.speakers.items():
        shares = ", ".join(f"{emotion} {share:.0%}" for emotion, share in speaker.shares)
        say(
            "  "
            + "  ".join(filter(None, [tally.names.title(key), speaker.amount, shares, speaker.dimensions]))
        )
    for _, note in tally.notes:
        say(f"  {note}")
