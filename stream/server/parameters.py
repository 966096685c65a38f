"""What a client may choose in a query string. No path, profile or model is among it."""

import re
from typing import Annotated, Any

import msgspec
from aiohttp import web
from msgspec import Meta

from ...core.timing import MIN_RATE
from ..pipeline.encodings import ENCODINGS
from .limits import MAX_CHANNELS, MAX_RATE, POLICY, Refusal

_SESSION = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,127}")
_FLAGS = {"": True, "yes": True, "on": True, "no": False, "off": False}


class Parameters(msgspec.Struct, kw_only=True, forbid_unknown_fields=True):
    """Those of an upload. `source` is only a title."""

    session: str | None = None
    source: Annotated[str, Meta(max_length=255)] = "upload"
    speakers: Annotated[str, Meta(max_length=8)] = "auto"
    split_channels: bool = False

    def options(self) -> dict[str, Any]:
        """For the worker."""
        return {name: value for name, value in msgspec.structs.asdict(self).items() if name != "session"}


class StreamParameters(Parameters, kw_only=True):
    """Those of /v1/stream."""

    sample_rate: Annotated[float, Meta(ge=MIN_RATE, le=MAX_RATE)]
    source: Annotated[str, Meta(max_length=255)] = "stream"
    encoding: str = "s16le"
    channels: Annotated[int, Meta(ge=1, le=MAX_CHANNELS)] = 1
    meter: bool = False


class EventParameters(msgspec.Struct, forbid_unknown_fields=True):
    """Those of /v1/events. The first two are lists, with commas."""

    session: str = ""
    types: str = ""
    history: bool = False


def parse[P: msgspec.Struct](request: web.Request, kind: type[P]) -> P:
    """The request's parameters. Raises Refusal for one that is unknown, repeated or out of range."""
    query: dict[str, Any] = {}
    for name in set(request.query) - {"token"}:
        values = request.query.getall(name)
        if len(values) > 1 and kind is not EventParameters:
            raise Refusal(POLICY, f"{name} is given twice")
        value = ",".join(values)
        if name in ("split_channels", "meter", "history"):
            query[name] = _FLAGS.get(value.lower(), value.lower())
        else:
            query[name] = value.lower() if name in ("encoding", "speakers", "types") else value
    try:
        parameters = msgspec.convert(query, kind, strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        said = str(error).replace("Object ", "").replace("`$.", "`").replace("field", "parameter")
        raise Refusal(POLICY, f"bad query: {said}") from None
    if isinstance(parameters, Parameters):
        check_session(parameters.session)
    if isinstance(parameters, StreamParameters) and parameters.encoding not in ENCODINGS:
        raise Refusal(POLICY, f"encoding is not one of {', '.join(ENCODINGS)}")
    return parameters


def check_session(name: str | None) -> None:
    """Refuse an id that would not be safe in a file's name."""
    if name is not None and not _SESSION.fullmatch(name):
        raise Refusal(POLICY, "a session id is up to 128 letters, digits, _ . and -, from a letter or digit")
