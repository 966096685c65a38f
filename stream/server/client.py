"""One WebSocket, with a bounded queue out and limits on what comes in, so that it can harm no other."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator, Coroutine, Iterable
from contextlib import suppress

from aiohttp import WSMsgType, web

from ..events import Event
from .limits import (
    MAX_MESSAGE_BYTES,
    MAX_MESSAGES_PER_S,
    MAX_UNREAD_BYTES,
    NORMAL,
    POLICY,
    TOO_BIG,
    Limits,
    Refusal,
)

_MESSAGES_PER_TURN = 64
_CLOSE_REPLY_S = 3.0
# A close frame holds 125 bytes, two of them the code.
_MAX_REASON_BYTES = 123


class Client:
    """`active_at` is when it last gave the analysis something, or None while it is not expected to."""

    def __init__(self, request: web.Request, limits: Limits, heartbeat_s: float | None = None) -> None:
        self._request, self._limits = request, limits
        # A message somewhat too big is still read, so that the client is sure to get the reason.
        self._socket = web.WebSocketResponse(
            compress=False, autoping=False, max_msg_size=4 * MAX_MESSAGE_BYTES,
            timeout=_CLOSE_REPLY_S, heartbeat=heartbeat_s,
        )  # fmt: skip
        self.active_at: float | None = None
        self._past: Iterable[bytes] = ()
        self._queue: deque[bytes] = deque()
        self._queued_bytes = 0
        self._wake = asyncio.Event()
        self._ending: Refusal | None = None
        self._reading: asyncio.Task[None] | None = None
        self._interruption: Refusal | None = None

    async def serve(self, conversation: Coroutine[None, None, None]) -> web.WebSocketResponse:
        """Accept, and send what is queued until the conversation ends. Its Refusal gives the close code."""
        try:
            await self._socket.prepare(self._request)
        except BaseException:
            conversation.close()
            raise
        sending = asyncio.create_task(self._send_all())
        try:
            await conversation
        except Refusal as refusal:
            self._ending = self._ending or refusal
        finally:
            self._ending = self._ending or Refusal(NORMAL, "")
            self._wake.set()
        with suppress(TimeoutError, ConnectionError):
            async with asyncio.timeout(self._limits.idle_s):
                await sending
                reason = self._ending.reason.encode()[:_MAX_REASON_BYTES].decode(errors="ignore").encode()
                await self._socket.close(code=self._ending.code, message=reason)
        if self._request.transport is not None and self._request.transport.get_write_buffer_size():
            self._request.transport.abort()
        return self._socket

    async def listen(self, reading: Coroutine[None, None, None]) -> Refusal | None:
        """Run a coroutine that reads `messages`, until it ends or is interrupted. Gives any reason."""
        self._reading = task = asyncio.create_task(reading)
        if self._interruption is not None:
            task.cancel()
        await asyncio.wait([task])
        try:
            return self._interruption if task.cancelled() else task.result()
        except Refusal as refusal:
            return refusal

    def interrupt(self, refusal: Refusal | None) -> None:
        """End `listen`."""
        self._interruption = self._interruption or refusal
        if self._reading is not None:
            self._reading.cancel()

    async def messages(self) -> AsyncIterator[str | bytes]:
        """Text and binary frames, until the client closes. This runs for every frame of every call."""
        receive, started, count = self._socket.receive, time.monotonic(), 0
        while True:
            kind, data, _ = await receive()
            if kind is WSMsgType.BINARY or kind is WSMsgType.TEXT:
                if len(data) > MAX_MESSAGE_BYTES:
                    raise Refusal(TOO_BIG, f"a message may have at most {MAX_MESSAGE_BYTES} bytes")
                yield data
            elif kind is WSMsgType.PING:
                with suppress(ConnectionError):
                    await self._socket.pong(data)
            elif kind is not WSMsgType.PONG:
                return
            count += 1
            if not count % _MESSAGES_PER_TURN:
                if count > MAX_MESSAGES_PER_S * (time.monotonic() - started + self._limits.ahead_s):
                    raise Refusal(POLICY, f"over {MAX_MESSAGES_PER_S} messages a second: send longer frames")
                # Frames that have already arrived would never let another client run.
                await asyncio.sleep(0)

    def send_first(self, frames: Iterable[bytes]) -> None:
        """Send these ahead of the queue, at the client's pace. They do not count as unread."""
        self._past = frames
        self._wake.set()

    def send(self, data: bytes) -> None:
        """Queue a text frame."""
        if self._ending is not None:
            return
        self._queued_bytes += len(data)
        self._queue.append(data)
        self._wake.set()
        if self._queued_bytes > MAX_UNREAD_BYTES:
            self._queue.clear()
            self._ending = Refusal(POLICY, f"over {MAX_UNREAD_BYTES >> 20} MB of events were left unread")
            self.interrupt(self._ending)

    def deliver(self, _events: list[Event], encoded: list[bytes]) -> None:
        """Queue a session's events."""
        self.keep_alive()
        for data in encoded:
            self.send(data)

    def keep_alive(self, *_: object) -> None:
        """Note that its audio is being analysed."""
        self.active_at = time.monotonic()

    async def _send_all(self) -> None:
        with suppress(ConnectionError):
            while self._queue or self._ending is None:
                await self._wake.wait()
                self._wake.clear()
                past, self._past = self._past, ()
                for count, data in enumerate(past):
                    await self._socket.send_frame(data, WSMsgType.TEXT)
                    if not count % _MESSAGES_PER_TURN:
                        await asyncio.sleep(0)
                while self._queue:
                    data = self._queue.popleft()
                    self._queued_bytes -= len(data)
                    await self._socket.send_frame(data, WSMsgType.TEXT)
