"""The live commands on a stand-in for sounddevice, so these run on any system."""

import csv
import json
import signal

import numpy as np
import pytest
import typer
from typer.testing import CliRunner

from tonegraph.cli.app import app
from tonegraph.cli.commands import calibrate as calibrate_command
from tonegraph.cli.process import signals
from tonegraph.core.errors import TonegraphError
from tonegraph.stream.speakers import enrolment
from tonegraph.stream.speakers.profiles import load_voice, stored_profiles


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("TONEGRAPH_HOME", str(tmp_path / "home"))


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_devices_lists_inputs_only_and_marks_the_default(fake_device):
    assert run("devices").stdout == "*  1  Headset, Fake  (32 in, 22050 Hz)\n"


def test_live_for_a_duration_writes_each_output_and_stores_no_audio(fake_device, tmp_path):
    outputs = ["--output", tmp_path / "log.jsonl", "--output", tmp_path / "table.csv"]
    result = run("live", "--publish", "off", "--duration", 2, "--split-channels", *outputs)
    events = list(map(json.loads, (tmp_path / "log.jsonl").read_text().splitlines()))
    rows = list(csv.DictReader((tmp_path / "table.csv").read_text("utf-8-sig").splitlines()))
    assert (result.exit_code, events[-1]["state"], events[-1]["time"]) == (0, "finished", 2)
    assert [row["speaker"] for row in rows] == [e["speaker"] for e in events if e["type"] == "utterance"]
    assert {row["channel"] for row in rows} == {"1", "2"}
    assert "Summary of Headset: 0:02, 2 speakers" in result.stdout
    assert sorted(path.name for path in tmp_path.iterdir()) == ["log.jsonl", "table.csv"]


@pytest.mark.parametrize(
    "options",
    [
        "live --duration 0",
        "live --duration nan",
        "live --speakers few",
        "live --channel 1 --split-channels",
        "live --baseline off --baseline Anna",
        "calibrate Anna calm.wav --mic 1",
    ],
)
def test_wrong_usage_opens_no_microphone(fake_device, options):
    assert run(*options.split()).exit_code == 2
    assert not fake_device.streams


def test_calibrate_stops_by_itself_once_it_has_heard_enough(fake_device, monkeypatch):
    monkeypatch.setattr(enrolment, "CALIBRATION_S", 3)
    monkeypatch.setattr(calibrate_command, "_STOPPED_S", 1_000)
    monkeypatch.setattr(calibrate_command, "_PATIENCE_S", 1_000)
    result = run("calibrate", "Anna")
    assert "Listening to Headset" in result.stderr
    assert "of the speech itself" in result.stdout
    assert len(load_voice("anna").speech) >= 3 * 16_000


def test_calibrate_accepts_someone_who_stops_early(fake_device, monkeypatch):
    fake_device.audio = np.pad(fake_device.audio[: 5 * 48_000, :2], ((0, 60 * 48_000), (0, 0)))
    monkeypatch.setattr(calibrate_command, "_STOPPED_S", 1)
    monkeypatch.setattr(calibrate_command, "_PATIENCE_S", 1_000)
    assert run("calibrate", "Anna").exit_code == 0
    assert 3 <= len(load_voice("anna").speech) / 16_000 <= 5.4


def test_calibrate_gives_up_on_a_silent_microphone(fake_device, monkeypatch):
    fake_device.audio[:] = 0
    monkeypatch.setattr(calibrate_command, "_PATIENCE_S", 0.5)
    with pytest.raises(TonegraphError, match=r"found 0\.0 s of speech"):
        run("calibrate", "Anna")
    assert not stored_profiles()


def test_a_signal_that_arrives_twice_is_one_request_but_a_later_one_does_not_wait(monkeypatch):
    stops = []
    monkeypatch.setattr(signals, "_ECHO_S", 1_000)
    with pytest.raises(typer.Exit) as ending, signals.finish_on_signal(lambda: stops.append(1)):
        signal.raise_signal(signal.SIGINT)
        signal.raise_signal(signal.SIGINT)
        monkeypatch.setattr(signals, "_ECHO_S", -1)
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
    assert (stops, ending.value.exit_code) == ([1], 130)
