import threading
import tracemalloc

import msgspec
import numpy as np
import pytest
import soundfile

from tonegraph.core.errors import DeviceError, TonegraphError
from tonegraph.models.backends import devices
from tonegraph.stream import Monitor
from tonegraph.stream.replay import many_files, side_by_side
from tonegraph.stream.replay.many_files import Task, replay_each
from tonegraph.stream.replay.model_choice import ModelChoice
from tonegraph.stream.replay.runner import ReplaySettings


def each(paths):
    tasks = [Task(str(path), str(path), "s") for path in paths]
    return replay_each(tasks, ModelChoice(), ReplaySettings(), stop=threading.Event())


def leaves(value):
    if isinstance(value, dict | list):
        return [
            leaf for item in (value.values() if isinstance(value, dict) else value) for leaf in leaves(item)
        ]
    return [value]


def test_files_share_pushes_and_each_gets_what_it_would_alone(
    monitor, short_speech, log_path, tmp_path, monkeypatch
):
    clips = {
        "long": (np.tile(short_speech, 2)[:200_000], 16_000),
        "too loud to be audio": (short_speech[:32_000] * 2**31, 16_000),
        "phone": (short_speech[:64_000:2], 8_000),
        "stereo": (short_speech[40_000:90_000, None] * [0, 1], 16_000),
        "silent": (np.zeros(100), 16_000),
    }
    paths = [tmp_path / f"{name}.wav" for name in clips]
    for path, (samples, rate) in zip(paths, clips.values(), strict=True):
        soundfile.write(path, samples, rate, "FLOAT")
    paths[2:2] = [tmp_path / "gone.wav", log_path]
    widths, push_many = [], Monitor.push_many
    monkeypatch.setattr(Monitor, "push_many", lambda *call: widths.append(len(call[1])) or push_many(*call))
    monkeypatch.setattr(many_files, "_CPU_PUSH", (3, 20))

    def outcome(batches):
        events = []
        try:
            for batch in batches:
                events += batch
        except TonegraphError as error:
            events.append(str(error))
        return leaves(msgspec.json.decode(msgspec.json.encode(events)))

    together = list(map(outcome, each(paths)))
    assert max(widths) == 3 and "does not exist" in together[2][-1] and "too loud" in together[1][-1]
    for path, found in zip(paths, together, strict=True):
        assert found == pytest.approx(outcome(next(each([path]))), abs=2e-3)


def test_a_failing_gpu_is_not_blamed_on_a_file(call, monkeypatch):
    def fail(*_):
        raise DeviceError("out of memory")

    monkeypatch.setattr(Monitor, "push_many", fail)
    with pytest.raises(DeviceError):
        many_files._replay_group(ModelChoice(), ReplaySettings(), [Task(str(call), "a")] * 2)


def test_auto_weighs_the_audio_that_will_be_analysed(call, tmp_path, monkeypatch):
    asked = []
    monkeypatch.setattr(
        devices, "device_for_batch", lambda _, seconds, workers: asked.extend(seconds) or "cuda"
    )
    monkeypatch.setattr(many_files, "_here", lambda _, model, *rest: [model.device])
    tasks = [Task(str(path), "") for path in (call, tmp_path / "gone.wav", __file__, call)]
    assert list(replay_each(tasks, ModelChoice(), ReplaySettings(start_s=4), stop=threading.Event())) == [
        "cuda"
    ]
    assert asked == [6, 6]


def test_events_that_wait_their_turn_do_not_fill_memory(events):
    def replay(batches):
        yield side_by_side.Push(None, None)
        yield from [events] * batches

    class Pushes:
        def push_many(self, streams, blocks):
            return [[] for _ in streams]

    tracemalloc.start()
    files = side_by_side.side_by_side([replay(1), replay(500)], Pushes, 2, 20)
    counts = [sum(batch == events for batch in batches) for batches in files]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert counts == [1, 500] and peak < 500 * len(msgspec.json.encode(events)) / 4
