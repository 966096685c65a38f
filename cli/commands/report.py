"""`tonegraph report`."""

from pathlib import Path
from typing import Annotated

import typer

from ..options import common as shared
from ..options import replay as own


def report(
    path: Annotated[Path, typer.Argument(metavar="LOG|AUDIO", help="A saved log, or a recording.")],
    output: Annotated[Path, typer.Option("--output", "-o", metavar="FILE.html", help="The page to write.")],
    audio: Annotated[
        Path | None, typer.Option("--audio", metavar="FILE", help="A log's recording, for the graphs.")
    ] = None,
    overwrite: shared.Overwrite = False,
    start: own.Start = None,
    end: own.End = None,
    speakers: shared.Speakers = "auto",
    baseline: shared.Baseline = None,
    channel: shared.Channel = None,
    split_channels: shared.SplitChannels = False,
    model: shared.Model = None,
    device: shared.Device = shared.DeviceChoice.auto,
) -> None:
    """Write one HTML page, which works offline, about a recording or a saved log."""
    shared.check_channels(channel, split_channels)
    start_s, end_s = own.parse_stretch(start, end)

    from ...stream.replay.runner import ReplaySettings
    from ..report.build import write_report
    from .replay_run import choose_model, load_baseline

    settings = ReplaySettings(
        speakers=shared.parse_speakers(speakers),
        baseline=load_baseline(baseline),
        channel=channel,
        split_channels=split_channels,
        start_s=start_s,
        end_s=end_s,
    )
    write_report(path, output, audio, choose_model(model, device), settings, overwrite)
