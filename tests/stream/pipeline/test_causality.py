from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import soxr
from hypothesis import given, settings
from hypothesis import strategies as st


@settings(max_examples=10)
@given(
    st.integers(100, 70_000),
    st.lists(st.integers(0, 190_000), max_size=6),
    st.sampled_from([8_000, 16_000, 44_100]),
)
def test_block_size_changes_nothing(hear, speech, assert_same, size, cuts, rate):
    audio = soxr.resample(speech[:190_000], 16_000, rate)
    blocks = np.split(audio, sorted([*cuts, *range(0, len(audio), size)]))
    assert_same(hear(*blocks, sample_rate=rate), hear(audio, sample_rate=rate))


@settings(max_examples=10)
@given(st.integers(16_000, 200_000), st.integers(0, 300_000), st.floats(0, 30))
def test_later_audio_changes_no_earlier_event(monitor, hear, speech, assert_same, cut, elsewhere, gain):
    sent = monitor.stream(session="test").push(speech[:cut])
    whole = hear(np.concatenate((speech[:cut], speech[elsewhere:][:40_000] * np.float32(gain))))
    assert_same(whole[: len(sent)], sent)


def test_threads_share_a_monitor(hear, speech, assert_same):
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda _: hear(*np.array_split(speech, 100)), range(4)))
    for events in results:
        assert_same(events, hear(speech))


def test_gain_and_a_dc_offset_change_no_verdict(hear, speech):
    loud, quiet = hear(speech, kind="utterance"), hear(speech / 10 + 0.05, kind="utterance")
    for one, other in zip(loud, quiet, strict=True):
        assert other.probabilities == pytest.approx(one.probabilities, abs=0.05)
