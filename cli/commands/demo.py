"""`tonegraph demo`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from ..options import common as shared

CLIP = Path(__file__).parents[1] / "demo.opus"


def demo(
    json: shared.Json = False,
    output: shared.Output = None,
    format: shared.Format = None,
    rows: shared.Rows = shared.RowsChoice.utterance,
    overwrite: shared.Overwrite = False,
    realtime: Annotated[
        bool | None,
        typer.Option("--realtime/--fast", help="The clip's own pace is the default on a terminal."),
    ] = None,
    speakers: shared.Speakers = "auto",
    baseline: shared.Baseline = None,
    hindsight: shared.Hindsight = False,
    features: shared.Features = False,
    alert: shared.Alerts = None,
    model: shared.ModelName = None,
    device: shared.Device = shared.DeviceChoice.auto,
    publish: shared.Publish = None,
    subscribers: shared.Subscribers = 0,
    keys: shared.Keys = None,
    osc: shared.Osc = None,
    lsl: shared.Lsl = False,
    web: shared.Web = False,
    web_port: shared.WebPort = None,
) -> None:
    """Run a bundled clip of synthetic speech through the whole monitor."""
    from ...stream.replay.runner import ReplaySettings
    from ..outlets import Outlets
    from .replay_run import ReplayRun, choose_model, load_baseline

    settings = ReplaySettings(
        speakers=shared.parse_speakers(speakers),
        baseline=load_baseline(baseline),
        alerts=alert or (),
        features=features,
        hindsight=hindsight,
    )
    outlets = Outlets(
        json=json, output=output, format=format, rows=rows, overwrite=overwrite,
        publish=publish, subscribers=subscribers, keys=keys, osc=osc, lsl=lsl, web=web, web_port=web_port,
        model=model, alerts=alert,
    )  # fmt: skip
    if realtime is None:
        realtime = sys.stdout.isatty() and outlets.stdout_format is None
    ReplayRun(outlets, settings, choose_model(model, device), realtime).run(
        [str(CLIP)], "demo (synthetic speech)"
    )
