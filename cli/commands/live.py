"""`tonegraph live`: the microphone to the screen, ZeroMQ and files."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated

import typer

from ...core.errors import TonegraphError
from ..options import common as options
from ..process.signals import finish_on_signal
from ..process.slow_start import slow_start_notice

if TYPE_CHECKING:
    from ...core.arrays import Array
    from ...stream.live.listener import Listener
    from ...stream.monitor import Monitor

Mics = Annotated[
    list[str] | None,
    typer.Option(
        "--mic",
        metavar="[NAME=]DEVICE",
        help="Part of a name, or a number, from `tonegraph devices`. Repeatable: me=usb, them=monitor.",
    ),
]
Duration = Annotated[
    float | None,
    typer.Option(metavar="SECONDS", callback=options.positive_seconds, help="Stop after this long."),
]


def live(
    mic: Mics = None,
    duration: Duration = None,
    json: options.Json = False,
    output: options.Output = None,
    format: options.Format = None,
    rows: options.Rows = options.RowsChoice.utterance,
    overwrite: options.Overwrite = False,
    publish: options.Publish = "default",
    keys: options.Keys = None,
    osc: options.Osc = None,
    lsl: options.Lsl = False,
    web: options.Web = False,
    web_port: options.WebPort = None,
    model: options.ModelName = None,
    device: options.Device = options.DeviceChoice.auto,
    speakers: options.Speakers = "auto",
    baseline: options.Baseline = None,
    features: options.Features = False,
    alert: options.Alerts = None,
    channel: options.Channel = None,
    split_channels: options.SplitChannels = False,
) -> None:
    """Listen to microphones, and publish how each speaker sounds."""
    options.check_channels(channel, split_channels)
    count, voices = options.parse_speakers(speakers), options.parse_baseline(baseline)

    from ...stream.live.listener import Listener
    from ..outlets import Outlets

    outlets = Outlets(
        json=json, output=output, format=format, rows=rows, overwrite=overwrite,
        publish=publish, keys=keys, osc=osc, lsl=lsl, web=web, web_port=web_port,
        model=model, alerts=alert, wait=False,
    )  # fmt: skip
    with outlets:
        monitor = warm_monitor(model, device.value, outlets.note)
        listener = Listener(
            monitor, mic, duration,
            speakers=count, baseline=voices, channel=channel, split_channels=split_channels,
            alerts=alert, features=features,
        )  # fmt: skip
        outlets.display.on_quit = listener.stop
        outlets.display.on_calibrate = lambda name: _calibrate(listener, name, outlets.display.hint)
        with finish_on_signal(listener.stop), listener:
            for events in listener:
                outlets.send(events)


def warm_monitor(model: str | None, device: str, say: Callable[[str], None]) -> Monitor:
    """Load the model and compile the kernels before the microphone opens, and say so if it takes a while."""
    with slow_start_notice(say):
        from ...stream.monitor import Monitor

        monitor = Monitor(model, device=device)
        monitor.warm_up()
    return monitor


def _calibrate(listener: Listener, name: str, hint: Callable[[str, bool], None]) -> None:
    """Calibrate on the spot. Only a name asks for the speech to be stored."""
    from ...core.timing import RATE
    from ...stream.speakers.profiles import check_new_name, save_profile

    def show_progress(speech: Array) -> None:
        hint(f"Calibrating: heard {len(speech) / RATE:.0f} s, keep speaking calmly", True)

    def store(speech: Array) -> None:
        try:
            if name:
                save_profile(name, speech)
            kept = f"The profile {name} keeps this speech." if name else "Nothing was stored."
            hint(f"Calibrated. {kept}", False)
        except (TonegraphError, OSError) as error:
            hint(f"Calibrated, but not stored: {error}", False)

    try:
        name = name and check_new_name(name)
    except TonegraphError as error:
        hint(str(error), False)
        return
    hint("Calibrating: one person, speak calmly for about ten seconds", True)
    listener.calibrate(name or None, store, show_progress)
