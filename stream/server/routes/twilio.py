"""/v1/twilio: Twilio Media Streams. Twilio takes no events back, so they go to the server's other outlets."""

from collections.abc import AsyncIterator, Callable
from typing import Annotated

import msgspec
from aiohttp import web

from ..client import Client
from ..limits import MALFORMED, Refusal
from ..live_session import LiveSession
from ..parameters import check_session
from ..pool import Pool
from .stream import run_session

_RATE = 8_000
_FRAME = 160
_SILENCE = b"\xff"
# A shorter loss is filled with silence, so that a dropped packet does not cut an utterance in two.
_GAP = _RATE // 10
# A track sends nothing while nothing plays on it. One this far behind the other is taken to be silent.
_SILENT_AFTER = _RATE // 2
_MAX_CALL_MS = 7 * 24 * 3_600_000
_TRACKS = ("inbound", "outbound")


class _Format(msgspec.Struct, rename="camel"):
    encoding: str = "audio/x-mulaw"
    sample_rate: int = _RATE
    channels: int = 1


class _Start(msgspec.Struct, rename="camel"):
    call_sid: str
    stream_sid: str = ""
    tracks: list[str] = msgspec.field(default_factory=lambda: ["inbound"])
    media_format: _Format = msgspec.field(default_factory=_Format)


class _Media(msgspec.Struct):
    timestamp: Annotated[int, msgspec.Meta(ge=0, le=_MAX_CALL_MS)]
    payload: bytes
    track: str = "inbound"


class _Message(msgspec.Struct):
    event: str
    start: _Start | None = None
    media: _Media | None = None


# Twilio writes numbers as strings.
_decoder = msgspec.json.Decoder(_Message, strict=False)


class _Track:
    def __init__(self) -> None:
        self.waiting = bytearray()
        self.timestamp = -1
        self.silent = False


class Tracks:
    """Lines a call's tracks up by their timestamps, as the channels of one stream."""

    def __init__(self, names: list[str], session: LiveSession, on_filled: Callable[[float], None]) -> None:
        self._tracks = {name: _Track() for name in names}
        self._session, self._on_filled = session, on_filled
        self._position = 0

    def add(self, name: str, timestamp_ms: int, samples: bytes) -> bool:
        """Take a frame, and say whether to await the session's `room`."""
        track = self._tracks.get(name)
        if track is None:
            raise Refusal(MALFORMED, "a media message names a track that the start message did not")
        if timestamp_ms <= track.timestamp:
            return False
        # In whole frames, so that jitter in the timestamps is not taken for loss.
        missing = round((timestamp_ms * _RATE / 1000 - self._position - len(track.waiting)) / _FRAME) * _FRAME
        if missing > 0:
            self._make_up(track, missing)
        start = len(track.waiting)
        track.waiting += samples
        track.timestamp, track.silent = timestamp_ms, False
        for other in self._tracks.values():
            if other.silent or start - len(other.waiting) > _SILENT_AFTER:
                # Only up to this frame, since the other's frame for the same moment may be next.
                other.silent, other.waiting = True, other.waiting.ljust(start, _SILENCE)
        return self._feed()

    def flush(self) -> None:
        """Feed what one track has and the other lacks."""
        longest = max(len(track.waiting) for track in self._tracks.values())
        for track in self._tracks.values():
            track.waiting = track.waiting.ljust(longest, _SILENCE)
        self._feed()

    def _make_up(self, track: _Track, missing: int) -> None:
        lost_by_all = len(track.waiting) + missing - max(len(each.waiting) for each in self._tracks.values())
        if lost_by_all >= _GAP:
            self.flush()
            self._session.skip(lost_by_all / _RATE)
            self._position += lost_by_all
        else:
            track.waiting += _SILENCE * missing
            if track.timestamp >= 0 and not track.silent:
                self._on_filled(missing / _RATE)

    def _feed(self) -> bool:
        waiting = [track.waiting for track in self._tracks.values()]
        count = min(map(len, waiting))
        frames = bytearray(count * len(waiting))
        for channel, samples in enumerate(waiting):
            frames[channel :: len(waiting)] = samples[:count]
            del samples[:count]
        self._position += count
        return self._session.feed(frames)


async def converse(_request: web.Request, client: Client, pool: Pool) -> None:
    """One call, from `start` to `stop`."""
    await pool.wait_until_started()
    client.keep_alive()
    messages = client.messages()
    starts: list[_Start] = []
    if refusal := await client.listen(_read_start(messages, starts)):
        raise refusal
    for start in starts:
        names = [name for name in _TRACKS if name in start.tracks]
        if not names or start.media_format != _Format():
            raise Refusal(MALFORMED, "expected inbound or outbound tracks of audio/x-mulaw, mono, at 8000 Hz")
        # A call may have several streams at once.
        name = f"{start.call_sid}.{start.stream_sid}" if pool.is_open(start.call_sid) else start.call_sid
        check_session(name)
        options = {
            "sample_rate": _RATE, "encoding": "mulaw", "channels": len(names), "split_channels": True,
            "speakers": 1, "channel_names": names, "source": f"twilio {start.call_sid}",
        }  # fmt: skip
        session = pool.open(name, options, client.keep_alive)
        tracks = Tracks(names, session, pool.metrics.dropped.inc)
        await run_session(client, session, _read_media(messages, tracks, session))


async def _read_start(messages: AsyncIterator[str | bytes], starts: list[_Start]) -> None:
    async for text in messages:
        message = _decode(text)
        if message.start is not None:
            return starts.append(message.start)
        if message.media is not None:
            raise Refusal(MALFORMED, "media came before the start message")


async def _read_media(messages: AsyncIterator[str | bytes], tracks: Tracks, session: LiveSession) -> None:
    try:
        async for text in messages:
            message = _decode(text)
            if media := message.media:
                if tracks.add(media.track, media.timestamp, media.payload):
                    await session.room()
            elif message.event == "stop":
                return
    finally:
        tracks.flush()


def _decode(text: str | bytes) -> _Message:
    try:
        return _decoder.decode(text)
    except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
        raise Refusal(MALFORMED, f"not a Media Streams message: {error}") from None
