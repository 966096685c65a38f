"""`tonegraph calibrate`: store how a speaker sounds when calm."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..options import common as options
from ..process.signals import finish_on_signal
from ..ui.text import say
from .live import warm_monitor

if TYPE_CHECKING:
    from ...core.arrays import Array

_PATIENCE_S = 30
# Someone who is quiet for this long has finished.
_STOPPED_S = 3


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

    from ...core.timing import RATE
    from ...stream.speakers.profiles import MAX_SPEECH_S, check_new_name, save_profile

    name = check_new_name(name, overwrite)
    speech = _record(mic) if file is None else _read(file)
    path = save_profile(name, speech, overwrite)
    say(f"Stored the profile {name} in {path}")
    say(f"It keeps {min(len(speech) / RATE, MAX_SPEECH_S):.1f} s of the speech itself, readable only by you.")
    quoted = name if name.isidentifier() else f'"{name}"'
    say(f"Use it with --baseline {quoted}; remove it with: tonegraph profiles delete {quoted}")


def _tell(message: str) -> None:
    say(message, sys.stderr)


def _read(file: Path) -> Array:
    from ...stream.speakers.enrolment import speech_in
    from ...stream.speakers.profiles import read_recording

    return speech_in(read_recording(file))


def _record(mic: str | None) -> Array:
    """Ten seconds of speech; or what there is once the speaker has stopped, or time is up."""
    import numpy as np

    from ...core.timing import RATE
    from ...stream.events import Estimate, Status
    from ...stream.live.listener import Listener
    from ...stream.speakers.profiles import MIN_SPEECH_S

    monitor = warm_monitor(None, "cpu", _tell)
    speech = np.zeros(0, np.float32)

    def keep(heard: Array) -> None:
        nonlocal speech
        speech = heard
        _tell(f"  heard {len(speech) / RATE:.0f} s")

    def finish(heard: Array) -> None:
        keep(heard)
        listener.stop()

    listener = Listener(monitor, mic, _PATIENCE_S, speakers=1, baseline="off")
    listener.calibrate(None, finish, keep)
    spoke_until, state = 0.0, None
    with finish_on_signal(listener.stop), listener:
        for event in (event for batch in listener for event in batch):
            if isinstance(event, Estimate):
                spoke_until = event.end
            elif isinstance(event, Status):
                if state is None:
                    _tell(f"Listening to {event.source}. Speak calmly for about ten seconds.")
                elif event.state != state and event.message:
                    _tell(f"  {event.message}")
                state = event.state
                if len(speech) >= MIN_SPEECH_S * RATE and event.time - spoke_until > _STOPPED_S:
                    listener.stop()
    return speech
