import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tonegraph.core.measures import MEASURES
from tonegraph.core.voice_statistics import VOICE_STATISTICS
from tonegraph.stream import Segment, TonegraphError

RATE = 16_000


@pytest.fixture(scope="module")
def turns(hear, speech):
    return [(event.start, event.end) for event in hear(speech, kind="utterance")]


def by_index(events):
    return sorted((event for event in events if event.type == "utterance"), key=lambda event: event.utterance)


_times = st.floats(0, 9).map(lambda seconds: round(seconds, 3))
_segments = st.builds(
    lambda start, length, name: Segment(start, start + length, name, f"at {start}"),
    _times,
    _times | st.just(0),
    st.sampled_from(["Ana", "Ben", None]),
)


@settings(max_examples=12)
@given(st.lists(_segments, max_size=5), st.integers(300, 60_000))
def test_each_segment_gets_one_utterance_whatever_the_block_size(hear, speech, assert_same, segments, size):
    audio = speech[: 9 * RATE]
    events = hear(audio, segments=segments)
    found = [Segment(e.start, e.end, e.speaker_name, e.text) for e in by_index(events)]
    assert found == segments
    assert [e.start for e in events if e.type == "utterance"] == sorted(s.start for s in segments)
    assert "update" not in {event.type for event in events}
    assert_same(hear(*np.split(audio, range(size, len(audio), size)), segments=segments), events)


def test_only_a_segments_own_audio_is_judged(hear, speech, turns):
    (start, end), other = turns[2], speech.copy()
    other[int(end * RATE) + 1 :] = speech[: -int(end * RATE) - 1] * 3
    other[: int((start - 0.4) * RATE)] = 0
    ours, theirs = (
        hear(audio, segments=[Segment(start, end)], kind="utterance") for audio in (speech, other)
    )
    assert ours[0].probabilities == pytest.approx(theirs[0].probabilities, abs=1e-4) != {}


def test_a_segment_without_speech_is_empty_and_one_never_reached_is_left_out(hear, speech):
    audio = np.concatenate((speech[: 4 * RATE], np.zeros(3 * RATE, np.float32)))
    segments = [Segment(5, 6, "Ana"), Segment(0, 4, "Ana"), Segment(6.5, 30), Segment(2, 2), Segment(9, 10)]
    events = hear(audio, segments=segments, features=True)
    silent, spoken, overhanging, instant = by_index(events)
    for event in (silent, overhanging, instant):
        assert (event.emotion, event.confidence, event.embedding) == (None, None, None)
        assert event.probabilities == event.dimensions == event.features == event.models == {}
    assert spoken.emotion and (spoken.speaker, silent.speaker, instant.speaker) == ("S1", "S1", "unknown")
    assert [event.utterances >= 1 for event in events if event.type == "motif"] == [True]


def test_many_overlap_with_a_data_frames_values_while_the_channels_change(hear, speech):
    segments = [Segment(np.float32(0), 2, np.int64(index), np.nan) for index in range(20)]
    stereo = np.column_stack([speech[RATE : 2 * RATE]] * 2)
    found = hear(speech[:RATE], stereo, segments=segments, kind="utterance")
    assert [(event.speaker_name, event.text) for event in found] == [(str(n), None) for n in range(20)]
    assert found[-1].probabilities == pytest.approx(found[0].probabilities, abs=1e-3) != {}


def test_one_short_word_gets_an_estimate(hear, speech, turns):
    start = turns[0][0] + 0.5
    assert hear(speech[: 3 * RATE], segments=[Segment(start, start + 0.15)], kind="utterance")[0].emotion


def test_segments_without_names_are_told_apart_by_voice(hear, speech, turns):
    events = hear(speech, segments=[Segment(*turn) for turn in turns], kind="utterance")
    # One word is too little to tell by.
    assert [event.speaker for event in events if event.end - event.start > 1] == ["S1", "S2"] * 3


def test_a_long_segment_is_the_mean_of_its_runs_in_bounded_memory(monitor, hear, speech):
    (whole,) = hear(speech, segments=[Segment(0, 60, "Ana")], kind="utterance")
    runs = hear(speech, speakers=1, kind="utterance")
    mean = np.average([[*e.probabilities.values()] for e in runs], 0, [e.end - e.start for e in runs])
    assert [*whole.probabilities.values()] == pytest.approx(mean, abs=1e-3)
    stream, held = monitor.stream(segments=[Segment(0, 3_600, "Ana")], features=True), []
    tracemalloc.start()
    for _ in range(5):
        stream.push(speech)
        held.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    assert held[-1] - held[0] < speech.nbytes


def test_times_count_from_start_s_and_through_gaps(monitor, hear, speech, turns):
    (start, end), stream = (
        turns[1],
        monitor.stream(start_s=100, segments=[Segment(99, 101), Segment(150, 160)]),
    )
    events = (
        stream.push(speech[:RATE])
        + stream.skip(49)
        + stream.push(speech[int(start * RATE) : int(end * RATE)])
    )
    before, after = by_index(events + stream.flush())
    assert (before.start, before.end, after.start, after.end) == (99, 101, 150, 160)
    assert before.emotion and after.emotion


def test_a_segment_takes_its_own_channel_or_the_one_with_speech(hear, speech):
    audio = speech[: 4 * RATE]
    stereo = np.column_stack((np.sin(np.arange(len(audio)) / 50, dtype=np.float32) / 2, audio))
    segments = [Segment(0, 4, name, channel=channel) for name, channel in (("a", 1), ("b", 2), ("c", None))]
    hum, given, found = by_index(hear(stereo, channels=2, segments=segments))
    mixed_down = by_index(hear(audio, segments=segments))[1]
    assert (hum.emotion, hum.channel, given.channel, mixed_down.channel) == (None, 1, 2, None)
    for event in (given, found):
        assert event.probabilities == pytest.approx(mixed_down.probabilities, abs=0.02)
    with pytest.raises(TonegraphError, match="channel 3, but the input has 2"):
        hear(stereo, channels=2, segments=[Segment(0, 1, channel=3)])
    with pytest.raises(TonegraphError, match="read_segments"):
        hear(audio, segments="turns.rttm")


@pytest.mark.parametrize("options", [{}, {"segments": [Segment(0, 4)]}], ids=["own turns", "segments"])
def test_features_are_added_only_on_request(hear, speech, options):
    plain, rich = (hear(speech[: 4 * RATE], features=wanted, **options) for wanted in (False, True))
    assert (plain[0].settings["features"], rich[0].settings["features"]) == ([], list(VOICE_STATISTICS))
    plain, rich = by_index(plain)[0], by_index(rich)[0]
    assert (tuple(plain.features), plain.embedding) == (MEASURES, None)
    assert tuple(rich.features) == MEASURES + VOICE_STATISTICS and np.std(rich.embedding) > 0
    assert rich.probabilities == plain.probabilities
