"""The options that only commands on recordings take."""

import re
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Option


class RawEncoding(StrEnum):
    s16le = "s16le"
    s24le = "s24le"
    s32le = "s32le"
    f32le = "f32le"
    u8 = "u8"
    mulaw = "mulaw"
    alaw = "alaw"


Start = Annotated[str | None, Option("--start", metavar="TIME", help="Begin here: seconds, m:ss or h:mm:ss.")]
End = Annotated[str | None, Option("--end", metavar="TIME", help="Stop here.")]
Realtime = Annotated[bool, Option("--realtime", help="Go at the recording's own pace.")]
Raw = Annotated[
    RawEncoding | None,
    Option("--raw", case_sensitive=False, help="The input is headerless samples in this encoding."),
]
SampleRate = Annotated[
    int | None,
    Option("--sample-rate", "--rate", metavar="HZ", min=1, help="Of raw input. Implies --raw s16le."),
]
Channels = Annotated[int | None, Option("--channels", metavar="N", min=1, help="Of raw input.  [default: 1]")]
Track = Annotated[
    int | None,
    Option("--track", metavar="N", min=1, help="A film's sound track, from 1.  [default: one with speech]"),
]
Segments = Annotated[
    Path | None,
    Option(
        "--segments",
        metavar="FILE|DIR",
        help="Your own turns, as RTTM, TextGrid, WebVTT, SRT or CSV; or a folder of them, matched by name.",
    ),
]
OutputDir = Annotated[
    Path | None,
    Option(
        "--output-dir",
        metavar="DIR",
        help="Write a result for each input, in --format (several with commas), and skip finished ones.",
    ),
]
Jobs = Annotated[int, Option("--jobs", "-j", metavar="N", min=0, help="Worker processes; 0 for every core.")]
Scheduler = Annotated[
    str | None, Option("--scheduler", metavar="ADDRESS", help="Spread the files over this Dask cluster.")
]

_TIME = re.compile(r"(?:(?:(\d{1,4}):)?(\d{1,6}):)?(\d{1,8}(?:\.\d*)?|\.\d+) ?s?", re.ASCII)


def parse_stretch(start: str | None, end: str | None) -> tuple[float, float | None]:
    """--start and --end in seconds."""
    start_s = 0.0 if start is None else _seconds(start, "--start")
    end_s = None if end is None else _seconds(end, "--end")
    if end_s is not None and end_s <= start_s:
        raise typer.BadParameter(f"{end} is not after the start, {start_s:g} s", param_hint="--end")
    return start_s, end_s


def _seconds(text: str, option: str) -> float:
    match = _TIME.fullmatch(text.strip())
    if match is None:
        raise typer.BadParameter(
            f"{text!r} is not a time such as 90, 90.5, 1:30 or 1:02:30", param_hint=option
        )
    hours, minutes, seconds = (float(part or 0) for part in match.groups())
    return 3600 * hours + 60 * minutes + seconds
