import os
from pathlib import Path

import numpy as np
import pytest

from tonegraph.stream.replay.find_inputs import find_inputs


def names(folder, **options):
    """The files, and why each other one was passed over."""
    files, problems, passed_over = find_inputs([str(folder)], **options)
    assert not problems
    reasons = {Path(file).relative_to(folder).as_posix(): why for file, why in passed_over.items()}
    return [Path(file).relative_to(folder).as_posix() for file in files], reasons


def test_a_folder_gives_its_recordings_whatever_they_are_called(tmp_path, sweep, encode):
    (tmp_path / "b" / ".cache").mkdir(parents=True)
    for name in ("z.WAV", "b/no extension", "b/call.2024", "b/._z.wav", "b/.cache/x.wav"):
        encode(tmp_path / name, sweep(0.1, 8_000), 8_000, "wav", "pcm_s16le")
    for name in ("empty.mp3", "notes.txt", "old.jsonl", "z.TextGrid", "call.pcm", "call.gsm"):
        (tmp_path / name).touch()
    (tmp_path / "model.bin").write_bytes(np.random.default_rng(0).bytes(50_000))
    files, reasons = names(tmp_path)
    assert files == ["call.gsm", "empty.mp3", "z.WAV", "b/call.2024", "b/no extension"]
    assert "--sample-rate" in reasons.pop("call.pcm") and reasons.pop("b/.cache") == "hidden"
    assert reasons == dict.fromkeys(["model.bin", "notes.txt", "old.jsonl", "z.TextGrid"], "not audio")
    assert set(names(tmp_path, raw=True)[0]) == {*files, "call.pcm"}


def test_logs_count_only_where_there_is_no_audio(tmp_path):
    assert "holds no recordings" in str(find_inputs([str(tmp_path)]).problems[0])
    (tmp_path / "a.json").touch()
    assert names(tmp_path) == (["a.json"], {})
    (tmp_path / "a.jsonl").touch()
    (tmp_path / "b.csv").touch()
    assert names(tmp_path) == (["a.jsonl"], {"b.csv": "not audio"})
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "a.jsonl").touch()
    assert names(tmp_path, results=tmp_path / "out")[0] == ["a.jsonl"]


def test_a_file_that_two_paths_lead_to_is_found_once(tmp_path):
    (tmp_path / "may").mkdir()
    (tmp_path / "may" / "a.wav").touch()
    paths = [tmp_path, tmp_path / "may" / ".." / "may", tmp_path / "may" / "a.wav"]
    assert (
        len(find_inputs(list(map(str, paths[:2]))).files)
        == len(find_inputs(list(map(str, paths))).files)
        == 1
    )


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs links and named pipes")
def test_loops_pipes_and_links_neither_hang_nor_double_the_search(tmp_path):
    (tmp_path / "b.wav").touch()
    (tmp_path / "a latest.wav").symlink_to("b.wav")
    (tmp_path / "loop").symlink_to(tmp_path)
    (tmp_path / "gone.wav").symlink_to(tmp_path / "nowhere")
    os.mkfifo(tmp_path / "pipe.wav")
    files, reasons = names(tmp_path)
    assert (files, set(reasons)) == (["b.wav", "gone.wav"], {"a latest.wav", "pipe.wav"})
