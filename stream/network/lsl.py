"""Estimates as a Lab Streaming Layer stream, and utterances, alerts and marks as its markers."""

import math
import os
import socket
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...core.errors import TonegraphError
from ...core.extras import require_extra
from ..events import Alert, Event, Mark, Status, Update, Utterance, encode

_DIMENSIONS = ("arousal", "valence")
# By default liblsl joins multicast groups and answers the whole site.
_THIS_MACHINE = """
[ports]
IPv6 = disable
[multicast]
ResolveScope = machine
ListenAddress = 127.0.0.1
[log]
level = -3
"""
# liblsl discards what it has not yet sent when an outlet closes.
_LINGER_S = 0.3


class LslSender:
    """The streams `tonegraph` and `tonegraph markers`. They stay on this machine unless LSLAPICFG is set."""

    def __init__(self, note: Callable[[str], None]) -> None:
        require_extra("lsl", "--lsl")
        try:
            import pylsl
        except RuntimeError as error:
            raise TonegraphError("pylsl has no liblsl for this system: install liblsl") from error
        self._pylsl = pylsl
        self._private = not os.environ.get("LSLAPICFG")
        if self._private:
            pylsl.set_config_content(_THIS_MACHINE)
            if sys.platform != "linux":
                note("liblsl listens on every interface: let the firewall keep other machines from it")
        elif not Path(os.environ["LSLAPICFG"]).is_file():
            # liblsl would fall back to its defaults.
            raise TonegraphError(f"LSLAPICFG names {os.environ['LSLAPICFG']}, which is not a file")
        self._markers = self._open("tonegraph markers", "Markers", ["event"], "string")
        # A stream's channels are fixed, so each set of labels has its own.
        self._streams: dict[tuple[str, ...], Any] = {}

    def send(self, events: Iterable[Event]) -> None:
        """Push the events, stamped with when their audio was captured, or with now if that is unknown."""
        for event in events:
            age_s = 0.0 if event.unix_time is None else time.time() - event.unix_time
            stamp = self._pylsl.local_clock() - age_s
            if isinstance(event, Status):
                # Before anyone speaks, so that a recorder can join.
                self._stream(event.labels)
            elif isinstance(event, Update):
                number = event.speaker.removeprefix("S")
                sample = [event.probabilities[label] for label in sorted(event.probabilities)]
                sample += [event.dimensions.get(name, math.nan) for name in _DIMENSIONS]
                sample.append(float(number) if number.isdecimal() else math.nan)
                self._stream(event.probabilities).push_sample(sample, stamp)
            elif isinstance(event, Utterance | Alert | Mark):
                onset = stamp - (event.end - event.start if isinstance(event, Utterance) else 0.0)
                self._markers.push_sample([encode(event).decode()], onset)

    def close(self) -> None:
        """End the streams."""
        if any(outlet.have_consumers() for outlet in (self._markers, *self._streams.values())):
            time.sleep(_LINGER_S)
        self._markers, self._streams = None, {}

    def _stream(self, labels: Iterable[str]) -> Any:
        key = tuple(sorted(labels))
        if key not in self._streams:
            self._streams[key] = self._open(
                "tonegraph", "Emotion", [*key, *_DIMENSIONS, "speaker"], "float32"
            )
        return self._streams[key]

    def _open(self, name: str, kind: str, channels: list[str], format: str) -> Any:
        # An inlet finds a restarted stream again by its source id.
        source_id = f"{name}@{socket.gethostname()}:{','.join(channels)}"
        info = self._pylsl.StreamInfo(name, kind, len(channels), 0.0, format, source_id)
        info.set_channel_labels(channels)
        outlet = self._pylsl.StreamOutlet(info)
        if self._private and sys.platform == "linux":
            described = outlet.get_info().as_xml()
            for tag in ("v4data_port", "v4service_port"):
                _bind_to_loopback(int(described.partition(f"<{tag}>")[2].partition("<")[0]))
        return outlet


def _bind_to_loopback(port: int) -> None:
    """liblsl listens on every interface whatever its settings say, so its sockets are narrowed afterwards."""
    for entry in Path("/proc/self/fd").iterdir():
        with suppress(FileNotFoundError):
            if not entry.is_socket():
                continue
            found = socket.socket(fileno=int(entry.name))
            try:
                listens = found.family == socket.AF_INET and found.getsockname() == ("0.0.0.0", port)
                if listens and not found.getsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, 16):
                    found.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")
            finally:
                found.detach()
