"""`tonegraph live` on real PortAudio. benchmarks/live.py times what these check."""

import json
import os
import re
import signal
import socket
import sys
import threading
import time
from pathlib import Path

import pytest
import zmq

DOCS = Path(__file__).parents[3] / "docs"


def example(page, holding):
    blocks = re.findall(r"```python\n(.*?)```", (DOCS / page).read_text(encoding="utf-8"), re.DOTALL)
    return next(block for block in blocks if holding in block)


def free_endpoint():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"tcp://127.0.0.1:{probe.getsockname()[1]}"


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


def test_the_screen_in_a_real_terminal_quits_on_q_and_restores_it(mic, speech_wav):
    import fcntl
    import termios

    ours, theirs = os.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    mode = termios.tcgetattr(theirs)
    process = mic.spawn(
        [sys.executable, "-m", "tonegraph.cli", "live", "--publish", "off"],
        env=mic.environment | {"TERM": "xterm-256color", "PYTHONUTF8": "1"},
        stdin=theirs, stdout=theirs, stderr=theirs,
        start_new_session=True, preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY),
    )  # fmt: skip
    watchdog = threading.Timer(120, os.write, (theirs, b"timed out"))
    watchdog.start()

    def read_until(text):
        shown = b""
        while text not in shown:
            shown += os.read(ours, 65_536)
            assert b"timed out" not in shown

    try:
        read_until(b"LISTENING")
        mic.play(speech_wav)
        read_until(b"speaking")
        os.write(ours, b"c\r")
        read_until(b"Calibrating")
        os.write(ours, b"q")
        read_until(b"Summary of")
        assert process.wait(120) == 0
        assert termios.tcgetattr(theirs) == mode
    finally:
        watchdog.cancel()
        os.close(ours)
        os.close(theirs)
