"""`tonegraph report`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from ..options import common as shared
from ..options import replay as own

Audio = Annotated[
    list[Path] | None,
    Option(
        "--audio", metavar="FILE|DIR", help="A log's recordings, for graphs and --embed-audio. Repeatable."
    ),
]
EmbedAudio = Annotated[
    bool, Option("--embed-audio", help="Put the audio in the page, so that anyone who has it can listen.")
]
Hindsight = Annotated[bool, Option(help="Learn the voices in a first pass over each recording.")]
KeepFolders = Annotated[bool, Option("--keep-folders", help="Show each recording's path, not only its name.")]


def report(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Recordings, saved logs or folders.")],
    output: Annotated[Path, Option("--output", "-o", metavar="FILE.html", help="The page to write.")],
    audio: Audio = None,
    embed_audio: EmbedAudio = False,
    keep_folders: KeepFolders = False,
    overwrite: shared.Overwrite = False,
    start: own.Start = None,
    end: own.End = None,
    segments: own.Segments = None,
    alert: shared.Alerts = None,
    hindsight: Hindsight = True,
    speakers: shared.Speakers = "auto",
    baseline: shared.Baseline = None,
    channel: shared.Channel = None,
    split_channels: shared.SplitChannels = False,
    track: own.Track = None,
    model: shared.ModelName = None,
    device: shared.Device = shared.DeviceChoice.auto,
    jobs: own.Jobs = 1,
) -> None:
    """Write one offline HTML page on which to read, hear and correct the results."""
    shared.check_channels(channel, split_channels)
    start_s, end_s = own.parse_stretch(start, end)

    from ...stream.replay.runner import ReplaySettings
    from ..report.build import ReportRun
    from .replay_run import choose_model, load_baseline

    settings = ReplaySettings(
        speakers=shared.parse_speakers(speakers),
        baseline=load_baseline(baseline),
        channel=channel,
        split_channels=split_channels,
        alerts=alert or (),
        track=track,
        start_s=start_s,
        end_s=end_s,
    )
    ReportRun(
        output, choose_model(model, device), settings, segments, audio or (),
        embed_audio=embed_audio, keep_folders=keep_folders, overwrite=overwrite,
        hindsight=hindsight, jobs=jobs,
    ).write(paths)  # fmt: skip
