"""`tonegraph watch`: the same screen and files as `live`, fed by other monitors."""

import threading
from typing import Annotated

import typer

from ..options import common as options
from ..process.signals import finish_on_signal

_POLL_S = 0.25

Endpoints = Annotated[
    list[str] | None,
    typer.Argument(metavar="[ENDPOINT]...", help="Monitors to follow.  [default: your own `live`]"),
]


def watch(
    endpoints: Endpoints = None,
    json: options.Json = False,
    output: options.Output = None,
    format: options.Format = None,
    rows: options.Rows = options.RowsChoice.utterance,
    overwrite: options.Overwrite = False,
    keys: options.Keys = None,
    osc: options.Osc = None,
    lsl: options.Lsl = False,
    web: options.Web = False,
    web_port: options.WebPort = None,
) -> None:
    """Follow one or more running monitors, through their restarts, until Ctrl-C."""
    from ...stream.network.subscriber import Loss, subscribe
    from ..outlets import Outlets

    stopping = threading.Event()
    outlets = Outlets(
        json=json, output=output, format=format, rows=rows, overwrite=overwrite,
        osc=osc, lsl=lsl, web=web, web_port=web_port, wait=False,
    )  # fmt: skip
    with finish_on_signal(stopping.set), subscribe(*endpoints or (), keys=keys) as subscription, outlets:
        outlets.display.on_quit = stopping.set
        outlets.note(f"following {', '.join(subscription.endpoints)}")
        outlets.start()
        refused: list[str] = []
        next_complaint = 1
        while not stopping.is_set():
            received = subscription.receive(_POLL_S)
            outlets.send([event for event in received if not isinstance(event, Loss)])
            for loss in received:
                if isinstance(loss, Loss):
                    outlets.note(f"lost {loss.count} {loss.lost_type} event(s) from {loss.source}")
            if subscription.malformed >= next_complaint:
                outlets.note(f"ignored {subscription.malformed} malformed or oversized message(s) so far")
                next_complaint = 10 * subscription.malformed
            for address in set(subscription.refused) - set(refused):
                outlets.note(
                    f"{address} refuses the connection; check --keys and the monitor's allow-list"
                    if endpoints or keys
                    else f"{address} is not your own private monitor; "
                    "to follow one started with --publish ENDPOINT, name the endpoint"
                )
            refused = subscription.refused
