"""Listing PortAudio's inputs and opening one. Only the recorder's process calls this."""

import os
from collections.abc import Callable
from typing import Any

from ...core.errors import TonegraphError
from . import pulse
from .devices import InputDevice

# Two blocks a hop. Each costs several wake-ups, and adds up to its length to the latency.
BLOCK_S = 0.1
_FALLBACK_RATES = (48_000, 44_100, 16_000)
# A device that claims more is a sound server's stand-in, not an interface: PulseAudio claims 32.
_MAX_REAL_CHANNELS = 18


class PortAudio:
    """`devices` is every input there was when it started. Raises TonegraphError if it cannot start."""

    def __init__(self) -> None:
        try:
            import sounddevice
        except OSError:
            raise TonegraphError(
                "a microphone needs PortAudio; on Debian or Ubuntu: sudo apt install libportaudio2"
            ) from None
        except Exception as error:
            raise TonegraphError(
                f"PortAudio cannot start ({error}); check that the sound server runs"
            ) from None
        self._library = sounddevice
        listed, apis = sounddevice.query_devices(), sounddevice.query_hostapis()
        default = sounddevice.default.device[0]
        default_api = listed[default]["hostapi"] if default >= 0 else 0
        self.devices = [
            InputDevice(
                number, device["name"], apis[device["hostapi"]]["name"],
                device["max_input_channels"], round(device["default_samplerate"]), number == default,
                rank=0 if device["hostapi"] == default_api else 1 + device["hostapi"],
            )
            for number, device in enumerate(listed)
            if device["max_input_channels"] > 0
        ]  # fmt: skip
        alsa = {device.name: device.number for device in self.devices if device.host_api == "ALSA"}
        self._to_server = alsa.get("pulse", alsa.get("default"))
        self.server = pulse.connect() if alsa else None
        self._own_count = len(listed)
        if self.server and self._to_server is not None:
            # Through the server a microphone is shared with the call's own program; ALSA would take it whole.
            self.devices += self.server.sources(len(listed), rank=-2 if "pulse" in alsa else len(apis) + 1)

    def open(
        self, device: InputDevice, channel: int | None, split: bool, **callbacks: Callable[..., None]
    ) -> Any:
        """A sounddevice stream of float32 bytes, not yet started, at the device's own rate if it will.

        It has two channels, or enough to reach `channel`, or with `split` all that an interface has.
        """
        if channel is not None and channel > device.channels:
            raise TonegraphError(
                f"{device.name!r} has {device.channels} channel(s), so --channel {channel} is too high"
            )
        if device.source:
            os.environ["PULSE_SOURCE"] = device.source
        number = device.number if device.number < self._own_count else self._to_server
        every = [device.channels] if device.channels <= _MAX_REAL_CHANNELS else []
        # Some interfaces accept only their full count, so that is always the last resort.
        counts = [*(every if split else []), max(min(device.channels, 2), channel or 1), channel or 1, *every]
        refusals = []
        for channels in dict.fromkeys(counts):
            for rate in dict.fromkeys((device.sample_rate, *_FALLBACK_RATES)):
                try:
                    return self._library.RawInputStream(
                        device=number, samplerate=rate, channels=channels, dtype="float32",
                        blocksize=round(rate * BLOCK_S), latency=2 * BLOCK_S, **callbacks,
                    )  # fmt: skip
                except self._library.PortAudioError as error:
                    refusals.append(error)
        raise TonegraphError(
            f"cannot open {device.name!r} ({refusals[0]}); close what is using it, or pick another with --mic"
        )
