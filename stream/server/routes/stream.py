"""/v1/stream: samples in, that session's events out."""

import asyncio
from collections.abc import Coroutine

import msgspec
from aiohttp import web

from ..client import Client
from ..limits import MALFORMED, Refusal
from ..live_session import LiveSession
from ..parameters import StreamParameters, parse
from ..pool import Pool


class _Command(msgspec.Struct):
    type: str


async def converse(request: web.Request, client: Client, pool: Pool) -> None:
    """One client's session, from its parameters to `finished`."""
    parameters = parse(request, StreamParameters)
    await pool.wait_until_started()
    session = pool.open(parameters.session, parameters.options(), client.deliver)
    await run_session(client, session, _read(client, session))


async def run_session(client: Client, session: LiveSession, reading: Coroutine[None, None, None]) -> None:
    """Read until either side ends the session, then flush it. Raises the Refusal that ended it, if any."""
    client.keep_alive()
    session.on_end = client.interrupt
    try:
        session.end(await client.listen(reading))
    finally:
        session.end()
        refusal = await asyncio.shield(session.done)
    if refusal is not None:
        raise refusal


async def _read(client: Client, session: LiveSession) -> None:
    async for message in client.messages():
        if isinstance(message, str):
            return _check_end(message)
        if session.feed(message):
            await session.room()


def _check_end(text: str) -> None:
    try:
        if msgspec.json.decode(text, type=_Command).type == "end":
            return
    except msgspec.DecodeError, RecursionError:
        pass
    raise Refusal(MALFORMED, 'send samples as binary frames; the only text frame is {"type": "end"}')
