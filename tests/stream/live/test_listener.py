import time
from itertools import islice

import numpy as np
import pytest
from typer.testing import CliRunner

from tonegraph.cli.app import app
from tonegraph.core.errors import TonegraphError
from tonegraph.stream.live import recorder
from tonegraph.stream.live.listener import Listener, listen
from tonegraph.stream.live.microphone import input_devices
from tonegraph.stream.session import Stream


def until(events, wanted):
    """The events up to and including the first of this type or state."""
    seen = []
    for event in islice(events, 1_000):
        seen.append(event)
        if wanted in (event.type, getattr(event, "state", None)):
            return seen
    pytest.fail(f"no {wanted}")


def test_without_portaudio_only_capture_fails(tmp_path, monkeypatch, demo_clip):
    (tmp_path / "sounddevice.py").write_text("raise OSError('PortAudio library not found')")
    monkeypatch.syspath_prepend(tmp_path)
    for command in (["devices"], ["live", "--publish", "off"]):
        assert "libportaudio2" in str(CliRunner().invoke(app, command).exception)
    assert CliRunner().invoke(app, ["replay", str(demo_clip), "--end", "1"]).exit_code == 0


def test_a_sound_server_that_never_answers_is_an_error(fake_device, monitor, monkeypatch):
    monkeypatch.setattr(recorder, "_SILENT_BEATS_AT_START", 1)
    monkeypatch.setattr(fake_device, "query_hostapis", lambda: time.sleep(1))
    with pytest.raises(TonegraphError, match="does not answer"):
        input_devices()


def test_a_run_has_heartbeats_wall_clock_times_and_its_exact_duration(fake_device, monitor):
    before = time.time()
    events = list(listen(monitor, duration_s=1.5, session="mine"))
    statuses = [event for event in events if event.type == "status"]
    assert (statuses[0].state, statuses[0].source, statuses[0].session) == ("listening", "Headset", "mine")
    assert statuses[0].version is not None
    assert (statuses[-1].state, statuses[-1].time) == ("finished", pytest.approx(1.5, abs=0.001))
    assert len(statuses) >= 3
    assert [event for event in events if not before <= event.unix_time <= time.time()] == []
    (stream,) = fake_device.streams
    assert (stream.samplerate, stream.channels, stream.ended.is_set()) == (48_000, 2, True)


@pytest.mark.parametrize(("channel", "heard"), [(None, "update"), (2, "update"), (1, "no_signal")])
def test_a_voice_on_the_second_channel_only(fake_device, monitor, channel, heard):
    fake_device.audio[:, 0] = 0
    assert until(listen(monitor, channel=channel), heard)


@pytest.mark.parametrize(
    ("claimed", "options", "opened"),
    [
        (1, {}, 1),
        (4, {}, 2),
        (4, {"channel": 3}, 3),
        (4, {"split_channels": True}, 4),
        (32, {"split_channels": True}, 2),
    ],
)
def test_only_the_channels_needed_are_opened(fake_device, monitor, claimed, options, opened):
    fake_device.channels = claimed
    with Listener(monitor, **options):
        assert fake_device.streams[0].channels == opened


def test_a_channel_that_the_device_lacks_is_refused(fake_device, monitor):
    fake_device.channels = 2
    with pytest.raises(TonegraphError, match=r"'Headset' has 2 channel\(s\), so --channel 3"):
        Listener(monitor, channel=3)


def test_a_device_that_comes_back_with_another_number_and_rate_is_found_again(fake_device, monitor):
    events = listen(monitor, mic="1")
    until(events, "update")
    fake_device.names, fake_device.rate = ["Speakers", "Webcam"], 16_000
    fake_device.streams[0].close()
    assert [event.type for event in until(events, "device_lost")][-3:] == ["utterance", "motif", "status"]
    for _ in range(3):
        until(events, "device_lost")
    fake_device.names.append("Headset")
    assert until(events, "gap")[-1].dropped_s > 0
    assert next(events).state == "listening"
    until(events, "update")
    assert [(stream.device, stream.samplerate) for stream in fake_device.streams] == [
        ("Headset", 48_000),
        ("Headset", 16_000),
    ]


def test_the_duration_ends_a_run_whose_device_never_returns(fake_device, monitor):
    events = listen(monitor, duration_s=1)
    next(events)
    fake_device.names = []
    fake_device.streams[0].close()
    *_, last = events
    assert (last.state, last.time) == ("finished", pytest.approx(1, abs=0.001))


def test_a_workers_exception_ends_the_run_with_a_message(fake_device, monitor, monkeypatch):
    events = listen(monitor)
    next(events)
    monkeypatch.setattr(Stream, "push", lambda *_: 1 / 0)
    with pytest.raises(TonegraphError, match="the analysis stopped with ZeroDivisionError"):
        list(events)
    assert fake_device.streams[0].ended.is_set()


def test_a_bad_option_releases_the_device(fake_device, monitor):
    with pytest.raises(TonegraphError, match="nobody"):
        Listener(monitor, baseline="nobody")
    assert fake_device.streams[0].ended.is_set()


def test_the_default_may_come_back_as_another_device_but_not_under_the_old_name(fake_device, monitor):
    events = listen(monitor)
    assert next(events).source == "Headset"
    fake_device.names = ["Speakers", "Webcam"]
    fake_device.streams[0].close()
    until(events, "device_lost")
    assert until(events, "listening")[-1].source == "Webcam"


def test_a_name_of_the_users_choosing_reaches_the_events(fake_device, monitor):
    update = until(listen(monitor, "me=head"), "update")[-1]
    assert (update.speaker_name, update.source) == ("me", "Headset")


def test_two_inputs_are_one_session_that_outlives_either(fake_device, monitor, speech_48k):
    fake_device.names.append("Stereo Mix")
    fake_device.voices["Stereo Mix"] = np.repeat(speech_48k[160_000:360_000, None], 2, 1)
    events = listen(monitor, {"me": "headset", "them": "monitor"})

    def next_update_of(name):
        while (update := until(events, "update")[-1]).speaker_name != name:
            pass
        return update

    me, them = next_update_of("me"), next_update_of("them")
    assert (me.session, me.source) == (them.session, "me + them")
    assert me.speaker != them.speaker
    fake_device.names.pop()
    fake_device.streams[1].close()
    assert until(events, "device_lost")[-1].message.startswith("them stopped")
    next_update_of("me")
    fake_device.names.append("Stereo Mix")
    assert until(events, "listening")[-1].message == "opened them"
    next_update_of("them")


@pytest.mark.parametrize(
    ("mic", "options", "words"),
    [(["1", "head"], {}, "twice"), (["a=1", "a=2"], {}, "named 'a'"), (["1", "2"], {"channel": 1}, "single"),
     (["1", "nosuch"], {}, "no microphone matches")],
)  # fmt: skip
def test_inputs_that_do_not_go_together_are_refused_and_released(fake_device, monitor, mic, options, words):
    with pytest.raises(TonegraphError, match=words):
        Listener(monitor, mic, **options)
    assert all(stream.ended.is_set() for stream in fake_device.streams)
