"""/v1/analyse: a recording in, JSON Lines out. The recording is only ever in a worker's memory."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

import msgspec
from aiohttp import web

from ....core.errors import TonegraphError
from ..limits import GOING_AWAY, INTERNAL, MALFORMED, MAX_UPLOAD_S, POLICY, TOO_BIG, TRY_LATER, Refusal
from ..messages import Job
from ..parameters import Parameters, parse
from ..pool import STOPPING, Pool
from ..worker_process import WorkerLost, WorkerProcess

_PART_BYTES = 2 << 20
_STATUSES = {MALFORMED: 400, POLICY: 400, TOO_BIG: 413, INTERNAL: 500, TRY_LATER: 503, GOING_AWAY: 503}


class _Upload:
    def __init__(self, name: str, options: dict[str, Any], worker: WorkerProcess, pool: Pool) -> None:
        self._name, self._worker, self._pool, self._generation = name, worker, pool, worker.generation
        self._options: dict[str, Any] | None = options
        self.done = False

    async def advance(self, audio: bytes = b"", end: bool = False) -> bytes:
        """Hand over a part of the recording, or analyse its next stretch. Gives JSON Lines."""
        job, self._options = Job(self._name, audio, self._options, end=end), None
        try:
            (result,) = await self._worker.run([job], self._generation)
        except WorkerLost:
            self.done = True
            raise Refusal(INTERNAL, "the worker that had this recording stopped") from None
        self.done = result.done
        lines = b"".join(line + b"\n" for line in self._pool.hub.publish(result.events))
        if result.error is not None:
            raise Refusal(*result.error)
        return lines

    async def close(self) -> None:
        """Leave nothing in the worker, and no session unfinished."""
        if self._options is None and not self.done:
            with suppress(Refusal):
                await self.advance(end=True)
        self._pool.hub.abandon(self._name, "the analysis failed")


async def analyse(request: web.Request, pool: Pool) -> web.StreamResponse:
    """Answer with events as they come. A failure after the first is a last line of type `error`."""
    response = web.StreamResponse(headers={"Content-Type": "application/x-ndjson"})
    try:
        try:
            await _answer(request, response, pool)
        except Refusal as refusal:
            if not response.prepared:
                headers = {"Retry-After": "5"} if refusal.code == TRY_LATER else {}
                return web.Response(status=_STATUSES[refusal.code], text=f"{refusal}\n", headers=headers)
            line = msgspec.json.encode({"type": "error", "message": refusal.reason})
            await asyncio.wait_for(response.write(line + b"\n"), pool.limits.idle_s)
    except TimeoutError, ConnectionError:
        if request.transport is not None:
            request.transport.abort()
    return response


async def _answer(request: web.Request, response: web.StreamResponse, pool: Pool) -> None:
    parameters = parse(request, Parameters)
    _check_size(request.content_length or 0, pool)
    with pool.upload(parameters.session) as (name, worker):
        try:
            await worker.start()
        except TonegraphError as error:
            raise Refusal(INTERNAL, "the model cannot be loaded") from error
        upload = _Upload(name, parameters.options(), worker, pool)
        try:
            async for part in _parts(request, pool):
                await upload.advance(part)
            while not upload.done and request.transport is not None:
                stopping = pool.stopping
                if lines := await upload.advance(end=stopping):
                    await response.prepare(request)
                    await asyncio.wait_for(response.write(lines), pool.limits.idle_s)
                if stopping:
                    raise Refusal(GOING_AWAY, STOPPING)
        finally:
            await upload.close()


async def _parts(request: web.Request, pool: Pool) -> AsyncIterator[bytes]:
    """The body, or the first file of a form."""
    loop, size, part = asyncio.get_running_loop(), 0, bytearray()
    deadline = loop.time() + MAX_UPLOAD_S
    read: Any = request.content.readany
    try:
        if request.content_type == "multipart/form-data":
            async with asyncio.timeout(pool.limits.idle_s):
                field: Any = await (await request.multipart()).next()
            if not getattr(field, "filename", None):
                raise Refusal(MALFORMED, "send the recording as the body, or as a form's first field")
            read = field.read_chunk
        while chunk := await asyncio.wait_for(read(), min(pool.limits.idle_s, deadline - loop.time())):
            size += len(chunk)
            _check_size(size, pool)
            part += chunk
            if len(part) >= _PART_BYTES:
                yield bytes(part)
                part.clear()
    except TimeoutError:
        raise Refusal(POLICY, "the recording came too slowly") from None
    except (ValueError, web.RequestPayloadError) as error:
        raise Refusal(MALFORMED, "the request's body is malformed") from error
    if not size:
        raise Refusal(MALFORMED, "the body is empty: POST a recording")
    if part:
        yield bytes(part)


def _check_size(size: int, pool: Pool) -> None:
    if size > pool.limits.upload_mb * 1_000_000:
        raise Refusal(TOO_BIG, f"a recording may have at most {pool.limits.upload_mb} MB")
