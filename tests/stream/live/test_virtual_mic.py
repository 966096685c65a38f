"""`tonegraph live` on real PortAudio. benchmarks/live.py times what these check."""

import json
import re
import signal
import socket
import time
from itertools import pairwise
from pathlib import Path

import pytest
import zmq

from support.virtual_mic import free_endpoint

DOCS = Path(__file__).parents[3] / "docs"


def example(page, holding):
    blocks = re.findall(r"```python\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)
    return next(block for block in blocks if holding in block)


def origin_of(status):
    return status["unix_time"] - status["time"]


def test_speech_reaches_a_plain_pyzmq_subscriber_past_a_stalled_one(mic, live, python, speech_wav):
    endpoint = free_endpoint()
    subscriber = python(
        "-c", example("subscribing.md", "import zmq").replace("tcp://127.0.0.1:5556", endpoint)
    )
    with zmq.Context() as context, context.socket(zmq.SUB) as stalled:
        stalled.rcvhwm, stalled.linger = 1, 0
        stalled.subscribe("")
        stalled.connect(endpoint)
        monitor = live("--publish", endpoint)
        assert monitor.until(type="status")["state"] == "listening"
        mic.play(speech_wav)
        speaker, emotion, start = subscriber.line().split()
        while (utterance := monitor.until(type="utterance"))["start"] < float(start) - 0.01:
            pass
    assert (speaker, emotion) == (utterance["speaker"], utterance["emotion"])
    assert sum(utterance["probabilities"].values()) == pytest.approx(1, abs=0.001)
    assert {event["type"] for event in monitor.events} >= {"status", "update", "utterance"}
    assert all(event["unix_time"] for event in monitor.events)


def test_sigterm_mid_utterance_completes_the_utterance_and_the_log(mic, live, speech_wav, tmp_path):
    monitor = live("--output", tmp_path / "log.jsonl")
    monitor.until(state="listening")
    mic.play(speech_wav)
    update = monitor.until(type="update")
    monitor.process.terminate()
    assert monitor.until(type="utterance")["utterance"] == update["utterance"]
    monitor.until(state="finished")
    assert monitor.outcome() == (130, "")
    assert list(map(json.loads, (tmp_path / "log.jsonl").read_text().splitlines())) == monitor.events


def test_a_muted_input_gives_no_signal_and_no_emotion(mic, live, speech_wav):
    mic.mute(True)
    monitor = live()
    monitor.until(state="listening")
    mic.play(speech_wav)
    assert "muted" in monitor.until(state="no_signal")["message"]
    assert {event["type"] for event in monitor.events} == {"status"}
    mic.mute(False)
    monitor.until(state="listening")
    monitor.until(type="update")


def test_a_pause_is_a_gap_that_ends_the_utterance_and_keeps_times_true(mic, live, speech_wav):
    monitor = live()
    monitor.until(state="listening")
    mic.play(speech_wav)
    monitor.until(type="update")
    before = monitor.until(type="status")
    monitor.process.send_signal(signal.SIGSTOP)
    time.sleep(2)
    monitor.process.send_signal(signal.SIGCONT)
    while (after := monitor.until(state="listening"))["dropped_s"] < 1.5:
        pass
    assert origin_of(after) == pytest.approx(origin_of(before), abs=0.25)
    states = [event.get("state", event["type"]) for event in monitor.events]
    assert "utterance" in states[: states.index("gap")]
    assert "device_lost" not in states


def test_a_killed_sound_server_is_reported_and_reopened(mic, live, speech_wav):
    monitor = live()
    before = monitor.until(state="listening")
    mic.server.kill()
    for _ in range(3):
        monitor.until(state="device_lost")
    mic.start_server()
    assert monitor.until(state="gap")["dropped_s"] > 0
    assert origin_of(monitor.until(state="listening")) == pytest.approx(origin_of(before), abs=0.25)
    mic.play(speech_wav)
    monitor.until(type="update")
    monitor.process.send_signal(signal.SIGINT)
    assert monitor.outcome() == (130, "")


def test_a_frozen_sound_server_is_reported_and_ctrl_c_still_exits(mic, live):
    monitor = live()
    monitor.until(state="listening")
    mic.server.send_signal(signal.SIGSTOP)
    monitor.until(state="device_lost")
    mic.server.send_signal(signal.SIGCONT)
    monitor.until(state="listening")
    mic.server.send_signal(signal.SIGSTOP)
    monitor.until(state="device_lost")
    monitor.process.send_signal(signal.SIGINT)
    monitor.until(state="finished")
    assert monitor.outcome() == (130, "")


SLOW_THEN_BROKEN = """
import pathlib, time
from tonegraph.stream import Stream

def push(stream, frames, push=Stream.push):
    if stream.time > 0 and pathlib.Path({trigger!r}).exists():
        raise MemoryError("no room")
    time.sleep(3 * len(frames) / 44_100)
    return push(stream, frames)

Stream.push = push
"""


def test_slow_models_lose_audio_and_say_so_and_a_failure_ends_the_run(live, tmp_path):
    monitor = live(patch=SLOW_THEN_BROKEN.format(trigger=str(tmp_path / "break")))
    first = monitor.until(state="listening")
    while (last := monitor.until(state="gap"))["dropped_s"] < 2:
        pass
    assert origin_of(last) == pytest.approx(origin_of(first), abs=0.25)
    # The backlog is dropped, and not worked through: no step analyses more than 0.4 s.
    heard_s = [event["time"] - event["dropped_s"] for event in monitor.events]
    assert all(0 <= round(later - earlier, 2) <= 0.4 for earlier, later in pairwise(heard_s))
    assert max(event["lag_s"] or 0 for event in monitor.events) > 0.25
    (tmp_path / "break").touch()
    assert monitor.outcome() == (1, "tonegraph: the analysis stopped with MemoryError('no room')\n")


def test_mistakes_get_one_line_and_leave_no_file(live, python, tmp_path):
    assert python("-m", "tonegraph.cli", "devices").line().startswith("*  0  default, ALSA")
    with socket.create_server(("127.0.0.1", 0)) as taken:
        busy = ["--publish", f"tcp://127.0.0.1:{taken.getsockname()[1]}"]
        for options, words in ((["--mic", "nosuch"], "0 = 'default, ALSA'"), (busy, "in use")):
            status, errors = live(*options, "--output", tmp_path / "log.jsonl").outcome()
            assert (status, len(errors.splitlines())) == (1, 1)
            assert words in errors
    assert not (tmp_path / "log.jsonl").exists()


def test_the_documented_python_loop_and_ctrl_c_in_it(mic, python, speech_wav):
    script = python("-c", example("live.md", "monitor.listen"))
    assert script.line() == "listening\n"
    mic.play(speech_wav)
    while not script.line().startswith("S"):
        pass
    script.process.send_signal(signal.SIGINT)
    status, errors = script.outcome()
    assert status != 0
    assert errors.endswith("KeyboardInterrupt\n")


def test_a_source_that_goes_is_lost_and_the_default_is_never_heard_instead(mic, live, speech_wav):
    unplug = mic.add_source("usb")
    monitor = live("--mic", "usb")
    monitor.until(type="status")
    player = mic.play(speech_wav)
    unplug()
    for _ in range(10):
        monitor.until(state="device_lost")
    mic.add_source("usb")
    monitor.until(state="no_signal")
    assert {event["type"] for event in monitor.events} == {"status"}
    player.kill()
    mic.play(speech_wav, "usb")
    assert monitor.until(type="update")["source"] == "usb"


def test_a_microphone_and_the_computers_own_sound_are_named(mic, live, python, speech_wav):
    mic.add_source("usb")
    listing = python("-m", "tonegraph.cli", "devices")
    assert "Monitor of usb, PulseAudio" in "".join(iter(listing.line, None)).partition("own sound")[2]
    monitor = live("--mic", "me=usb", "--mic", "them=monitor")
    monitor.until(type="status")
    for device, name in (("usb", "me"), ("mic", "them")):
        player = mic.play(speech_wav, device)
        monitor.until(type="utterance", speaker_name=name)
        player.kill()


HOST_PROGRAM = """
import json, sounddevice
from tonegraph.stream import Monitor

blocks = []
with sounddevice.InputStream(blocksize=4_410, callback=lambda *_: blocks.append(1)):
    for event in Monitor().listen():
        print(json.dumps({"state": getattr(event, "state", None), "blocks": len(blocks)}))
"""


def test_recovery_leaves_the_programs_own_stream_alive(mic, python):
    host = python("-c", HOST_PROGRAM)
    host.until(state="listening")
    mic.server.send_signal(signal.SIGSTOP)
    for _ in range(5):
        host.until(state="device_lost")
    mic.server.send_signal(signal.SIGCONT)
    recovered = host.until(state="listening")
    assert any(host.until()["blocks"] > recovered["blocks"] + 10 for _ in range(100))
