"""A conversation's voiceprints through the real tracker, without the emotion models, and how well it did."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from ...models.speaker.calibration import Calibration
from ...stream.speakers.enrolment import Enrolment
from ...stream.speakers.factory import TrackerFactory
from ...stream.speakers.hindsight import Survey
from ...stream.speakers.tracker import Attribution
from .conversations import Conversation


class Outcome(NamedTuple):
    """Shares of speech are of those hops that belong to a turn. Names are counted in hops."""

    wrong: float
    wrong_updates: float
    extra_ids: int
    cuts_within_turns: float
    named: Counter[str]


class _Person:
    """What the tracker needs of a `Speaker`."""

    id = name = None
    calm: Any = ()

    def calibrate(self, name: Any, calm: Any) -> None:
        self.name, self.calm = name, calm

    def learn_in_hindsight(self, verdicts: Any) -> None:
        pass


def simulate(
    talk: Conversation,
    calibration: Calibration,
    *,
    counted: bool = False,
    profiles: bool = False,
    hindsight: bool = False,
) -> Outcome:
    """Track one conversation."""
    people = {turn.speaker for turn in talk.turns}
    placeholder: Any = None
    enrolments = [Enrolment(name, [placeholder], voice) for name, voice in talk.profiles.items() if profiles]
    make: Any = _Person
    count, survey = len(people) if counted else None, Survey()
    if hindsight:
        _track(talk, TrackerFactory(make, count, enrolments, survey, None, calibration))
    updates, finals, cuts = _track(talk, TrackerFactory(make, count, enrolments, None, survey, calibration))
    numbers = np.concatenate([run.turns for run in talk.runs])
    truth = [talk.turns[number].speaker if number >= 0 else None for number in numbers]
    pairs = Counter(zip(truth, (final.speaker for final in finals), strict=True))
    names, ids = sorted(people), list(dict.fromkeys(each.speaker for each in updates + finals))
    shared = np.array([[pairs[name, speaker] for speaker in ids] for name in names])
    mapping = {names[row]: ids[column] for row, column in zip(*linear_sum_assignment(-shared), strict=True)}
    wrong, wrong_updates = (
        float(
            np.mean(
                [each.speaker is not mapping.get(who) for who, each in zip(truth, found, strict=True) if who]
            )
        )
        for found in (finals, updates)
    )
    named: Counter[str] = Counter()
    for who, final in zip(truth, finals, strict=True) if enrolments else ():
        if who:
            named["owner" if who in talk.profiles else "stranger"] += 1
            named["right" if final.name == who else "wrong"] += final.name is not None
    needless = sum(len({*truth[cut - 3 : cut + 3]} - {None}) == 1 for cut in cuts)
    return Outcome(
        wrong,
        wrong_updates,
        0 if counted else max(len(ids) - len(people), 0),
        needless / len(talk.turns),
        named,
    )


def _track(
    talk: Conversation, factory: TrackerFactory
) -> tuple[list[Attribution], list[Attribution], list[int]]:
    """Each hop's first and final attribution, and the hops at which runs were cut."""
    tracker, updates, cuts = factory(), [], []
    finals: list[Attribution] = []
    verdict: Any = None

    def settle(hops: int) -> None:
        finals.extend([tracker.settle(hops)] * hops)
        tracker.record(verdict)

    for run in talk.runs:
        for voiceprint in run.voiceprints:
            if earlier := tracker.hear(voiceprint):
                settle(earlier)
                cuts.append(len(finals))
            updates.append(tracker.guess())
        settle(tracker.hops)
    return updates, finals, cuts
