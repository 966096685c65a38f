"""PulseAudio's and PipeWire's sources, which PortAudio reaches through ALSA without knowing of them."""

import os
from typing import Any

from .devices import InputDevice

HOST_API = "PulseAudio"
# The server converts to any rate.
_RATE = 48_000


def connect() -> SoundServer | None:
    """The user's sound server, if one is running."""
    try:
        import pulsectl
    except ImportError, OSError:
        return None
    client = pulsectl.Pulse("tonegraph", connect=False)
    try:
        client.connect(autospawn=False)
    except pulsectl.PulseError:
        return None
    return SoundServer(client)


class SoundServer:
    """Its calls raise once the server is gone."""

    def __init__(self, client: Any) -> None:
        self._client = client
        self._names: dict[int, str] = {}

    def sources(self, first_number: int, rank: int) -> list[InputDevice]:
        """Microphones, and the monitor of each output. The one that is playing by default ranks first."""
        playing = self._client.server_info().default_sink_name
        return [
            InputDevice(
                number, source.description, HOST_API, source.channel_count, _RATE,
                rank=rank + (source.monitor_of_sink_name not in (None, playing)), source=source.name,
            )
            for number, source in enumerate(self._client.source_list(), first_number)
        ]  # fmt: skip

    def recorded_source(self) -> str | None:
        """The source that this process is recording at this moment, if it records through the server."""
        for stream in self._client.source_output_list():
            if stream.proplist.get("application.process.id") == str(os.getpid()):
                if stream.source not in self._names:
                    self._names = {source.index: source.name for source in self._client.source_list()}
                return self._names.get(stream.source)
        return None
