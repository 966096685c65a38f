"""`tonegraph devices`: the inputs that --mic can name."""

from ..process.native_stderr import native_stderr_hidden
from ..ui.text import say


def devices() -> None:
    """List the microphones; * marks the default."""
    from ...stream.live.portaudio import answer_of, input_devices

    with native_stderr_hidden():
        found = answer_of(input_devices)
    for device in found:
        mark = "*" if device.default else " "
        say(f"{mark}{device.number:3}  {device.full_name}  ({device.channels} in, {device.sample_rate} Hz)")
    if not found:
        say("No microphone was found. Connect one, or try `tonegraph demo`.")
