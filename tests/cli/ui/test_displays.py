import io
import sys
import threading
import time
from collections import deque
from pathlib import Path

import pytest
import typer
from rich.console import Console

from tonegraph.cli.outlets import Outlets
from tonegraph.cli.ui.keyboard import Keyboard, posix_keys, windows_keys
from tonegraph.cli.ui.painter import Painter
from tonegraph.cli.ui.screen import Screen
from tonegraph.core.errors import TonegraphError
from tonegraph.stream.events import Mark
from tonegraph.stream.replay.playback import Playback


class Terminal:
    def __init__(self, encoding="utf-8"):
        self.file = io.TextIOWrapper(io.BytesIO(), encoding)
        self.console = Console(
            file=self.file, force_terminal=True, legacy_windows=False, color_system="truecolor",
            width=80, height=24, _environ={},
        )  # fmt: skip

    @property
    def text(self):
        return self.file.buffer.getvalue().decode(self.file.encoding)

    def wait_for(self, text):
        deadline = time.monotonic() + 60
        while text not in self.text:
            assert time.monotonic() < deadline, f"{text!r} never appeared"
            time.sleep(0.02)


@pytest.fixture
def events(script):
    talk = script(source="call\x1b[2J.wav", live=False)
    events = (
        talk.status() + talk.speech("S1", "angry", 3, speaker_name="Zoë 李") + talk.speech("S2", "sad", 1)
    )
    return events + talk.speech("S1", "happy", 1, speaker_name="Zoë 李") + talk.status("finished")


def test_a_pipe_gets_plain_lines_and_a_summary_per_speaker(events, monkeypatch):
    pipe = Terminal("cp1252")
    monkeypatch.setattr(sys, "stdout", pipe.file)
    with Outlets() as outlets:
        outlets.send(events)
    assert pipe.text.splitlines() == [
        "== call?[2J.wav",
        "   0:00.0  listening",
        "   0:00.0 - 0:03.0  S1 Zoë ?  angry      80%  arousal +0.75  valence -0.50",
        "   0:03.4 - 0:04.4  S2  sad        80%  arousal +0.75  valence -0.50",
        "   0:04.8 - 0:05.8  S1 Zoë ?  happy      80%  arousal +0.75  valence -0.50",
        "Summary of call?[2J.wav: 0:06, 2 speakers",
        "  S1 Zoë ?  0:04 in 2 utterances  angry 75%, happy 25%  arousal +0.75  valence -0.50",
        "  S2  0:01 in 1 utterance  sad 100%  arousal +0.75  valence -0.50",
    ]


def test_the_screen_follows_a_resize_and_leaves_a_summary_and_the_notes(events, capsys):
    terminal = Terminal()
    with Screen(terminal.console) as screen:
        screen.show(events)
        screen.note("bad.wav cannot be decoded")
        terminal.wait_for("bad.wav")
        assert "\x1b[30;1H" not in terminal.text
        terminal.console.size = (100, 30)
        terminal.wait_for("\x1b[30;1H")
    closing = terminal.text.rpartition("\x1b[?25h\x1b[?1049l")[2]
    assert all(text in closing for text in ("Summary of", "S1 Zoë 李", "0:04 in 2 utterances", "75%", "S2"))
    assert capsys.readouterr().err == "tonegraph: bad.wav cannot be decoded\n"


def test_a_console_without_unicode_gets_ascii(events):
    terminal = Terminal("cp1252")
    with Screen(terminal.console) as screen:
        screen.show(events)
        terminal.wait_for("AAAAAAA")
    assert terminal.text.replace("ë", "").isascii()
    assert "Zoë ??" in terminal.text


def test_only_changed_rows_are_written():
    terminal = Terminal()
    painter = Painter(terminal.console)
    painter.paint([[("one", "")], [("two", "bold")]])
    painter.paint([[("one", "")], [("[2]", "bold")]])
    assert terminal.text == "\x1b[1;1Hone\x1b[2;1H\x1b[1mtwo\x1b[0m\x1b[2;1H\x1b[1m[2]\x1b[0m"


def test_keys_calibrate_cancel_and_quit(monkeypatch):
    typed = iter(["cBob\x1bcqx\x7fuinn\rc\nq"])
    monkeypatch.setattr(Keyboard, "read", lambda _: next(typed, ""))
    terminal, names = Terminal(), []
    screen = Screen(terminal.console)
    screen.on_calibrate = names.append
    screen.on_quit = lambda: screen.hint(f"quit after {len(names)}")
    with screen:
        terminal.wait_for("quit after")
    assert names == ["quinn", ""]
    assert "quit after 2" in terminal.text


def test_a_run_that_fails_before_its_first_event_touches_no_file(tmp_path):
    old, new = tmp_path / "old.jsonl", tmp_path / "new.csv"
    old.write_text("kept")
    with pytest.raises(TonegraphError, match="exists"), Outlets(output=[new, old]):
        pass
    with pytest.raises(TonegraphError), Outlets(output=[new, old], overwrite=True):
        raise TonegraphError("no microphone")
    assert (old.read_text(), new.exists()) == ("kept", False)


