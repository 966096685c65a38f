"""The tracker's rules, on made-up voices, so that they hold whatever the network's weights."""

from itertools import cycle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tonegraph.core.voiceprint import (
    EMBEDDING,
    HOPS,
    LEVEL,
    PITCH,
    TILT,
    VOICED,
    WEIGHT,
    utterance_voiceprint,
)
from tonegraph.models.interface import Verdict
from tonegraph.models.speaker.calibration import Calibration, Thresholds, shipped_calibration
from tonegraph.models.speaker.model import VOICEPRINT_WIDTH
from tonegraph.stream.options import MAX_SPEAKERS
from tonegraph.stream.speakers.enrolment import Enrolment
from tonegraph.stream.speakers.factory import TrackerFactory
from tonegraph.stream.speakers.hindsight import Survey

# The log-likelihood ratio is 20 × cosine − 10.
OTHERS = (0.0,) * (len(shipped_calibration().slopes) - 1)
RULES = Thresholds(-1, -3, -1, 0.7, 3, 0.5, -4, 1.5, 0.5, 3, 1, -3)
CALIBRATION = Calibration((20.0, *OTHERS), (-10.0, *OTHERS), RULES)


class Person:
    id = name = None
    calm = ()

    def calibrate(self, name, calm):
        self.name, self.calm = name, calm

    def learn_in_hindsight(self, verdicts):
        self.verdicts = verdicts


def voice(number, like=None, cosine=0.0, level_db=0):
    hop = np.zeros(VOICEPRINT_WIDTH, np.float32)
    hop[[HOPS, WEIGHT, VOICED]], hop[LEVEL] = 1, level_db
    hop[EMBEDDING + number] = np.sqrt(1 - cosine**2)
    if like is not None:
        hop[EMBEDDING + like] = cosine
    return hop


def profile(name, hop):
    return Enrolment(name, ["calm speech"], utterance_voiceprint(50 * hop))


def new_tracker(count=None, enrolments=(), **passes):
    return TrackerFactory(Person, count, enrolments, calibration=CALIBRATION, **passes)()


def say(tracker, hop, hops=15, shown=None):
    for _ in range(hops):
        assert tracker.hear(hop) is None
        guess = tracker.guess()
        if shown is not None:
            shown.append(guess)
    who = tracker.settle()
    tracker.record(Verdict(None, hops))
    return who


def numbered(attributions):
    numbers = {}
    return [numbers.setdefault(who.speaker, len(numbers)) for who in attributions]


@pytest.mark.parametrize(
    ("semitones", "tilt_db", "level_db", "second"),
    [(10, 9, 15, 0), (10, 0, 15, 1), (10, 9, 0, 1), (0, 9, 15, 1)],
)
def test_a_shout_is_nobody_new_but_a_nearer_or_higher_voice_is(semitones, tilt_db, level_db, second):
    tracker, other = new_tracker(), voice(1, level_db=level_db)
    other[[PITCH, TILT]] = semitones, tilt_db
    assert numbered([say(tracker, hop) for hop in (voice(0), other, other)]) == [0, second, second]


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.integers(0, 5), min_size=1, max_size=70))
def test_distinct_voices_keep_one_id_each_in_any_order(order):
    tracker, first_heard = new_tracker(), list(dict.fromkeys(order))
    assert numbered([say(tracker, voice(n), 6) for n in order]) == [first_heard.index(n) for n in order]


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    st.integers(1, 4),
    st.lists(st.tuples(st.integers(1, 6), st.floats(0, 1), st.integers(1, 12), st.booleans()), max_size=50),
)
def test_a_count_is_never_exceeded_even_in_updates_or_on_two_channels(count, utterances):
    left, ids = new_tracker(count), []
    right = left.sibling()
    left.channels, right.channels = 1, 2

    def show(who):
        who.speaker.id = who.speaker.id or len(ids) + 1
        ids.extend({who.speaker.id} - {*ids})

    for number, cosine, hops, on_left in utterances:
        tracker = left if on_left else right
        if tracker.hops:
            show(tracker.settle())
        for _ in range(hops):
            tracker.hear(voice(number, 0, cosine))
            show(tracker.guess())
    assert len(ids) <= count


