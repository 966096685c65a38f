"""PortAudio's input devices: loading the library, finding a device and opening it."""

import atexit
import sys
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from typing import Any, NamedTuple, TypeVar

from ...core.errors import TonegraphError

# Two blocks a hop. Each costs several wake-ups, and adds up to its length to the latency.
BLOCK_S = 0.1
ANSWER_S = 10.0
_FALLBACK_RATES = (48_000, 44_100, 16_000)
# A device that claims more is a sound server's stand-in, not an interface: PulseAudio claims 32.
_MAX_REAL_CHANNELS = 18

T = TypeVar("T")


class InputDevice(NamedTuple):
    """A microphone or other input, by the number that --mic takes."""

    number: int
    name: str
    host_api: str
    channels: int
    sample_rate: int
    default: bool = False

    @property
    def full_name(self) -> str:
        return f"{self.name}, {self.host_api}"


def _library() -> Any:
    try:
        import sounddevice

        if not sounddevice._initialized:
            sounddevice._initialize()
    except OSError:
        raise TonegraphError(
            "a microphone needs the PortAudio library; on Debian or Ubuntu: sudo apt install libportaudio2"
        ) from None
    except Exception as error:
        raise TonegraphError(f"PortAudio cannot start ({error}); check that the sound server runs") from None
    return sounddevice


def restart() -> None:
    """Have PortAudio list the devices afresh, which it does only when it starts. This ends every stream."""
    _library()._terminate()


def abandon() -> None:
    """Skip PortAudio's clean-up at exit, which never returns while the sound server is frozen."""
    if handler := getattr(sys.modules.get("sounddevice"), "_exit_handler", None):
        atexit.unregister(handler)


def answer_of(call: Callable[[], T]) -> T:
    """Run a PortAudio call on a thread that can be left behind, since a frozen sound server blocks it."""
    answer: Future[T] = Future()

    def ask() -> None:
        try:
            answer.set_result(call())
        except Exception as error:
            answer.set_exception(error)

    threading.Thread(target=ask, name="portaudio", daemon=True).start()
    return wait_for(answer)


def wait_for(answer: Future[T]) -> T:
    """The answer of a thread that calls PortAudio, within a deadline and open to Ctrl-C."""
    try:
        for _ in range(round(ANSWER_S / 0.1)):
            if wait([answer], timeout=0.1).done:
                return answer.result()
        raise TonegraphError("the sound server does not answer; restart it")
    finally:
        if not answer.done():
            abandon()


def input_devices() -> list[InputDevice]:
    """Every device that can record. Raises TonegraphError without PortAudio."""
    library = _library()
    apis, default = library.query_hostapis(), library.default.device[0]
    return [
        InputDevice(
            number,
            device["name"],
            apis[device["hostapi"]]["name"],
            device["max_input_channels"],
            round(device["default_samplerate"]),
            number == default,
        )
        for number, device in enumerate(library.query_devices())
        if device["max_input_channels"] > 0
    ]


def choose_device(devices: list[InputDevice], wanted: str | int | None) -> InputDevice:
    """The default device, the one with that number, or the only one whose name holds those words."""
    if not devices:
        named = "" if wanted is None else f" {wanted!r}, nor any other"
        raise TonegraphError(f"found no microphone{named}; connect one, or try `tonegraph demo`")
    text = "" if wanted is None else str(wanted).strip().casefold()
    if not text:
        matches = [device for device in devices if device.default] or devices
    elif text.isdecimal():
        matches = [device for device in devices if device.number == int(text)]
    else:
        matches = [
            device for device in devices if text in (device.name.casefold(), device.full_name.casefold())
        ]
        matches = matches or [
            d for d in devices if all(word in d.full_name.casefold() for word in text.split())
        ]
    if len(matches) == 1:
        return matches[0]
    listed = "; ".join(f"{device.number} = {device.full_name!r}" for device in matches or devices)
    problem = "several microphones match" if matches else "no microphone matches"
    raise TonegraphError(f"{problem} {wanted or 'the default'!r}; give --mic one of these numbers: {listed}")


def open_input(
    device: InputDevice,
    channel: int | None,
    split: bool,
    on_block: Callable[..., None],
    on_end: Callable[[], None],
) -> Any:
    """A sounddevice stream, not yet started, at the device's own rate if it will.

    It has two channels, or enough to reach `channel`, or with `split` all that an interface has.
    """
    if channel is not None and channel > device.channels:
        raise TonegraphError(
            f"{device.name!r} has {device.channels} channel(s), so --channel {channel} is too high"
        )
    library = _library()
    every = [device.channels] if device.channels <= _MAX_REAL_CHANNELS else []
    # Some interfaces accept only their full count, so that is always the last resort.
    counts = [*(every if split else []), max(min(device.channels, 2), channel or 1), channel or 1, *every]
    refusals = []
    for channels in dict.fromkeys(counts):
        for rate in dict.fromkeys((device.sample_rate, *_FALLBACK_RATES)):
            try:
                return library.InputStream(
                    device=device.number,
                    samplerate=rate,
                    channels=channels,
                    dtype="float32",
                    blocksize=round(rate * BLOCK_S),
                    latency=2 * BLOCK_S,
                    callback=on_block,
                    finished_callback=on_end,
                )
            except library.PortAudioError as error:
                refusals.append(error)
    raise TonegraphError(
        f"cannot open {device.name!r} ({refusals[0]}); close what is using it, or pick another with --mic"
    )
