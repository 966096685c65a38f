"""`tonegraph serve`."""

import math
import os
import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from ...stream.server.limits import Limits
from ..options import common as options
from ..process.slow_start import slow_start_notice

if TYPE_CHECKING:
    from ...stream.server.background import BackgroundServer
    from ...stream.server.hub import Outlet

_LIMITS = Limits()
# A minute of several hundred calls.
_MAX_UNLOGGED_EVENTS = 100_000
_LOG_PATIENCE_S = 2.0

Host = Annotated[str, Option(metavar="ADDRESS", help="Beyond loopback, every client needs the token.")]
Port = Annotated[int, Option(metavar="N", min=0, max=65_535, help="0 is any free port.")]
Token = Annotated[
    str | None, Option(metavar="TEXT", help="Or set TONEGRAPH_TOKEN.  [default: a new one at each start]")
]
Workers = Annotated[int, Option(metavar="N", min=0, max=256, help="Cores to analyse on; 0 for all but one.")]
LogDir = Annotated[Path | None, Option(metavar="DIR", help="Keep each session's events as a log here.")]
PublicUrls = Annotated[
    list[str] | None,
    Option("--public-url", metavar="URL", help="How clients reach it, as through a proxy. Repeatable."),
]
Origins = Annotated[
    list[str] | None,
    Option("--allow-origin", metavar="URL", help="Another site whose pages may use it. Repeatable."),
]
Certificate = Annotated[Path | None, Option(metavar="FILE", help="Serve HTTPS with this PEM certificate.")]
Key = Annotated[Path | None, Option(metavar="FILE", help="The certificate's private key.")]
MaxSessions = Annotated[
    int | None, Option(metavar="N", min=1, help="Live sessions.  [default: what the workers can carry]")
]
MaxUpload = Annotated[int, Option(metavar="MB", min=1, help="The largest recording for /v1/analyse.")]
Idle = Annotated[
    float,
    Option(metavar="SECONDS", callback=options.positive_seconds, help="End a session that sends no audio."),
]
Ahead = Annotated[
    float,
    Option(metavar="SECONDS", callback=options.positive_seconds, help="How far audio may outrun real time."),
]


def serve(
    host: Host = "127.0.0.1",
    port: Port = 8765,
    token: Token = None,
    workers: Workers = 1,
    model: options.ModelName = None,
    device: options.Device = options.DeviceChoice.auto,
    alert: options.Alerts = None,
    features: options.Features = False,
    publish: options.Publish = None,
    keys: options.Keys = None,
    log_dir: LogDir = None,
    public_url: PublicUrls = None,
    allow_origin: Origins = None,
    tls_cert: Certificate = None,
    tls_key: Key = None,
    max_sessions: MaxSessions = None,
    max_upload: MaxUpload = _LIMITS.upload_mb,
    idle_timeout: Idle = _LIMITS.idle_s,
    max_ahead: Ahead = _LIMITS.ahead_s,
) -> None:
    """Analyse calls over WebSocket and recordings over HTTP, and show them in a browser.

    Set TWILIO_AUTH_TOKEN to take Twilio Media Streams.
    """
    if tls_key and not tls_cert:
        raise typer.BadParameter("a key needs its certificate: add --tls-cert")

    from ...stream.server.access import Access
    from ...stream.server.background import BackgroundServer, listen_on, load_certificate
    from ...stream.server.messages import Setup
    from ..web.pages import render
    from ..web_outlet import SPEECH, choose_token, tell_user

    access = Access(
        choose_token(token), host, public_urls=public_url or (), origins=allow_origin or (),
        twilio_token=os.environ.get("TWILIO_AUTH_TOKEN", "").strip(),
    )  # fmt: skip
    _allow_many_sockets()
    with ExitStack() as stack:
        server = BackgroundServer(
            tls=load_certificate(tls_cert, tls_key) if tls_cert else None,
            listener=stack.enter_context(listen_on(host, port)),
            access=access,
            setup=Setup(
                speech=SPEECH, model=model, device=device.value, alerts=alert or [], features=features
            ),
            pages=render(),
            note=tell_user,
            workers=workers or max((os.cpu_count() or 1) - 1, 1),
            limits=Limits(
                sessions=max_sessions, upload_mb=max_upload, idle_s=idle_timeout, ahead_s=max_ahead
            ),
            outlets=_open_outlets(stack, publish, keys, log_dir),
        )
        _run(stack.enter_context(server), show_token=not (token or os.environ.get("TONEGRAPH_TOKEN")))


def _run(server: BackgroundServer, show_token: bool) -> None:
    from ..web_outlet import wait_for_signal

    loading = [server.load()]
    with ExitStack() as starting:
        starting.enter_context(slow_start_notice(server.note))

        def announce() -> None:
            if not loading or not loading[0].done():
                return
            loading.pop().result()
            starting.close()
            server.note(f"listening on {server.url}, with room for {server.pool.capacity} live sessions")
            if server.access.exposed and not (server.tls or server.access.public_urls):
                server.note("audio and the token travel unencrypted: use --tls-cert, or a proxy with TLS")
            # A token that lasts must not end up in a service's logs.
            link = server.link if show_token else f"{server.link.rpartition('=')[0]}=YOUR_TOKEN"
            server.note(f"the page is at {link}")

        wait_for_signal(server, announce)


def _open_outlets(
    stack: ExitStack, publish: str | None, keys: Path | None, folder: Path | None
) -> list[Outlet]:
    from ...stream.outlet_thread import OutletThread
    from ...stream.server.log_folder import LogFolder
    from ..web_outlet import tell_user

    outlets: list[Outlet] = []
    if publish is not None and publish.lower() != "off":
        from ...stream.network.publisher import Publisher

        outlets.append(stack.enter_context(Publisher(publish, keys)).send)
    if folder is not None:
        logs = LogFolder(folder, tell_user)
        thread = OutletThread(
            str(folder), logs.write, tell_user, logs.report_loss, limit=_MAX_UNLOGGED_EVENTS
        )
        stack.callback(thread.join, lambda: _LOG_PATIENCE_S)
        stack.callback(thread.finish)
        outlets.append(thread.put)
    return outlets


def _allow_many_sockets() -> None:
    """macOS allows a process 256 open files unless it asks for more."""
    if sys.platform != "win32":
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        with suppress(ValueError, OSError):
            wanted = min(10_240, math.inf if hard == resource.RLIM_INFINITY else hard)
            resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, int(wanted)), hard))
