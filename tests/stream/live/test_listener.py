import sys
import time
from itertools import islice

import pytest
from typer.testing import CliRunner

from tonegraph.cli.app import app
from tonegraph.core.errors import TonegraphError
from tonegraph.stream.live import portaudio
from tonegraph.stream.live.listener import Listener, listen
from tonegraph.stream.live.portaudio import InputDevice, choose_device
from tonegraph.stream.session import Stream

WINDOWS = [
    InputDevice(0, "Mic 1", "MME", 2, 44_100),
    InputDevice(1, "USB Mic", "MME", 2, 44_100, default=True),
    InputDevice(4, "USB Mic", "WASAPI", 2, 48_000),
]


def until(events, wanted):
    """The events up to and including the first of this type or state."""
    seen = []
    for event in islice(events, 1_000):
        seen.append(event)
        if wanted in (event.type, getattr(event, "state", None)):
            return seen
    pytest.fail(f"no {wanted}")


@pytest.mark.parametrize(("wanted", "number"), [(None, 1), ("1", 1), (4, 4), ("MIC 1", 0), ("wasapi usb", 4)])
def test_digits_are_a_number_and_words_are_a_name(wanted, number):
    assert choose_device(WINDOWS, wanted).number == number


def test_an_ambiguous_or_unknown_microphone_lists_the_candidates():
    with pytest.raises(TonegraphError, match=r"several.*: 1 = 'USB Mic, MME'; 4 = 'USB Mic, WASAPI'$"):
        choose_device(WINDOWS, "usb mic")
    with pytest.raises(TonegraphError, match=r"no microphone matches '2'.*0 = 'Mic 1, MME'"):
        choose_device(WINDOWS, "2")
    with pytest.raises(TonegraphError, match="found no microphone"):
        choose_device([], None)


def test_without_portaudio_only_capture_fails(tmp_path, monkeypatch, demo_clip):
    (tmp_path / "sounddevice.py").write_text("raise OSError('PortAudio library not found')")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delitem(sys.modules, "sounddevice", raising=False)
    for command in (["devices"], ["live", "--publish", "off"]):
        assert "libportaudio2" in str(CliRunner().invoke(app, command).exception)
    assert CliRunner().invoke(app, ["replay", str(demo_clip), "--end", "1"]).exit_code == 0


def test_a_sound_server_that_never_answers_is_an_error(fake_device, monitor, monkeypatch):
    monkeypatch.setattr(portaudio, "ANSWER_S", 0.1)
    monkeypatch.setattr(fake_device, "query_hostapis", lambda: time.sleep(3))
    with pytest.raises(TonegraphError, match="does not answer"):
        portaudio.answer_of(portaudio.input_devices)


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
