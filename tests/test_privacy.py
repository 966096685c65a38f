"""Nothing leaves the machine, and no library leaves a trace in the home folder."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import pytest

from tonegraph.core import kernel_cache

ISOLATE = ["unshare", "--map-root-user", "--net"]
LAUNCHER = Path(__file__).parent / "support" / "isolated.py"
# ONNX Runtime writes its device id when it is imported, and first calls home within this time.
STAY_S = 20
UNTIL_TIMEOUT = ["sh", "-c", f'timeout {STAY_S} "$@"; [ $? = 124 ]', "sh"]
OURS = (".cache/tonegraph/", ".local/share/tonegraph/")


class Traces(NamedTuple):
    attempts: int
    files: list[str]


def python(program):
    return [sys.executable, "-c", program]


def command(*arguments):
    return [sys.executable, "-m", "tonegraph.cli", *map(str, arguments)]


def run_isolated(arguments, folder):
    """The environment is bare, since CI=true and the like silence telemetry by themselves."""
    home = folder / "home"
    shutil.copytree(kernel_cache._folder(), home / OURS[0] / "kernels")
    environment = {name: os.environ[name] for name in ("PATH", "PYTHONPATH") if name in os.environ}
    result = subprocess.run(
        [*ISOLATE, sys.executable, "-P", LAUNCHER, *arguments],
        env=environment | {"HOME": str(home), "TMPDIR": str(home)},
        cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=300,
    )  # fmt: skip
    assert result.returncode == 0, result.stderr
    files = [path.relative_to(home).as_posix() for path in home.rglob("*") if path.is_file()]
    return Traces(int(result.stdout), [file for file in files if not file.startswith(OURS)])


def test_no_command_and_no_call_tries_to_connect_or_leaves_a_file(monitor, demo_clip, corpus, tmp_path):
    if not shutil.which("unshare") or subprocess.run([*ISOLATE, "true"], capture_output=True).returncode:
        pytest.skip("needs a network namespace")
    monitor.warm_up()
    (calls := tmp_path / "calls").mkdir()
    for name in ("a.opus", "b.opus"):
        shutil.copy(demo_clip, calls / name)
    stay = f"import time; time.sleep({STAY_S})"
    runs = {
        "api": python(f"from tonegraph.stream import *; list(Monitor().analyse({str(demo_clip)!r})); {stay}"),
        "replay": command("replay", demo_clip, "--realtime", "--end", STAY_S, "--publish", "default"),
        "workers": command("replay", calls, "--jobs", 2, "--output-dir", "results"),
        "serve": [*UNTIL_TIMEOUT, *command("serve", "--port", 0, "--workers", 2)],
        "demo": command("demo", "--json"),
        "report": command("report", demo_clip, "--output", "report.html"),
        "train": command(
            "train", corpus, "--recipe=resnet", "--set=width=2", "--set=epochs=1", "-o", "model"
        ),
        "control": python(f"import onnxruntime; {stay}"),
    }
    with ThreadPoolExecutor(len(runs)) as pool:
        traces = dict(
            zip(runs, pool.map(run_isolated, runs.values(), map(tmp_path.joinpath, runs)), strict=True)
        )
    control = traces.pop("control")
    assert traces == dict.fromkeys(traces, (0, []))
    if not control.files:
        pytest.skip("this ONNX Runtime has no telemetry, so nothing shows that the test would notice any")
    assert control.attempts, "the test did not notice ONNX Runtime's own telemetry"
