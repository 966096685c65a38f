import pickle

import numpy as np
import pytest
import soxr

from tonegraph.models.backends.calls import call, run, together
from tonegraph.stream import TonegraphError, open_writer, read_log


def test_tasks_that_run_together_share_a_batch_for_each_network():
    batches = []

    def double(calls):
        batches.append(len(calls))
        return [(2 * value,) for (value,) in calls]

    def task(value, times):
        for _ in range(times):
            (value,) = yield from call(double, value)
        return value

    assert run(together([task(1, 3), together([task(5, 1), task(7, 0)]), task(3, 2)])) == [8, [10, 7], 12]
    assert batches == [3, 2, 1]


def test_company_changes_no_result(monitor, hear, speech, assert_same):
    narrow = soxr.resample(speech[100_000:250_000], 16_000, 8_000)
    inputs = [(speech[:150_000], 16_000, 7), (narrow, 8_000, 40), (speech[30_000:90_000], 16_000, 1)]
    streams = [monitor.stream(rate, "test") for _, rate, _ in inputs]
    blocks = [[*np.array_split(audio, parts), None] for audio, _, parts in inputs]
    found = [[] for _ in inputs]
    while busy := [index for index, left in enumerate(blocks) if left]:
        results = monitor.push_many([streams[i] for i in busy], [blocks[i].pop(0) for i in busy])
        for index, events in zip(busy, results, strict=True):
            found[index] += events
    for events, (audio, rate, _) in zip(found, inputs, strict=True):
        assert_same(events, hear(audio, sample_rate=rate))


def test_one_streams_bad_block_loses_no_ones_events(monitor, hear, speech, assert_same):
    audio, streams = speech[:80_000], [monitor.stream(session="test") for _ in range(3)]
    first, refused, last = monitor.push_many(streams, [audio, np.array(["text"]), audio])
    assert isinstance(refused, TonegraphError)
    for events, stream in ((first, streams[0]), (streams[1].push(audio), streams[1]), (last, streams[2])):
        assert_same(events + stream.flush(), hear(audio))
    with pytest.raises(TonegraphError, match="each stream once"):
        monitor.push_many([streams[0]] * 2, [audio] * 2)


def test_numpy_scalars_as_options_reach_a_log(hear, speech, tmp_path):
    options = {"sample_rate": np.int64(16_000), "start_s": np.float64(1), "duration_s": np.float32(9)}
    options |= {"speakers": np.int32(2), "channels": np.int8(1), "channel": np.int64(1)}
    events = hear(speech[:64_000], split_channels=np.False_, **options)
    with open_writer(tmp_path / "log.jsonl") as writer:
        writer.write(events)
    assert list(read_log(tmp_path / "log.jsonl")) == events


@pytest.mark.parametrize("start_s", [1.8e9, -1, np.nan])
def test_a_start_that_no_log_could_hold_is_refused(monitor, start_s):
    with pytest.raises(TonegraphError, match="cannot start at"):
        monitor.stream(start_s=start_s)


def test_a_monitor_can_be_pickled(monitor, hear, speech, assert_same):
    stream = pickle.loads(pickle.dumps(monitor)).stream(session="test")
    assert_same(stream.push(speech[:64_000]) + stream.flush(), hear(speech[:64_000]))


def test_confidence_is_the_shown_labels_probability(hear, speech):
    estimates = [event for event in hear(speech) if event.type in ("update", "utterance")]
    for event in estimates:
        assert event.confidence == event.probabilities.get(event.emotion, max(event.probabilities.values()))