def test_a_new_id_needs_a_second_of_speech_and_real_evidence():
    tracker = new_tracker()
    spoken = [(voice(0), 15), (voice(1), 4), (voice(2, 0, 0.4), 15), (voice(1), 5)]
    assert numbered([say(tracker, *each) for each in spoken]) == [0, 0, 0, 1]


def test_an_id_that_updates_showed_in_error_goes_to_nobody_else():
    tracker = new_tracker()
    first = say(tracker, voice(0)).speaker
    for _ in range(5):
        tracker.hear(voice(1))
    mistaken = tracker.guess().speaker
    tracker.hear(voice(0) * 9)
    assert tracker.settle().speaker is first
    assert mistaken is not first
    assert say(tracker, voice(2)).speaker not in (first, mistaken)


def test_a_change_within_a_run_is_found_where_it_was():
    tracker = new_tracker()
    cuts = map(tracker.hear, [voice(0)] * 12 + [voice(1)] * 5)
    assert next(filter(None, cuts)) == pytest.approx(12, abs=1)


def test_talk_in_the_background_shares_one_id():
    tracker = new_tracker()
    heard = [say(tracker, hop) for n in range(2, 12) for hop in (voice(n % 2), voice(n, level_db=-20))]
    assert numbered(heard) == [0, 1, 2, 1] * 5


def test_a_quiet_voice_that_goes_on_talking_gets_its_own_id():
    tracker = new_tracker()
    heard = [say(tracker, hop) for hop in (voice(0), voice(1, level_db=-20), *[voice(2, level_db=-20)] * 6)]
    assert numbered(heard)[-1] == 2


def test_like_voices_on_separate_channels_are_two_people_but_one_voice_may_move():
    tracker, heard = new_tracker(), []
    for channels, hop in ((1, voice(0)), (2, voice(1, 0, 0.7)), (4, voice(0))):
        tracker.channels = channels
        heard.append(say(tracker, hop))
    assert numbered(heard) == [0, 1, 0]


def test_a_like_voice_gets_no_name_before_or_after_its_owner_speaks():
    tracker, updates = new_tracker(enrolments=[profile("Anna", voice(0))]), []
    # Too like Anna for an id of her own, and not like enough for the name.
    sister = voice(1, 0, 0.4)
    assert [say(tracker, hop).name for hop in (voice(2), voice(0))] == [None, "Anna"]
    assert {who.name for who in [say(tracker, sister, shown=updates), *updates]} == {None}
    assert say(tracker, voice(0)).name == "Anna"
    assert say(new_tracker(enrolments=[profile("Anna", voice(0))]), sister).name is None


def test_a_profile_judges_its_owners_very_first_updates():
    updates = []
    final = say(new_tracker(enrolments=[profile("Anna", voice(0))]), voice(0), shown=updates)
    assert (updates[-1].speaker, updates[-1].name) == (final.speaker, "Anna")
    assert updates[-1].judged_as.calm == final.speaker.calm == ["calm speech"]


def test_a_crowd_is_remembered_within_a_bound():
    tracker = new_tracker()
    crowd = [say(tracker, voice(number), 5).speaker for number in range(MAX_SPEAKERS + 50)]
    assert len(set(crowd)) == len(crowd)
    assert say(tracker, voice(len(crowd) - 50)).speaker is crowd[-50]
    assert say(tracker, voice(0)).speaker not in crowd


@pytest.mark.parametrize("utterances", [6, 450])
def test_hindsight_knows_each_voice_from_its_first_hop(utterances):
    survey, order = Survey(), [number for number, _ in zip(cycle(range(3)), range(utterances))]
    first = new_tracker(survey=survey)
    for number in order:
        say(first, voice(number), 5)
    second = new_tracker(hindsight=survey)
    heard = [say(second, voice(number), 1) for number in order[:6]]
    assert numbered(heard) == order[:6]
    assert [len(who.speaker.verdicts) for who in heard] == [utterances // 3] * 6


def test_a_stranger_who_shares_the_owners_id_does_not_get_the_name():
    tracker, similar = new_tracker(enrolments=[profile("Anna", voice(0))]), voice(1, like=0, cosine=0.5)
    said = [say(tracker, hop) for hop in (voice(0), similar, similar, similar)]
    assert numbered(said) == [0] * 4
    assert [who.name for who in said] == ["Anna", None, None, None]