@pytest.mark.parametrize(
    ("format", "output"), [("csv", None), ("TextGrid", None), ("vtt", [Path("-")]), (None, [Path("-")])]
)
def test_stdout_takes_any_format_byte_for_byte(events, format, output, tmp_path, capsysbinary):
    with Outlets(output=[tmp_path / "file"], format=format or "jsonl") as outlets:
        outlets.send(events)
    capsysbinary.readouterr()
    with Outlets(output=output, format=format) as outlets:
        outlets.send(events)
    assert capsysbinary.readouterr().out == (tmp_path / "file").read_bytes()


def test_json_shares_stdout_with_no_other_format():
    with pytest.raises(typer.BadParameter, match="both print on stdout"), Outlets(json=True, format="csv"):
        pass


def test_a_hint_does_not_hide_trouble(script):
    terminal = Terminal()
    with Screen(terminal.console) as screen:
        screen.hint("Calibrating", lasting=True)
        screen.show(script().status("no_signal", message="is it muted?"))
        terminal.wait_for("is it muted?")
    assert "Calibrating" in terminal.text


def test_alerts_marks_and_clipping_reach_plain_lines_and_both_summaries(script, monkeypatch):
    talk = script()
    events = (
        talk.status() + talk.speech("S1", "angry", 4) + talk.alert("raised") + [Mark(**talk.common, time=3)]
    )
    events += talk.speech("S1", "angry", 2) + talk.alert("cleared") + talk.status("finished", clipped_s=1.2)
    terminal, pipe = Terminal(), Terminal()
    with Screen(terminal.console) as screen:
        screen.show(events)
    monkeypatch.setattr(sys, "stdout", pipe.file)
    with Outlets() as outlets:
        outlets.send(events)
    assert "   0:04.4  ALERT  S1 has sounded angry since 0:01.0\n   0:03.0  mark\n" in pipe.text
    assert "   0:06.8  alert cleared  S1 no longer sounds angry\n" in pipe.text
    for summary in (terminal.text.rpartition("Summary")[2], pipe.text.rpartition("Summary")[2]):
        assert summary.count("Alert: S1 sounded angry from 0:01") == 1
        assert all(text in summary for text in ("from 0:01 to 0:06", "Marked: 0:03", "1.2 s clipped"))


@pytest.fixture
def pressed(monkeypatch):
    """Keys that the screen has yet to read."""
    keys = deque()
    monkeypatch.setattr(Keyboard, "read", lambda _: [keys.popleft() for _ in range(len(keys))])
    return keys


def test_scrolling_back_holds_a_moment_that_can_be_marked(script, pressed):
    talk, terminal, marks = script(), Terminal(), []
    with Screen(terminal.console) as screen:
        screen.on_mark = marks.append
        screen.show(talk.status() + talk.speech("S1", "sad", 19.6) + talk.status())
        pressed.extend(["left", "left", "left", "right"])
        terminal.wait_for("LOOKING BACK")
        screen.show(talk.speech("S1", "sad", 9.6) + talk.status())
        pressed.extend(["m", "home", "m", "end", "M", "?"])
        terminal.wait_for("separate groups")
    assert [(mark.session, mark.seq, mark.time) for mark in marks] == [
        ("a", 0, 10),
        ("a", 1, 0),
        ("a", 2, 30),
    ]


def test_in_a_replay_keys_move_the_playhead(script, pressed):
    talk, terminal, playback = script(live=False), Terminal(), Playback(threading.Event())
    playback.wait_until(0)
    playback.toggle_pause()
    playback.seek(20)
    playback.wait_until(20)
    with Screen(terminal.console) as screen:
        screen.playback = playback
        screen.show(talk.status() + talk.speech("S1", "sad", 19.6) + talk.status())
        pressed.extend(["page up", "right", "?"])
        terminal.wait_for("pause the replay")
        assert playback.behind_s == pytest.approx(15, abs=0.5)
        assert "PAUSED" in terminal.text
        pressed.extend("? ")
        terminal.wait_for("LOOKING BACK")
    assert not playback.paused


def test_special_keys_are_named_or_dropped_and_never_taken_for_letters():
    typed = "a\x1b[D\x1bOQ\x1b[1;5C\x1b[6~\x1b[15~\x1b[[C\x1bOH\x1b"
    assert posix_keys(typed) == ["a", "left", "right", "page down", "home", "\x1b"]
    console = deque(["a", "\xe0Q", "\xe0K", "\x00C", "\xe0S", "\x00G", "à", "\r"])
    second = []

    def getwch():
        second.extend(() if second else reversed(console.popleft()))
        return second.pop()

    assert windows_keys(lambda: bool(console), getwch) == ["a", "page down", "left", "home", "à", "\r"]
