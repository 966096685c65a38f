"""The paths, and the server's life from its first connection to its last."""

import asyncio
import logging
import socket
import ssl
import time
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from functools import partial

from aiohttp import web
from aiohttp.http import HttpProcessingError

from .access import TWILIO, Access
from .client import Client
from .limits import GOING_AWAY, POLICY, Refusal
from .pool import STOPPING, Pool
from .routes import events, stream, twilio
from .routes.analyse import analyse

_Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]
_Conversation = Callable[[web.Request, Client, Pool], Coroutine[None, None, None]]

_SWEEP_S = 0.1
_HEARTBEAT_S = 30.0
# Together these stay under the 10 s that Docker allows after SIGTERM.
_FLUSH_S, _CLOSE_S = 3.0, 1.5
_HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "Server": "tonegraph",
}

# A client's malformed HTTP is answered with 400, and is no reason for a traceback.
_log = logging.getLogger(__name__)
_log.addFilter(lambda record: not isinstance((record.exc_info or (0, 0))[1], HttpProcessingError | OSError))


class Server:
    """Belongs to one event loop. `pages` maps paths to HTML."""

    def __init__(self, pool: Pool, access: Access, pages: Mapping[str, bytes]) -> None:
        self.pool, self._access, self._pages = pool, access, pages
        self._clients: set[Client] = set()

    async def run(self, listener: socket.socket, tls: ssl.SSLContext | None, stop: asyncio.Event) -> None:
        """Serve until `stop` is set, then flush every session."""
        runner = web.AppRunner(
            self._application(), access_log=None, logger=_log, auto_decompress=False,
            keepalive_timeout=self.pool.limits.idle_s, shutdown_timeout=_CLOSE_S,
        )  # fmt: skip
        await runner.setup()
        try:
            await web.SockSite(runner, listener, ssl_context=tls, backlog=1024).start()
            while not stop.is_set():
                await asyncio.sleep(_SWEEP_S)
                self._sweep()
            await self.pool.flush(_FLUSH_S)
            for client in self._clients:
                client.interrupt(Refusal(GOING_AWAY, STOPPING))
            # aiohttp stops reading when it shuts down, so the closing handshakes come first.
            deadline = time.monotonic() + _CLOSE_S
            while self._clients and time.monotonic() < deadline:
                await asyncio.sleep(0.02)
        finally:
            await runner.cleanup()
            await self.pool.close()

    def _application(self) -> web.Application:
        @web.middleware
        async def guard(request: web.Request, handler: _Handler) -> web.StreamResponse:
            self._access.check(request)
            return web.Response(status=204) if request.method == "OPTIONS" else await handler(request)

        app = web.Application(middlewares=[guard])
        app.on_response_prepare.append(self._add_headers)
        app.add_routes([web.get(path, self._page) for path in self._pages])
        app.add_routes(
            [
                web.get("/healthz", self._health),
                web.get("/metrics", self._metrics),
                web.post("/v1/analyse", partial(analyse, pool=self.pool)),
                web.get("/v1/stream", partial(self._websocket, stream.converse, None)),
                web.get("/v1/events", partial(self._websocket, events.converse, _HEARTBEAT_S)),
                web.get(TWILIO, partial(self._websocket, twilio.converse, None)),
                web.get(f"{TWILIO}/", partial(self._websocket, twilio.converse, None)),
            ]
        )
        return app

    async def _add_headers(self, request: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(_HEADERS | self._access.cors_headers(request))

    async def _page(self, request: web.Request) -> web.Response:
        return web.Response(body=self._pages[request.path], content_type="text/html", charset="utf-8")

    async def _health(self, _request: web.Request) -> web.Response:
        return (
            web.Response(text="ok\n") if self.pool.healthy else web.Response(status=503, text="not ready\n")
        )

    async def _metrics(self, _request: web.Request) -> web.Response:
        return web.Response(body=self.pool.metrics.text(), content_type="text/plain; version=0.0.4")

    async def _websocket(
        self, converse: _Conversation, heartbeat_s: float | None, request: web.Request
    ) -> web.StreamResponse:
        client = Client(request, self.pool.limits, heartbeat_s)
        self._clients.add(client)
        try:
            return await client.serve(converse(request, client, self.pool))
        finally:
            self._clients.remove(client)

    def _sweep(self) -> None:
        self.pool.check()
        idle_s, now = self.pool.limits.idle_s, time.monotonic()
        for client in self._clients:
            if client.active_at is not None and now - client.active_at > idle_s:
                client.interrupt(Refusal(POLICY, f"idle: no audio for {idle_s:g} s"))
