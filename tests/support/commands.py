import json
import subprocess
import sys
import threading
from typing import NamedTuple

import pytest

from tonegraph.cli.app import main

DEADLINE_S = 300


class Result(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def events(self):
        return [json.loads(line) for line in self.out.splitlines()]

    @property
    def json(self):
        assert self.status == 0, self.err
        (event,) = self.events
        return event

    @property
    def refusal(self):
        assert (self.status, self.out) == (1, "")
        (line,) = self.err.splitlines()
        return line


@pytest.fixture
def tonegraph(tmp_path, monkeypatch, capfd):
    """Runs a command in this process, so that the model loads once. The current folder is `tmp_path`."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["tonegraph", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit:
            main()
        return Result(exit.value.code or 0, *capfd.readouterr())

    return run


@pytest.fixture
def spawn():
    """Starts a module as a process, which is killed after the test, or sooner if the test hangs on it."""
    processes = []

    def start(*arguments, module="tonegraph.cli", **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options
        processes.append(subprocess.Popen([sys.executable, "-m", module, *map(str, arguments)], **options))
        return processes[-1]

    def kill():
        for process in processes:
            process.kill()

    watchdog = threading.Timer(DEADLINE_S, kill)
    watchdog.start()
    yield start
    watchdog.cancel()
    for process in processes:
        with process:
            process.kill()
