"""`tonegraph replay`."""

from typing import Annotated

import typer

from ..options import common as shared
from ..options import replay as own


def replay(
    paths: Annotated[
        list[str], typer.Argument(metavar="PATH...", help="Recordings, saved logs, folders, or - for a pipe.")
    ],
    json: shared.Json = False,
    output: shared.Output = None,
    output_dir: own.OutputDir = None,
    format: shared.Format = None,
    rows: shared.Rows = shared.RowsChoice.utterance,
    overwrite: shared.Overwrite = False,
    start: own.Start = None,
    end: own.End = None,
    realtime: own.Realtime = False,
    speakers: shared.Speakers = "auto",
    baseline: shared.Baseline = None,
    hindsight: shared.Hindsight = False,
    features: shared.Features = False,
    alert: shared.Alerts = None,
    channel: shared.Channel = None,
    split_channels: shared.SplitChannels = False,
    track: own.Track = None,
    segments: own.Segments = None,
    raw: own.Raw = None,
    sample_rate: own.SampleRate = None,
    channels: own.Channels = None,
    model: shared.ModelName = None,
    device: shared.Device = shared.DeviceChoice.auto,
    jobs: own.Jobs = 1,
    scheduler: own.Scheduler = None,
    publish: shared.Publish = None,
    subscribers: shared.Subscribers = 0,
    keys: shared.Keys = None,
    osc: shared.Osc = None,
    lsl: shared.Lsl = False,
    web: shared.Web = False,
    web_port: shared.WebPort = None,
) -> None:
    """Analyse recordings, or play and convert saved logs."""
    shared.check_channels(channel, split_channels)
    start_s, end_s = own.parse_stretch(start, end)
    if sample_rate is None and (raw or channels):
        raise typer.BadParameter("raw samples do not state their rate: add --sample-rate")
    if realtime and (jobs != 1 or scheduler):
        raise typer.BadParameter("--realtime plays one file at a time: drop --jobs and --scheduler")
    if output_dir and output:
        raise typer.BadParameter("give --output or --output-dir; `replay DIR --output FILE` joins results")
    if output_dir and "-" in paths:
        raise typer.BadParameter("a pipe has no name to mirror: use --output instead of --output-dir")

    from ...stream.formats.writer import TABLES, format_named
    from ...stream.replay.byte_source import RawFormat
    from ...stream.replay.runner import ReplaySettings
    from ..outlets import Outlets
    from .replay_run import ReplayRun, choose_model, load_baseline

    settings = ReplaySettings(
        speakers=shared.parse_speakers(speakers),
        baseline=load_baseline(baseline),
        channel=channel,
        split_channels=split_channels,
        alerts=alert or (),
        features=features,
        hindsight=hindsight,
        track=track,
        start_s=start_s,
        end_s=end_s,
        raw=None if sample_rate is None else RawFormat(raw and str(raw), sample_rate, channels or 1),
    )
    outlets = Outlets(
        json=json, output=output, overwrite=overwrite,
        format=None if output_dir else format, rows="utterance" if output_dir else rows,
        publish=publish, subscribers=subscribers, keys=keys, osc=osc, lsl=lsl, web=web, web_port=web_port,
        model=model, alerts=alert, stores_results=output_dir is not None,
    )  # fmt: skip
    run = ReplayRun(outlets, settings, choose_model(model, device), realtime, jobs, scheduler, segments)
    if output_dir is None:
        run.run(paths)
        return
    is_summary = rows in ("speaker", "recording")
    formats = set(map(format_named, (format or ("csv" if is_summary else "jsonl")).split(",")))
    if is_summary and not formats & TABLES:
        raise typer.BadParameter(f"--rows {rows} needs a table: add csv or parquet to --format")
    run.store(paths, output_dir, sorted(formats), str(rows))
