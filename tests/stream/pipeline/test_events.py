import json
from itertools import groupby

import numpy as np
import pytest

from tonegraph.core import MEASURES
from tonegraph.stream import TonegraphError
from tonegraph.stream.events import encode
from tonegraph.stream.pipeline.hysteresis import LabelHysteresis

LABELS = ["angry", "disgusted", "fearful", "happy", "neutral", "sad"]


def test_events_follow_the_contract(hear, speech):
    events = hear(speech)
    assert (events[0].state, events[0].labels, events[-1].state) == ("listening", LABELS, "finished")
    assert events[0].version and events[0].settings["baseline"] == "auto"
    for kind in ("status", "update", "utterance", "motif"):
        numbers = [event.seq for event in events if event.type == kind]
        assert numbers and numbers == list(range(len(numbers)))
    kinds = [kind for kind, _ in groupby(event.type for event in events[1:-1])]
    assert kinds == ["update", "utterance", "motif"] * (len(kinds) // 3)
    for event in events:
        if event.type in ("update", "utterance"):
            assert list(event.probabilities) == LABELS and sum(event.probabilities.values()) == pytest.approx(
                1, 1e-5
            )
            assert event.confidence == max(event.probabilities.values())
            assert set(event.models) == {"forest", "gnn"} and set(event.dimensions) == {"arousal", "valence"}
            assert all(-1 <= value <= 1 for value in event.dimensions.values())
        if event.type == "update":
            assert (event.end - event.start, event.start * 5) == pytest.approx((0.2, round(event.start * 5)))
        if event.type in ("utterance", "motif"):
            assert tuple(event.features if event.type == "utterance" else event.moments) == tuple(MEASURES)


def test_events_are_prompt_in_audio_time(monitor, speech):
    stream, first_update, delays = monitor.stream(speakers=1), {}, []
    for block in np.split(speech, range(320, len(speech), 320)):
        for event in stream.push(block):
            if event.type == "update":
                first_update.setdefault(event.utterance, stream.time)
            elif event.type == "utterance":
                delays.append((first_update[event.utterance] - event.start, stream.time - event.end))
    assert len(delays) >= 6
    assert np.all(np.max(delays, 0) <= (0.6, 0.5))


def test_flush_keeps_the_last_utterance_and_ends_the_stream(monitor, speech):
    stream = monitor.stream()
    stream.push(speech[:25_000])
    (utterance,) = [event for event in stream.flush() if event.type == "utterance"]
    assert utterance.end == pytest.approx(25_000 / 16_000, abs=0.04)
    assert stream.flush() == []
    with pytest.raises(TonegraphError, match="flushed"):
        stream.push(speech)


def test_speech_is_not_joined_across_a_gap_and_times_stay_true(monitor, speech):
    stream = monitor.stream()
    events = (
        stream.push(speech[:24_000]) + stream.skip(100) + stream.push(speech[24_000:48_000]) + stream.flush()
    )
    before, after = [event for event in events if event.type == "utterance"]
    assert before.end <= 1.5 and 101.5 <= after.start < 102
    assert [(e.state, e.dropped_s) for e in events if e.type == "status"][1:] == [
        ("gap", 100),
        ("finished", 100),
    ]
    assert events[-1].time == 103


@pytest.mark.parametrize("kind", ["silence", "hum", "hiss", "clicks", "nan"])
def test_what_is_not_speech_gets_no_emotion(hear, kind):
    seconds = np.arange(96_000) / 16_000
    samples = {
        "silence": seconds * 0,
        "hum": 0.01 * (np.sin(2 * np.pi * 50 * seconds) + np.sin(2 * np.pi * 150 * seconds)),
        "hiss": np.random.default_rng(0).normal(0, 0.05, len(seconds)),
        "clicks": 1.0 * (np.arange(len(seconds)) % 7000 == 0),
        "nan": seconds * np.nan,
    }[kind]
    events = hear(samples)
    assert {event.type for event in events} == {"status"}
    assert [event.time for event in events if event.state == "no_signal"] == [2.0] * (
        kind in ("silence", "nan")
    )


def test_nothing_non_finite_reaches_json(hear, speech):
    damaged = speech[:100_000].copy()
    damaged[::997], damaged[5::1999], damaged[9::4999] = np.nan, np.inf, 1e30
    utterances = [json.loads(encode(event)) for event in hear(damaged, kind="utterance")]
    assert utterances
    assert all(None not in [*u["features"].values(), *u["probabilities"].values()] for u in utterances)


def test_bytes_cut_anywhere_equal_arrays(hear, speech, assert_same):
    whole = (speech[:60_000] * 32_767).astype("<i2")
    data = whole.tobytes()
    assert_same(hear(data[:1001], data[1001:]), hear(whole / np.float32(32_768)))


def test_mu_law_bytes_are_decoded(hear, speech):
    narrow = speech[:50_000].reshape(-1, 2).mean(1)
    magnitudes = np.log1p(255 * np.abs(narrow)) / np.log(256) * 128
    codes = 255 - (magnitudes.astype(np.uint8) | (narrow < 0) * np.uint8(128))
    (coded,) = hear(codes.tobytes(), sample_rate=8_000, encoding="mulaw", kind="utterance")
    (plain,) = hear(narrow, sample_rate=8_000, kind="utterance")
    assert (coded.start, coded.end) == pytest.approx((plain.start, plain.end), abs=0.1)


def test_clipping_is_flagged(monitor, speech):
    stream = monitor.stream()
    stream.push(np.clip(speech[:16_000] * 50, -1, 1))
    assert stream.status().clipping


@pytest.mark.parametrize(
    "options",
    [{"sample_rate": 0}, {"speakers": 0}, {"speakers": "many"}, {"channel": 2}, {"encoding": "mp3"},
     {"baseline": "nobody"}, {"baseline": ["off", "auto"]}],
)  # fmt: skip
def test_a_bad_option_is_refused(monitor, options):
    with pytest.raises(TonegraphError):
        monitor.stream(**options)


@pytest.mark.parametrize("samples", ["text", None, np.zeros((2, 16_000)), np.zeros((4, 4, 4)), np.arange(9)])
def test_what_is_not_audio_is_refused(monitor, samples):
    with pytest.raises(TonegraphError):
        monitor.stream().push(samples)


def test_the_live_label_ignores_a_flicker_and_follows_a_change():
    steady, first, second = LabelHysteresis(), [0.8, 0.2], [0.2, 0.8]
    course = [first, first, second, first, [0.48, 0.52], [0.48, 0.52], second, second]
    assert [steady.update(p, 0.4, 3200 * hop, hop) for hop, p in enumerate(course, 1)] == [0] * 7 + [1]
