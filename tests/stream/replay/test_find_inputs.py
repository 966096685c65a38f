import os
from pathlib import Path

import numpy as np
import pytest

from tonegraph.stream.replay.find_inputs import find_inputs


def names(folder, **options):
    files, problems = find_inputs([str(folder)], **options)
    return [Path(file).relative_to(folder).as_posix() for file in files], [str(p) for p in problems]


def test_a_folder_gives_its_recordings_whatever_they_are_called(tmp_path, sweep, encode):
    (tmp_path / "b" / ".cache").mkdir(parents=True)
    for name in ("z.WAV", "b/no extension", "b/call.2024", "b/._z.wav", "b/.cache/x.wav"):
        encode(tmp_path / name, sweep(0.1, 8_000), 8_000, "wav", "pcm_s16le")
    for name in ("empty.mp3", "notes.txt", "old.jsonl", "z.TextGrid", "call.pcm"):
        (tmp_path / name).touch()
    (tmp_path / "model.bin").write_bytes(np.random.default_rng(0).bytes(50_000))
    assert names(tmp_path) == (["empty.mp3", "z.WAV", "b/call.2024", "b/no extension"], [])
    assert names(tmp_path, raw=True) == (["call.pcm"], [])


def test_logs_count_only_where_there_is_no_audio(tmp_path):
    assert "holds no recordings" in names(tmp_path)[1][0]
    (tmp_path / "a.jsonl").touch()
    assert names(tmp_path) == (["a.jsonl"], [])


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs links and named pipes")
def test_loops_and_pipes_do_not_hang_the_search(tmp_path):
    (tmp_path / "a.wav").touch()
    (tmp_path / "loop").symlink_to(tmp_path)
    (tmp_path / "gone.wav").symlink_to(tmp_path / "nowhere")
    os.mkfifo(tmp_path / "pipe.wav")
    assert names(tmp_path) == (["a.wav", "gone.wav"], [])
