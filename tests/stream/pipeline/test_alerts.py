from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tonegraph.stream import Alert, Status, TonegraphError, Update, Utterance
from tonegraph.stream.events import ModelIdentity
from tonegraph.stream.pipeline.alerts import AlertSettings, AlertWatcher, parse_rules

LABELS = ["angry", "neutral", "sad"]
SETTINGS = AlertSettings(default_s=3, raise_probability=0.5, decay=1, clear_s=4, silence_s=15)
HEADER = {"session": "s", "seq": 0, "source": "call"}


class Talk:
    def __init__(self, *rules):
        self.watcher = AlertWatcher(rules, LABELS, SETTINGS)
        self.now, self.index, self.events = 0.0, 0, []

    def say(self, hops, final=None, speaker="S1", really=None):
        """One utterance, with each hop's probability of anger."""
        start = self.now
        for angry in hops:
            self.now = round(self.now + 0.2, 4)
            self._push(Update, round(self.now - 0.2, 4), angry, speaker)
        self._push(Utterance, start, hops[-1] if final is None else final, really or speaker)
        self.index += 1

    def _push(self, kind, start, angry, speaker):
        event = kind(
            **HEADER, start=start, end=self.now, utterance=self.index, speaker=speaker, emotion=None,
            confidence=None, probabilities={"angry": angry, "neutral": 1 - angry, "sad": 0.0},
        )  # fmt: skip
        self.events += self.watcher.push([event], self.now)

    def wait(self, seconds):
        self.now += seconds
        self.events += self.watcher.push([], self.now)

    def finish(self):
        status = Status(**HEADER, state="finished", time=self.now, model=ModelIdentity("", ""), labels=LABELS)
        self.events += self.watcher.push([status], self.now)

    @property
    def alerts(self):
        return [(e.state, e.speaker, e.start, e.end) for e in self.events if isinstance(e, Alert)]


def test_raises_mid_utterance_and_clears_when_the_voice_calms():
    talk = Talk("angry")
    talk.say([0.1] * 10)
    talk.say([0.9] * 25)
    assert talk.alerts == [("raised", "S1", 2, 5)]
    talk.say([0.1] * 19)
    assert len(talk.alerts) == 1
    talk.say([0.1])
    assert talk.alerts[1:] == [("cleared", "S1", 2, 7)]


def test_pauses_and_other_speakers_neither_count_nor_interrupt():
    talk = Talk("angry")
    talk.say([0.9] * 10)
    talk.say([0.9] * 10, speaker="S2")
    talk.wait(5)
    assert talk.alerts == []
    talk.say([0.9] * 5)
    assert talk.alerts == [("raised", "S1", 0, 10)]


def test_an_utterance_overrules_its_updates():
    talk = Talk("angry")
    talk.say([0.9] * 14, final=0.1)
    talk.say([0.9] * 14, final=0.1)
    assert talk.alerts == []
    talk.say([0.1] * 15, final=0.9)
    assert talk.alerts == [("raised", "S1", 5.6, 8.6)]


def test_an_alert_follows_its_utterance_to_the_true_speaker():
    talk = Talk("angry")
    talk.say([0.9] * 20, really="S2")
    assert [alert[:2] for alert in talk.alerts] == [("raised", "S1"), ("cleared", "S1"), ("raised", "S2")]
    talk.say([0.1] * 5, speaker="S2", really="S1")
    assert len(talk.alerts) == 3


def test_clears_in_silence_and_before_the_last_event():
    talk = Talk("angry")
    talk.say([0.9] * 20)
    talk.wait(14)
    assert len(talk.alerts) == 1
    talk.wait(1)
    assert talk.alerts[1:] == [("cleared", "S1", 0, 4)]
    talk.say([0.9] * 20)
    talk.finish()
    assert [event.state for event in talk.events[-2:]] == ["cleared", "finished"]


def test_a_voice_that_hovers_at_the_threshold_is_one_alert():
    talk = Talk("angry")
    for _ in range(10):
        talk.say([0.55] * 25)
        talk.say([0.45] * 25)
    assert len(talk.alerts) == 1


def test_each_rule_has_its_own_duration():
    talk = Talk("angry", "angry:6", "sad")
    talk.say([0.9] * 35)
    assert [(e.rule, e.seq, e.end) for e in talk.events if isinstance(e, Alert)] == [
        ("angry", 0, 3),
        ("angry:6", 1, 6),
    ]


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.sampled_from([0, 0.4, 1]), st.sampled_from([0, 1]), st.integers(1, 30))))
def test_states_alternate_and_never_flap(utterances):
    talk = Talk("angry")
    for provisional, final, hops in utterances:
        talk.say([provisional] * hops, final)
    changes = [before.end for before, event in pairwise(talk.events) if isinstance(event, Alert)]
    assert all(later - earlier > 2.99 for earlier, later in pairwise(changes))
    talk.finish()
    assert [state for state, *_ in talk.alerts] == ["raised", "cleared"] * (len(talk.alerts) // 2)
    assert all(start < end for *_, start, end in talk.alerts)


def test_rules_are_read_as_people_type_them():
    rules = parse_rules([" Angry", "SAD : 10s", "sad:10.0", "angry"], LABELS, 3)
    assert rules == [("angry", "angry", 3), ("sad:10", "sad", 10)]


@pytest.mark.parametrize("text", ["furious", "", "angry,sad", "sad:", "sad:0", "sad:-1", "sad:nan", "sad:x"])
def test_a_bad_rule_is_refused_with_a_remedy(text):
    with pytest.raises(TonegraphError, match=r"choose from angry, neutral, sad|as in sad:10"):
        AlertWatcher([text], LABELS)
