"""`tonegraph live` in a real pseudo-terminal, as a job of a real shell."""

import json
import os
import select
import shlex
import sys
import time

import pytest

termios = pytest.importorskip("termios")
ALTERNATE_SCREEN, MAIN_SCREEN = "\x1b[?1049h", "\x1b[?1049l"
DEADLINE_S = 120


class Shell:
    def __init__(self, mic, home):
        self.descriptor, theirs = os.openpty()
        termios.tcsetwinsize(theirs, (24, 80))
        self._shown = b""
        plain = {key: value for key, value in mic.environment.items() if key not in ("COLUMNS", "LINES")}
        wanted = {"TERM": "xterm-256color", "PYTHONUTF8": "1", "PS1": "ready> ", "TONEGRAPH_HOME": str(home)}
        command = ["setsid", "--ctty", "bash", "--norc", "--noediting", "+o", "history"]
        mic.spawn(command, env=plain | wanted, stdin=theirs, stdout=theirs, stderr=theirs)
        os.close(theirs)
        self.expect("ready>")

    def live(self, *options):
        command = [sys.executable, "-m", "tonegraph.cli", "live", "--publish", "off", *map(str, options)]
        self.type(f"{shlex.join(command)}\n")
        self.expect(ALTERNATE_SCREEN, "LISTENING")

    def type(self, keys):
        os.write(self.descriptor, keys.encode())

    def expect(self, *texts):
        """Read on until each of these has been shown, in order."""
        deadline = time.monotonic() + DEADLINE_S
        for text in map(str.encode, texts):
            while text not in self._shown:
                waiting = select.select([self.descriptor], [], [], max(deadline - time.monotonic(), 0))[0]
                assert waiting, f"{text} never followed {self._shown[-500:]}"
                self._shown += os.read(self.descriptor, 65_536)
            self._shown = self._shown.partition(text)[2]

    def close(self):
        if self.descriptor is not None:
            os.close(self.descriptor)
            self.descriptor = None


@pytest.fixture
def shell(mic, tmp_path):
    shell = Shell(mic, tmp_path)
    yield shell
    shell.close()


def test_calibrate_resize_suspend_and_quit(mic, shell, speech_wav, tmp_path):
    mode = termios.tcgetattr(shell.descriptor)
    shell.live("--speakers", 1)
    shell.type("cAnna\r")
    shell.expect("Calibrating")
    player = mic.play(speech_wav)
    shell.expect("speaking", "Calibrating: heard")
    termios.tcsetwinsize(shell.descriptor, (30, 100))
    shell.expect("\x1b[30;1H", "The profile Anna keeps this speech")
    assert (tmp_path / "profiles" / "voice-anna.safetensors").is_file()
    player.kill()

    shell.type("\x1a")
    shell.expect(MAIN_SCREEN, "ready>")
    shell.type("fg\n")
    shell.expect(ALTERNATE_SCREEN, "help")
    shell.type("q")
    shell.expect(MAIN_SCREEN, "Summary of", "S1", "ready>")
    shell.type("echo status $?\n")
    shell.expect("status 0")
    assert termios.tcgetattr(shell.descriptor) == mode


def test_closing_the_terminal_completes_the_utterance_and_the_log(mic, shell, speech_wav, tmp_path):
    log = tmp_path / "log.jsonl"
    shell.live("--output", log)
    mic.play(speech_wav)
    shell.expect("speaking")
    shell.close()
    deadline = time.monotonic() + DEADLINE_S
    while '"finished"' not in log.read_text() or not log.read_text().endswith("\n"):
        assert time.monotonic() < deadline
        time.sleep(0.1)
    types = [json.loads(line)["type"] for line in log.read_text().splitlines()]
    assert [kind for kind in types if kind != "status"][-3:] == ["update", "utterance", "motif"]
