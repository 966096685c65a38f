from itertools import groupby

import numpy as np
import pytest

from tonegraph.stream import TonegraphError
from tonegraph.stream.speakers.profiles import Voice
from tonegraph.train.data.corpus import read_corpus


def between(speech, start_s, end_s):
    return speech[int(start_s * 16_000) : int(end_s * 16_000)]


def turns(utterances, field="speaker"):
    return [key for key, _ in groupby(getattr(utterance, field) for utterance in utterances)]


@pytest.mark.parametrize(
    ("speakers", "expected"), [("auto", ["S1", "S2"] * 3), (2, ["S1", "S2"] * 3), (1, ["S1"])]
)
def test_two_voices_keep_their_ids(hear, speech, speakers, expected):
    assert turns(hear(speech, speakers=speakers, kind="utterance")) == expected


def test_a_change_of_speaker_without_a_pause_ends_the_utterance_within_two_seconds(monitor, speech):
    audio = np.concatenate((between(speech, 0, 2.6), between(speech, 13, 16.5)))
    stream = monitor.stream()
    (first,) = [event for event in stream.push(between(audio, 0, 4.6)) if event.type == "utterance"]
    (second,) = [e for e in stream.push(between(audio, 4.6, 9)) + stream.flush() if e.type == "utterance"]
    assert (first.speaker, second.speaker) == ("S1", "S2")
    assert first.end == second.start == pytest.approx(2.6, abs=0.45)


def test_each_split_channel_is_a_speaker(hear, speech):
    left, right = speech[:120_000].copy(), speech[:120_000].copy()
    left[48_000:] = right[:48_000] = 0
    stereo = np.column_stack((left, right))
    found = hear(stereo, channels=2, split_channels=True, kind="utterance")
    assert list(zip(turns(found), turns(found, "channel"), strict=True)) == [("S1", 1), ("S2", 2)]
    assert all(utterance.start > 3 for utterance in hear(stereo, channels=2, channel=2, kind="utterance"))


def test_a_calibrated_voice_is_named_and_nobody_else(hear, speech):
    found = hear(between(speech, 0, 17), baseline=Voice("Guest", between(speech, 20, 25)), kind="utterance")
    assert turns(found, "speaker_name") == [None, "Guest"] * 2
    assert all((utterance.baseline == "calibrated") == bool(utterance.speaker_name) for utterance in found)


def test_the_baseline_is_automatic_unless_off(hear, speech):
    assert turns(hear(speech, speakers=1, kind="utterance"), "baseline") == ["none", "auto"]
    assert turns(hear(speech, baseline="off", kind="utterance"), "baseline") == ["none"]


def test_a_baseline_without_speech_is_refused(monitor):
    with pytest.raises(TonegraphError, match="too little speech"):
        monitor.stream(baseline=Voice("Guest", np.zeros(160_000, np.float32)))


def test_hindsight_gives_even_a_turns_early_updates_their_speaker(monitor, speech):
    def early_errors(**options):
        events = list(monitor.analyse(speech, sample_rate=16_000, **options))
        finals = {event.utterance: event.speaker for event in events if event.type == "utterance"}
        assert [key for key, _ in groupby(finals.values())] == ["S1", "S2"] * 3
        return sum(event.speaker != finals[event.utterance] for event in events if event.type == "update")

    assert early_errors(hindsight=True) < early_errors()


def test_a_caller_who_gets_angry_keeps_their_id(hear, data):
    """Validation speakers, whom the network never learned from."""
    clips = [clip for clip in read_corpus(data / "crema-d") if clip.split == "validation"]
    counts = []
    for actor in sorted({clip.speaker for clip in clips})[:8]:
        calm, angry = (
            [c for c in clips if (c.speaker, c.label) == (actor, x)][:3] for x in ("neutral", "angry")
        )
        blocks = [np.pad(clip.audio(), (0, 9_600)) for clip in calm + angry]
        counts.append(len(set(turns(hear(*blocks, kind="utterance")))))
    assert counts.count(1) >= 6
