"""`tonegraph calibrate`: store how a speaker sounds when calm."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..core.errors import TonegraphError
from . import options
from .live_command import warm_monitor
from .native_stderr import native_stderr_hidden
from .signals import finish_on_signal
from .ui.text import say

if TYPE_CHECKING:
    from ..core.arrays import Array
    from ..stream.monitor import Monitor

_PATIENCE_S = 60


def calibrate(
    name: Annotated[str, typer.Argument(metavar="NAME", help="What to call this speaker.")],
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="Calm speech.  [default: the microphone]")
    ] = None,
    mic: options.Mic = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace a profile of that name.")] = False,
) -> None:
    """Store about ten seconds of someone's calm speech, for --baseline NAME."""
    if file is None and Path(name).suffix and Path(name).is_file():
        raise typer.BadParameter(f"{name!r} is a file; the speaker's name comes first: calibrate NAME FILE")
    if file is not None and mic is not None:
        raise typer.BadParameter("give FILE or --mic, not both")

    from ..core.timing import RATE
    from ..stream.profiles import MAX_SPEECH_S, check_new_name, read_recording, save_profile

    name = check_new_name(name, overwrite)
    monitor = warm_monitor(None, "cpu", _tell)
    speech = _record(monitor, mic) if file is None else monitor.speech_in(read_recording(file))
    path = save_profile(name, speech, overwrite)
    say(f"Stored the profile {name} in {path}")
    say(f"It keeps {min(len(speech) / RATE, MAX_SPEECH_S):.1f} s of the speech itself, readable only by you.")
    quoted = name if name.isidentifier() else f'"{name}"'
    say(f"Use it with --baseline {quoted}; remove it with: tonegraph profiles delete {quoted}")


def _tell(message: str) -> None:
    say(message, sys.stderr)


def _record(monitor: "Monitor", mic: str | None) -> "Array":
    from ..stream.events import Status, Utterance
    from ..stream.live import Listener

    heard: list[Array] = []
    with native_stderr_hidden():
        listener = Listener(monitor, mic, _PATIENCE_S, speakers=1, baseline="off")
        listener.calibrate(None, heard.append)
        spoken_s, state = 0.0, None
        with finish_on_signal(listener.stop), listener:
            for event in (event for batch in listener for event in batch):
                if heard:
                    break
                if isinstance(event, Utterance):
                    spoken_s += event.end - event.start
                    say(f"  heard {spoken_s:.0f} s", sys.stderr)
                elif isinstance(event, Status) and event.state != state:
                    if state is None:
                        say(f"Listening to {event.source}. Speak calmly for about ten seconds.", sys.stderr)
                    elif event.message:
                        say(f"  {event.message}", sys.stderr)
                    state = event.state
    if not heard:
        raise TonegraphError(
            f"heard {spoken_s:.1f} s of speech in {_PATIENCE_S} s, so nothing was stored; "
            "check the microphone with `tonegraph live`, and keep talking until told"
        )
    return heard[0]
