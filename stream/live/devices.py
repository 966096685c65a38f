"""Input devices, and which one `--mic` means."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ...core.errors import TonegraphError

Wanted = str | int | None
Mics = Wanted | Sequence[Wanted] | Mapping[str, Wanted]

# What Windows, and the usual virtual drivers of Windows, macOS and ALSA, call the computer's own sound.
_LOOPBACK = re.compile(
    r"stereo ?mix|what u hear|wave out|loopback|blackhole|soundflower|cable output|voicemeeter", re.IGNORECASE
)
# ALSA's own names hold an equals sign, but only after a colon: hw:CARD=USB.
_NAMED = re.compile(r"([^=:]+)=(.*)", re.DOTALL)


class InputDevice(NamedTuple):
    """A microphone or other input, by the number that --mic takes."""

    number: int
    name: str
    host_api: str
    channels: int
    sample_rate: int
    default: bool = False
    # Of devices that match a name, the lowest rank is meant: a microphone is listed for each host API.
    rank: int = 0
    # The PulseAudio source that this is, or that it was first heard to record.
    source: str | None = None
    # How many devices of this model were listed when it was chosen.
    alike: int = 1

    @property
    def full_name(self) -> str:
        return f"{self.name}, {self.host_api}"

    @property
    def loopback(self) -> bool:
        """Whether it records what the computer plays."""
        return (self.source or "").endswith(".monitor") or bool(_LOOPBACK.search(self.name))


def parse_mics(mics: Mics) -> list[tuple[str | None, Wanted]]:
    """Each input's name, if it was given one as NAME=DEVICE or as a key, and its device."""
    inputs: list[tuple[str | None, Wanted]] = []
    if isinstance(mics, Mapping):
        inputs += [(str(name), wanted) for name, wanted in mics.items()]
    else:
        for wanted in mics if isinstance(mics, Sequence) and not isinstance(mics, str) else [mics]:
            named = _NAMED.fullmatch(wanted) if isinstance(wanted, str) else None
            inputs.append((named[1].strip(), named[2].strip() or None) if named else (None, wanted))
    names = [name for name, _ in inputs if name]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise TonegraphError(f"two microphones are named {repeated[0]!r}: give each a name of its own")
    return inputs or [(None, None)]


def choose_device(devices: list[InputDevice], wanted: Wanted) -> InputDevice:
    """The default device, the one with that number, or the one whose name holds those words."""
    if not devices:
        named = "" if wanted is None else f" {wanted!r}, nor any other"
        raise TonegraphError(f"found no microphone{named}; connect one, or try `tonegraph demo`")
    text = "" if wanted is None else str(wanted).strip().casefold()
    if not text:
        matches = [device for device in devices if device.default] or [d for d in devices if not d.loopback]
    elif text.isdecimal():
        matches = [device for device in devices if device.number == int(text)]
    else:
        matches = [d for d in devices if text in (d.name.casefold(), d.full_name.casefold(), d.source)]
        matches = matches or [d for d in devices if all(word in _keywords(d) for word in text.split())]
    # A headset's name is also in that of its monitor; and a display with a microphone may be called one.
    order = {d: (d.loopback != (text == "monitor"), d.rank) for d in matches}
    matches = [device for device in matches if order[device] == min(order.values())]
    if len(matches) == 1:
        alike = sum(_identity(device) == _identity(matches[0]) for device in devices)
        return matches[0]._replace(alike=1 if matches[0].source else alike)
    listed = "; ".join(f"{device.number} = {device.full_name!r}" for device in matches or devices)
    problem = "several microphones match" if matches else "no microphone matches"
    raise TonegraphError(f"{problem} {wanted or 'the default'!r}; give --mic one of these numbers: {listed}")


def find_again(devices: list[InputDevice], lost: InputDevice) -> InputDevice:
    """The same device. Numbers shift as devices come and go, and its own could now be another room's."""
    same = [
        device
        for device in devices
        if (device.source == lost.source if device.source else _identity(device) == _identity(lost))
    ]
    # Of two microphones of one model, nothing says which is left.
    if len(same) < lost.alike:
        raise TonegraphError(f"{lost.name!r} is gone")
    found = min(same, key=lambda device: (device.name != lost.name, device.number != lost.number))
    return found._replace(source=lost.source)


def _keywords(device: InputDevice) -> str:
    return f"{device.full_name} {'monitor' * device.loopback}".casefold()


def _identity(device: InputDevice) -> str:
    """ALSA adds the card's number, and Windows the port's, and both may change with the socket."""
    return re.sub(r"(?<=\(hw:)\d+|(?<=\()\d+- ", "", device.full_name)
