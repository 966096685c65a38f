"""`tonegraph devices`: the inputs that --mic can name."""

import sys

from ..ui.text import say

_ADVICE = {
    "win32": "Enable Stereo Mix in the Sound control panel, or install VB-CABLE.",
    "darwin": "Install BlackHole.",
    "linux": "It takes PulseAudio or PipeWire, and ALSA's plug-ins (libasound2-plugins).",
}


def devices() -> None:
    """List the microphones, and what can capture the computer's own sound; * marks the default."""
    from ...stream.live.microphone import input_devices

    found = input_devices()
    lines: dict[bool, list[str]] = {False: [], True: []}
    for device in found:
        mark, form = "*" if device.default else " ", f"{device.channels} in, {device.sample_rate} Hz"
        lines[device.loopback].append(f"{mark}{device.number:3}  {device.full_name}  ({form})")
    for line in lines[False] or ["No microphone was found. Connect one, or try `tonegraph demo`."]:
        say(line)
    if lines[True]:
        for line in ["The computer's own sound (--mic monitor):", *lines[True]]:
            say(line)
    else:
        say(f"Nothing captures the computer's own sound. {_ADVICE.get(sys.platform, '')}", sys.stderr)
