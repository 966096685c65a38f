"""Alerts: one speaker keeps sounding a certain way. docs/alerts.md has the method."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ...core.errors import TonegraphError
from ..events import Alert, Estimate, Event, Status, Utterance

# Times are rounded to 0.1 ms, so a sum of hops can fall just short of a round duration.
_ROUNDING_S = 1e-3


@dataclass(frozen=True)
class AlertSettings:
    """benchmarks/alerts.py chooses the first three on validation speakers."""

    default_s: float = 2.0
    raise_probability: float = 0.8
    # Seconds of evidence that a second of contrary speech takes away.
    decay: float = 2.0
    keep_probability: float = 0.25
    clear_s: float = 4.0
    silence_s: float = 15.0


_DEFAULTS = AlertSettings()


class Rule(NamedTuple):
    """`name` is what events call it."""

    name: str
    label: str
    seconds: float


def parse_rules(
    texts: str | Iterable[str], labels: Sequence[str], default_s: float = _DEFAULTS.default_s
) -> list[Rule]:
    """The distinct rules among texts of the form LABEL[:SECONDS], in any letter case."""
    known = {label.casefold(): label for label in labels}
    rules = []
    for text in [texts] if isinstance(texts, str) else texts:
        name, colon, duration = (part.strip() for part in str(text).casefold().partition(":"))
        if name not in known:
            choices = f"choose from {', '.join(labels)}" if labels else "this model has no labels"
            raise TonegraphError(f"cannot alert on {text!r}: {choices}")
        try:
            seconds = float(duration.removesuffix("s")) if colon else default_s
        except ValueError:
            seconds = math.nan
        label = known[name]
        if not 0 < seconds < math.inf:
            raise TonegraphError(f"cannot alert on {text!r}: give seconds above zero, as in {label}:10")
        rules.append(Rule(f"{label}:{seconds:g}" if colon else label, label, seconds))
    return list(dict.fromkeys(rules))


class AlertWatcher:
    """One session's alerts. Raises TonegraphError for a rule whose label is not among `labels`."""

    def __init__(
        self, rules: str | Iterable[str], labels: Sequence[str], settings: AlertSettings = _DEFAULTS
    ) -> None:
        self.rules = parse_rules(rules, labels, settings.default_s)
        self._settings = settings
        self._detectors: dict[tuple[Rule, str], _Detector] = {}
        self._seq = 0

    def push(self, events: Iterable[Event], now: float) -> list[Event]:
        """The events, which became known `now` seconds into the session, with alerts among them.

        Silence has no events, so also call this with none as time passes.
        """
        result = self._forget(now - self._settings.silence_s)
        for event in events:
            if isinstance(event, Status) and event.state in ("finished", "device_lost"):
                result += self._forget(math.inf)
            result.append(event)
            if isinstance(event, Utterance):
                result += [
                    self._alert(each) for each in self._detectors.values() if each.withdraws_for(event)
                ]
            if isinstance(event, Estimate):
                for rule in self.rules:
                    key = rule, event.speaker
                    if key not in self._detectors:
                        self._detectors[key] = _Detector(rule, self._settings, event)
                    if self._detectors[key].changes_with(event):
                        result.append(self._alert(self._detectors[key]))
        return result

    def _forget(self, silent_since: float) -> list[Event]:
        silent = [key for key, detector in self._detectors.items() if detector.last.end <= silent_since]
        alerts: list[Event] = []
        for detector in sorted(map(self._detectors.pop, silent), key=lambda detector: detector.last.end):
            if detector.raised:
                detector.raised = False
                alerts.append(self._alert(detector))
        return alerts

    def _alert(self, detector: _Detector) -> Alert:
        self._seq += 1
        last = detector.last
        return Alert(
            session=last.session,
            seq=self._seq - 1,
            source=last.source,
            rule=detector.rule.name,
            state="raised" if detector.raised else "cleared",
            speaker=last.speaker,
            speaker_name=last.speaker_name,
            channel=last.channel,
            start=detector.start,
            end=detector.end,
        )


class _Detector:
    """A cumulative sum (CUSUM) of the seconds of one speaker's speech that call for the other state.

    Updates count at once, and the utterance that closes them then counts in their place.
    """

    def __init__(self, rule: Rule, settings: AlertSettings, first: Estimate) -> None:
        self.rule, self.last, self._settings = rule, first, settings
        self.raised = False
        self.start = self.end = first.start
        self._changed_at = -math.inf
        # The sum and when it left zero: now, and after the last utterance.
        self._sum = self._settled = (0.0, first.start)
        # The utterance whose updates raised the alert, and the sum before it.
        self._raised_in: tuple[int, tuple[float, float]] | None = None

    def withdraws_for(self, utterance: Utterance) -> bool:
        """Clear an alert that was raised by updates of what turns out to be someone else's speech."""
        if not self.raised or self._raised_in is None or self._raised_in[0] != utterance.utterance:
            return False
        if utterance.speaker != self.last.speaker:
            self.raised, self._settled = False, self._raised_in[1]
        return not self.raised

    def changes_with(self, estimate: Estimate) -> bool:
        settings, final = self._settings, isinstance(estimate, Utterance)
        same_run = not final and estimate.utterance == self.last.utterance
        total_s, since = self._sum if same_run else self._settled
        self.last = estimate
        start = min(max(estimate.start, self._changed_at), estimate.end)
        threshold = settings.keep_probability if self.raised else settings.raise_probability
        sounds_so = estimate.probabilities.get(self.rule.label, 0.0) >= threshold
        if sounds_so:
            self.end = max(self.end, estimate.end)
        since = since if total_s else start
        weight = 1.0 if sounds_so != self.raised else -settings.decay
        total_s = max(total_s + weight * (estimate.end - start), 0.0)
        needed_s = settings.clear_s if self.raised else self.rule.seconds
        changed = total_s > max(needed_s - _ROUNDING_S, 0.0)
        if changed:
            self.raised, self._changed_at, total_s = not self.raised, estimate.end, 0.0
            if self.raised:
                self.start, self._raised_in = since, (estimate.utterance, self._settled)
        self._sum = total_s, since
        if final or changed:
            self._settled = self._sum
        return changed
