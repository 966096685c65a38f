"""/v1/events: every session's events."""

import typing

from aiohttp import web

from ...events import Event
from ..client import Client
from ..hub import Reader
from ..limits import MAX_READERS, POLICY, TRY_LATER, Refusal
from ..parameters import EventParameters, parse
from ..pool import Pool

_TYPES = [kind.__struct_config__.tag for kind in typing.get_args(Event)]
_CAUGHT_UP = b'{"type":"caught_up"}'


async def converse(request: web.Request, client: Client, pool: Pool) -> None:
    """Send the past, if asked, and then each event as it comes."""
    parameters, hub = parse(request, EventParameters), pool.hub
    reader = Reader(client.send, _listed(parameters.session), _listed(parameters.types))
    if not reader.types <= set(_TYPES):
        raise Refusal(POLICY, f"types are among {', '.join(_TYPES)}")
    if len(hub.readers) >= MAX_READERS:
        raise Refusal(TRY_LATER, f"the server has {MAX_READERS} readers; try again later")
    if parameters.history:
        past = [data for session, kind, data in hub.history.events() if reader.wants(session, kind)]
        client.send_first([*past, _CAUGHT_UP])
    hub.readers.add(reader)
    try:
        refusal = await client.listen(_ignore(client))
    finally:
        hub.readers.remove(reader)
    if refusal is not None:
        raise refusal


async def _ignore(client: Client) -> None:
    async for _ in client.messages():
        pass


def _listed(text: str) -> frozenset[str]:
    return frozenset(filter(None, map(str.strip, text.split(","))))
