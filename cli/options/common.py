"""Options that several commands share, so that each is described and checked once."""

import math
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option


class DeviceChoice(StrEnum):
    auto = "auto"
    cpu = "cpu"
    cuda = "cuda"


class RowsChoice(StrEnum):
    utterance = "utterance"
    update = "update"
    speaker = "speaker"
    recording = "recording"


def positive_seconds(value: float | None) -> float | None:
    """An option callback that refuses zero, negative and non-finite durations."""
    if value is not None and not 0 < value < math.inf:
        raise typer.BadParameter(f"{value:g} is not a positive number of seconds")
    return value


Json = Annotated[bool, Option("--json", help="Print events as JSON Lines, and nothing else, on stdout.")]
Output = Annotated[
    list[Path] | None,
    Option("--output", "-o", metavar="FILE", help="A .jsonl, .csv, .TextGrid, .vtt, .rttm or -. Repeatable."),
]
Format = Annotated[
    str | None,
    Option("--format", metavar="NAME", help="jsonl, csv, textgrid, vtt or rttm: for --output, or stdout."),
]
Rows = Annotated[RowsChoice, Option("--rows", case_sensitive=False, help="What a row of a table is.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace files that exist.")]
Publish = Annotated[
    str | None,
    Option(
        "--publish",
        metavar="ENDPOINT",
        help="A ZeroMQ endpoint that any local program can read, 'default' for only your own, or 'off'.",
    ),
]
Subscribers = Annotated[
    int,
    Option("--subscribers", metavar="N", min=0, help="Wait for N subscribers, then lose no event."),
]
Keys = Annotated[
    Path | None,
    Option("--keys", metavar="DIR", help="CURVE keys from `tonegraph keys`; needed beyond loopback."),
]
Osc = Annotated[
    list[str] | None,
    Option("--osc", metavar="HOST:PORT[/PREFIX]", help="Also send what is heard as OSC. Repeatable."),
]
Lsl = Annotated[bool, Option("--lsl", help="Also send to Lab Streaming Layer, on this machine.")]
Web = Annotated[bool, Option("--web", help="Also show what is heard in a browser, at the link printed.")]
WebPort = Annotated[
    int | None,
    Option("--web-port", metavar="N", min=0, max=65_535, help="Implies --web.  [default: 8765, if free]"),
]
Alerts = Annotated[
    list[str] | None,
    Option(
        "--alert",
        metavar="LABEL[:SECONDS]",
        help="Raise an alert when one speaker keeps sounding this way. Repeatable.",
    ),
]
Hindsight = Annotated[
    bool, Option("--hindsight", help="Learn the voices and their usual sound first, then analyse.")
]
Features = Annotated[
    bool, Option("--features", help="Add prosody and MFCC statistics, and the embedding, to utterances.")
]
# Text, since a path would forget the ./ that tells a folder named fast from the shipped model.
ModelName = Annotated[
    str | None,
    Option(
        "--model",
        metavar="default|fast|DIR",
        help="The most accurate shipped model, the cheapest one, or a bundle.  [default: default]",
    ),
]
Device = Annotated[DeviceChoice, Option("--device", case_sensitive=False, help="Where the models run.")]
Speakers = Annotated[str, Option("--speakers", metavar="N|auto", help="How many people are speaking.")]
Baseline = Annotated[
    list[str] | None,
    Option(
        "--baseline",
        metavar="auto|off|FILE|NAME",
        help="Compare voices with a file of calm speech or a stored profile. Repeatable.  [default: auto]",
    ),
]
Channel = Annotated[
    int | None, Option("--channel", metavar="N", min=1, help="Use only this channel, from 1.")
]
SplitChannels = Annotated[bool, Option("--split-channels", help="Treat each channel as its own speaker.")]
Mic = Annotated[
    str | None,
    Option("--mic", metavar="NAME|N", help="Part of a name, or a number, from `tonegraph devices`."),
]


def parse_speakers(text: str) -> int | Literal["auto"]:
    """The value of --speakers, as `Monitor.stream` takes it."""
    text = text.strip().lower()
    if text == "auto":
        return "auto"
    if not text.isdecimal() or int(text) < 1:
        raise typer.BadParameter(f"{text!r} is neither 'auto' nor a count from 1", param_hint="--speakers")
    return int(text)


def parse_baseline(values: list[str] | None) -> str | list[str]:
    """The values of --baseline, as `Monitor.stream` takes them."""
    if not values:
        return "auto"
    modes = {value.lower() for value in values} & {"auto", "off"}
    if modes and len({value.lower() for value in values}) > 1:
        raise typer.BadParameter("'auto' and 'off' cannot be given with another", param_hint="--baseline")
    return modes.pop() if modes else values


def check_channels(channel: int | None, split_channels: bool) -> None:
    """Refuse --channel together with --split-channels."""
    if channel is not None and split_channels:
        raise typer.BadParameter("give --channel or --split-channels, not both")
