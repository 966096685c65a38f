"""--output-dir, --jobs and --scheduler: however the work is spread, the results are the same."""

import dataclasses
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import msgspec
import pytest
import soundfile

from tonegraph.core.errors import TonegraphError
from tonegraph.stream.replay import parallel

FORMATS = ["--format", "jsonl,csv"]


@pytest.fixture(scope="module")
def archive(short_speech, tmp_path_factory):
    """More clips, each different, than two workers are ever sent at once; and a bad file among them."""
    folder = tmp_path_factory.mktemp("archive")
    for number in range(48):
        (folder / f"day {number // 16}").mkdir(exist_ok=True)
        clip = short_speech[8_000 + 1_000 * number :][:48_000]
        soundfile.write(folder / f"day {number // 16}" / f"{number:02}.wav", clip, 16_000)
    (folder / "day 2" / "33 bad.wav").write_text("not audio")
    return folder


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def eventually(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_a_rerun_skips_what_is_finished_and_replaces_nothing(tonegraph, call, tmp_path):
    (tmp_path / "in" / "may").mkdir(parents=True)
    shutil.copy(call, "in/may/a.wav")
    command = ["replay", "in", "--output-dir", "out", *FORMATS, "--end", 3]
    assert "1 written, 0 skipped" in tonegraph(*command).err
    assert sorted(path.name for path in (tmp_path / "out" / "may").iterdir()) == ["a.csv", "a.jsonl"]

    assert "0 written, 1 skipped as finished, 1 failed" in tonegraph(*command, "typo/a.wav").err

    shutil.copy(call, "in/b.wav")
    again = tonegraph(*command, "--json")
    assert again.status == 0 and "1 written, 1 skipped" in again.err
    assert {Path(event["source"]).name for event in again.events} == {"b.wav"}

    before = contents("out")
    other = tonegraph(*command, "--speakers", 1)
    assert other.status == 1 and other.err.count("--overwrite") == 2 and contents("out") == before
    assert "2 written" in tonegraph(*command, "--speakers", 1, "--overwrite").err


def test_every_file_of_a_folder_is_analysed_or_named(tonegraph, short_speech, tmp_path):
    (tmp_path / "in").mkdir()
    soundfile.write("in/a.wav", short_speech[:32_000], 16_000)
    soundfile.write("in/b.raw", short_speech[:32_000], 16_000, "PCM_16")
    (tmp_path / "in" / "c.g729").write_text("a codec that is not read")
    first = tonegraph("replay", "in", "--output-dir", "in/out")
    assert "1 written, 0 skipped as finished, 0 failed, 2 passed over" in first.err
    assert "b.raw" in first.err and "c.g729" in first.err
    again = tonegraph("replay", "in", "--output-dir", "in/out", "--sample-rate", 16_000, "--overwrite")
    assert "2 written, 0 skipped as finished, 0 failed, 1 passed over" in again.err


def test_a_second_run_on_a_folder_is_refused_until_the_first_is_gone(tonegraph, spawn, call, tmp_path):
    first = spawn("replay", call, "--output-dir", "out", "--realtime", "--json", cwd=tmp_path)
    first.stdout.readline()
    command = ["replay", call, "--output-dir", "out", "--end", 1]
    assert "another run is writing to out" in tonegraph(*command).refusal
    first.kill()
    first.wait()
    assert "1 written" in tonegraph(*command).err and not list((tmp_path / "out").rglob("*.partial"))


def test_segments_are_matched_by_name_and_are_part_of_a_results_receipt(tonegraph, call, tmp_path):
    (tmp_path / "in").mkdir()
    for name, end in {"a": 2.5, "b": 7, "too long": 60, "none": None}.items():
        shutil.copy(call, f"in/{name}.wav")
        if end:
            (tmp_path / "in" / f"{name}.csv").write_text(f"start,end,speaker\n0.5,{end},Ann\n")
    command = ["replay", "in", "--segments", "in", "--output-dir", "out", "--json"]
    first = tonegraph(*command)
    assert first.err.endswith("2 written, 0 skipped as finished, 2 failed\n")
    assert "no segments for none.wav" in first.err and "too long.wav: the segments run to 60" in first.err
    found = [(e["start"], e["end"], e["speaker_name"]) for e in first.events if e["type"] == "utterance"]
    assert found == [(0.5, 2.5, "Ann"), (0.5, 7, "Ann")]

    (tmp_path / "in" / "a.csv").write_text("start,end,speaker\n0.5,2.5,Bob\n")
    assert "1 written, 1 skipped" in tonegraph(*command, "--overwrite").err


@pytest.mark.parametrize("option", ["--hindsight", "--features", "--alert=angry", "--track=1", "--channel=1"])
def test_an_option_that_changes_results_is_part_of_their_receipt(tonegraph, call, option):
    command = ["replay", call, "--output-dir", "out", "--end", 0.5]
    assert tonegraph(*command).status == 0
    assert "another input, model or settings" in tonegraph(*command, option).err


def test_another_model_is_not_taken_for_the_same(tonegraph, monitor, call, tmp_path):
    manifest = msgspec.structs.replace(monitor.bundle.manifest, name="other")
    dataclasses.replace(monitor.bundle, manifest=manifest).save(tmp_path / "other")
    command = ["replay", call, "--output-dir", "out", "--end", 1]
    assert tonegraph(*command).status == 0
    assert "1 skipped" in tonegraph(*command, "--model", "default", "--device", "cpu").err
    assert "another input, model or settings" in tonegraph(*command, "--model", "other").err


def test_local_jobs_give_the_same_bytes(tonegraph, archive, call):
    command = ["replay", archive / "day 2", *FORMATS, "--baseline", call, "--output-dir"]
    alone, spread = tonegraph(*command, "alone"), tonegraph(*command, "spread", "--jobs", 2)
    assert (alone.status, spread.status) == (1, 1) and alone.out == spread.out
    assert "33 bad.wav is not audio" in spread.err and "16 written" in spread.err
    assert contents("spread") == contents("alone")


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_an_interrupted_batch_leaves_whole_results_and_resumes(tonegraph, spawn, archive, tmp_path):
    process = spawn("replay", archive, "--output-dir", "out", "--json", cwd=tmp_path)
    sessions = set()
    while len(sessions) < 3:
        sessions.add(json.loads(process.stdout.readline())["session"])
    process.send_signal(signal.SIGINT)
    process.communicate(timeout=60)
    stored = list((tmp_path / "out").rglob("*.jsonl"))
    assert process.returncode == 130 and 2 <= len(stored) < 48
    assert all(json.loads(path.read_bytes().splitlines()[-1])["time"] == 3 for path in stored)
    assert not list((tmp_path / "out").rglob("*.partial"))
    assert (
        f"{48 - len(stored)} written, {len(stored)} skipped"
        in tonegraph("replay", archive, "--output-dir", "out").err
    )


@pytest.fixture
def dask(spawn, tmp_path):
    """Starts a `dask` command that listens on loopback only."""
    pytest.importorskip("distributed")
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    environment = os.environ | {"DASK_TEMPORARY_DIRECTORY": str(tmp_path)}
    return lambda *arguments: spawn(*arguments, *local, module="dask", env=environment, **quiet)


def test_a_dask_worker_that_dies_changes_nothing(tonegraph, spawn, dask, free_port, archive, tmp_path):
    from distributed import Client

    address = f"tcp://127.0.0.1:{free_port}"
    dask("scheduler", "--port", free_port)
    workers = [dask("worker", address, "--nthreads", 1, "--no-nanny") for _ in range(2)]
    with Client(address, timeout=120, set_as_default=False) as client:
        client.wait_for_workers(2, timeout=120)
        victim = next(name for name, pid in client.run(os.getpid).items() if pid == workers[0].pid)
        options = [*FORMATS, "--output-dir", "spread", "--scheduler", address, "--json"]
        # Nobody reads its output yet, so it stalls after a few files, with others still to hand out.
        process = spawn("replay", archive, *options, cwd=tmp_path)
        eventually(lambda: client.has_what()[victim] and list((tmp_path / "spread").rglob("*.csv")))
        assert process.poll() is None
        workers[0].kill()
    _, errors = process.communicate(timeout=240)
    assert process.returncode == 1 and b"48 written, 0 skipped as finished, 1 failed" in errors
    tonegraph("replay", archive, *FORMATS, "--output-dir", "alone")
    assert contents(tmp_path / "spread") == contents(tmp_path / "alone")


def test_a_scheduler_that_ends_mid_run_is_one_line(spawn, dask, free_port, call):
    from distributed import Client

    address = f"tcp://127.0.0.1:{free_port}"
    scheduler = dask("scheduler", "--port", free_port)
    with Client(address, timeout=120, set_as_default=False) as client:
        process = spawn("replay", call, "--scheduler", address)
        eventually(lambda: client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks)))
    scheduler.terminate()
    (line,) = process.communicate(timeout=120)[1].decode().splitlines()
    assert "lost the Dask scheduler" in line


def test_a_cluster_without_workers_or_without_its_scheduler_is_an_error(dask, free_port, monkeypatch):
    address = f"tcp://127.0.0.1:{free_port}"
    scheduler = dask("scheduler", "--port", free_port)
    monkeypatch.setattr(parallel, "CONNECT_TIMEOUT_S", 120)
    monkeypatch.setattr(parallel, "WORKER_TIMEOUT_S", 0.2)
    with pytest.raises(TonegraphError, match="has no workers"):
        list(parallel.run_each(abs, [1], scheduler=address))

    def items():
        yield 1
        scheduler.kill()
        yield 2

    monkeypatch.setattr(parallel, "CONNECT_TIMEOUT_S", 3)
    monkeypatch.setattr(parallel, "WORKER_TIMEOUT_S", 120)
    with pytest.raises(TonegraphError, match="lost the Dask scheduler"):
        list(parallel.run_each(abs, items(), scheduler=address))
