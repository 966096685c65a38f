import pickle
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.numpy import save
from typer.testing import CliRunner

from tonegraph.cli.app import app
from tonegraph.core.errors import TonegraphError
from tonegraph.stream.speakers.profiles import (
    load_voice,
    profiles_folder,
    read_profile,
    save_profile,
    stored_profiles,
)

# Written by release 0.1.0 from the three seconds below. Every later release must open it.
VERSION_1 = Path(__file__).parents[2] / "fixtures" / "profile-v1.safetensors"
SPEECH = ((np.arange(48_000) % 128 - 64) / 256).astype(np.float32)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("TONEGRAPH_HOME", str(tmp_path / "home"))


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def test_a_version_1_profile_opens():
    voice = load_voice(VERSION_1)
    assert voice.name == "Sawtooth"
    np.testing.assert_array_equal(voice.speech, SPEECH)


@pytest.mark.parametrize(
    ("saved", "asked"),
    [("Anna", " ANNA"), ("Zoë O'Neil", "zoe\u0308 o'neil"), ("प्रिया", "प्रिया"), ("Con", "con")],
)
def test_a_name_is_found_however_it_is_typed(saved, asked):
    save_profile(saved, SPEECH)
    assert load_voice(asked).name == saved


@pytest.mark.parametrize("name", ["", "../up", "a/b", "a\\b", "c:d", "Auto", "off", "a\x1b[2J", "x" * 41])
def test_unfit_names_are_refused(name, tmp_path):
    with pytest.raises(TonegraphError, match="cannot name a profile"):
        save_profile(name, SPEECH)
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX permissions")
def test_only_the_owner_can_read_a_profile():
    path = save_profile("Anna", SPEECH)
    assert (path.stat().st_mode & 0o777, path.parent.stat().st_mode & 0o777) == (0o600, 0o700)


def test_nothing_stored_is_touched_by_a_refusal_or_a_failed_write(monkeypatch):
    path = save_profile("Anna", SPEECH)
    before = path.read_bytes()
    with pytest.raises(TonegraphError, match="--overwrite"):
        save_profile("anna", -SPEECH)
    with pytest.raises(TonegraphError, match=r"found 1\.0 s of speech"):
        save_profile("Anna", SPEECH[:16_000], overwrite=True)
    with pytest.raises(TonegraphError, match="finite"):
        save_profile("Anna", SPEECH * np.nan, overwrite=True)

    def full_disk(_):
        raise OSError("No space left on device")

    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(OSError, match="No space"):
        save_profile("Anna", -SPEECH, overwrite=True)
    assert [file.read_bytes() for file in profiles_folder().iterdir()] == [before]


def test_a_long_recording_is_cut_to_a_minute():
    assert len(read_profile(save_profile("Anna", np.tile(SPEECH, 25))).speech) == 60 * 16_000


HEADER = {"format": "tonegraph-profile", "version": "1", "name": "Anna"}
HOSTILE = {
    "empty": b"",
    "pickle": pickle.dumps(SPEECH),
    "endless header": b"\xff" * 64,
    "too large": bytes(5_000_000),
    "other format": save({"speech": SPEECH}),
    "no speech": save({"weights": SPEECH}, HEADER),
    "integers": save({"speech": SPEECH.astype(np.int8)}, HEADER),
    "no samples": save({"speech": SPEECH[:0]}, HEADER),
    "no checksum": save({"speech": SPEECH}, HEADER),
}


@pytest.mark.parametrize("kind", HOSTILE)
def test_hostile_profiles_are_refused(kind, tmp_path):
    (tmp_path / "x.safetensors").write_bytes(HOSTILE[kind])
    with pytest.raises(TonegraphError, match="is damaged"):
        load_voice(tmp_path / "x.safetensors")


def test_a_later_version_asks_for_an_upgrade(tmp_path):
    (tmp_path / "x.safetensors").write_bytes(save({"speech": SPEECH}, HEADER | {"version": "2"}))
    with pytest.raises(TonegraphError, match="upgrade"):
        load_voice(tmp_path / "x.safetensors")


@settings(max_examples=200)
@given(position=st.integers(0, 320) | st.integers(0, 192_000), byte=st.integers(0, 255), cut=st.booleans())
def test_a_changed_or_cut_profile_is_refused_or_still_right(tmp_path, position, byte, cut):
    content = bytearray(VERSION_1.read_bytes())
    content[position] = byte
    (tmp_path / "x").write_bytes(content[:position] if cut else content)
    try:
        voice = read_profile(tmp_path / "x")
    except TonegraphError:
        return
    assert voice.name == "Sawtooth"
    assert np.array_equal(voice.speech, SPEECH)


def test_a_recording_is_named_by_its_stem_and_an_unknown_name_lists_the_choices(tmp_path):
    soundfile.write(tmp_path / "Ben.wav", SPEECH, 8_000)
    voice = load_voice(str(tmp_path / "Ben.wav"))
    assert (voice.name, len(voice.speech)) == ("Ben", 96_000)
    save_profile("Anna", SPEECH)
    with pytest.raises(TonegraphError, match="neither a file nor a profile; stored are 'anna'"):
        load_voice("Ana")


def test_profiles_lists_and_deletes_damaged_ones_too():
    assert "No profiles" in run("profiles").output
    save_profile("Anna", SPEECH)
    save_profile("Ben", SPEECH).write_bytes(b"broken")
    anna, ben, _ = run("profiles").output.splitlines()
    assert anna.split()[:3] == ["Anna", "3.0", "s"]
    assert "is damaged" in ben
    assert run("profiles", "delete").exit_code == 2
    assert run("profiles", "delete", "BEN").exit_code == 0
    assert list(stored_profiles()) == ["anna"]


def test_a_speaker_calibrated_from_a_file_is_shown_by_name_only_when_asked_for(demo_clip, tmp_path):
    samples, rate = soundfile.read(demo_clip)
    first_voice = np.concatenate([samples[start * rate : (start + 3) * rate] for start in (0, 8, 17)])
    soundfile.write(tmp_path / "calm.wav", first_voice, rate)
    assert "of the speech itself" in run("calibrate", "Anna", tmp_path / "calm.wav").output
    assert "S1 Anna" in run("replay", tmp_path / "calm.wav", "--baseline", "anna").output
    assert "Anna" not in run("replay", tmp_path / "calm.wav").output


def test_calibrating_on_silence_stores_nothing(tmp_path):
    soundfile.write(tmp_path / "silence.wav", np.zeros(160_000), 16_000)
    with pytest.raises(TonegraphError, match=r"found 0\.0 s of speech"):
        run("calibrate", "Anna", tmp_path / "silence.wav")
    assert run("calibrate", tmp_path / "silence.wav").exit_code == 2
    assert not stored_profiles()
