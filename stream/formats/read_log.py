"""Events from JSON that anyone may have written: one message, or a saved log."""

import io
import json
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import msgspec

from ...core.errors import TonegraphError
from ...core.timing import MAX_CHANNELS
from ..events import VERSION, Alert, Estimate, Event, Mark, Status

MAX_EVENT_BYTES = 1 << 20
MAX_TIME_S = 1e9
MAX_DAMAGED_LINES = 100
# An array is read whole. This is about three days of speech.
MAX_ARRAY_CHARACTERS = 1 << 30
_LOG_START = re.compile(r"\s*(\[\s*)?\{")


class _Envelope(msgspec.Struct):
    type: str
    v: int = VERSION


_KNOWN_TYPES = {kind.__struct_config__.tag for kind in Event.__args__}
_events = msgspec.json.Decoder(Event)
_envelopes = msgspec.json.Decoder(_Envelope)


def decode_event(data: bytes | str) -> Event | None:
    """The event in one JSON object, or None for an unknown type. Anything else raises `TonegraphError`."""
    if len(data) > MAX_EVENT_BYTES:
        raise TonegraphError(f"an event is larger than {MAX_EVENT_BYTES >> 20} MB")
    try:
        try:
            event = _events.decode(data)
        except msgspec.ValidationError:
            envelope = _envelopes.decode(data)
            _check_version(envelope.v)
            if envelope.type not in _KNOWN_TYPES:
                return None
            raise
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise TonegraphError(f"not a tonegraph event ({ascii(str(error))[1:-1][:120]})") from error
    _check_version(event.v)
    if not _in_range(event):
        raise TonegraphError("an event has a time, a probability or a channel out of range")
    return event


def event_time(event: Event) -> float | None:
    """How far into its recording the event was made. A motif has no time."""
    if isinstance(event, Status | Mark):
        return event.time
    return event.end if isinstance(event, Estimate | Alert) else None


def is_log(name: str, head: bytes) -> bool:
    """Whether a file with this name and these first bytes is a log rather than a recording."""
    text = head[:256].decode(json.detect_encoding(head), "replace")
    return bool(_LOG_START.match(text)) or name.lower().endswith(".jsonl")


def read_log(path: str | os.PathLike[str]) -> Iterator[Event]:
    """The events of a log, in JSON Lines or as a JSON array.

    A last line cut off by a crash is left out. Other damaged lines are passed over, and reported by a
    `TonegraphError` after the last good event.
    """
    try:
        with Path(path).open("rb") as file:
            yield from parse_log(file, os.fspath(path))
    except OSError as error:
        raise TonegraphError(f"cannot read {path}: {error.strerror or error}") from error


def parse_log(file: io.BufferedReader, name: str) -> Iterator[Event]:
    """`read_log` for a file that is already open. The file is closed afterwards."""
    # Windows PowerShell saves redirected output as UTF-16.
    encoding = json.detect_encoding(head := file.peek(256)[:256])
    with io.TextIOWrapper(file, encoding, errors="replace") as text:
        if re.match(r"\s*\[\s*[{\]]", head.decode(encoding, "replace")):
            yield from _parse_lines(_array_lines(text.read(MAX_ARRAY_CHARACTERS + 1), name), name)
        else:
            yield from _parse_lines(iter(lambda: text.readline(MAX_EVENT_BYTES + 1), ""), name)


def _array_lines(text: str, name: str) -> Iterable[str]:
    """An array's elements, numbered as our own lines are: from 2."""
    if len(text) > MAX_ARRAY_CHARACTERS:
        raise TonegraphError(f"{name} is an array larger than 1 GB: write so long a log as .jsonl")
    try:
        elements = msgspec.json.decode(text, type=list[msgspec.Raw])
    except msgspec.DecodeError, RecursionError:
        # Cut off or damaged. As we write it, each line still holds an event.
        return (re.sub(r"^[\[\]]|,$", "", line) for line in io.StringIO(text))
    return ["", *(f"{bytes(element).decode()}\n" for element in elements)]


def _parse_lines(lines: Iterable[str], name: str) -> Iterator[Event]:
    found = False
    damaged: list[str] = []
    for number, line in enumerate(lines, 1):
        # Logs joined end to end keep their byte order marks.
        content = line.lstrip("\ufeff")
        if not content or content.isspace():
            continue
        try:
            event = decode_event(content)
        except TonegraphError as error:
            too_long = len(line) > MAX_EVENT_BYTES
            cut_off = found and not line.endswith("\n") and type(error.__cause__) is msgspec.DecodeError
            if not cut_off:
                damaged.append(f"line {number}: {error}")
            if too_long or len(damaged) >= MAX_DAMAGED_LINES:
                raise TonegraphError(f"{name}, {damaged[0]}; gave up at line {number}") from error
            continue
        if event is not None:
            found = True
            yield event
    if not found:
        cause = f", {damaged[0]}" if damaged else " holds no events"
        raise TonegraphError(f"{name}{cause}: give a log with one event a line, as --output writes it")
    if damaged:
        raise TonegraphError(f"{name}, {damaged[0]}; {len(damaged)} line(s) skipped, the rest was read")


def _check_version(version: int) -> None:
    if version != VERSION:
        raise TonegraphError(f"events of version {version} need a newer tonegraph")


def _in_range(event: Event) -> bool:
    if isinstance(event, Status):
        return all(0 <= time <= MAX_TIME_S for time in (event.time, event.dropped_s, event.duration_s or 0))
    if isinstance(event, Mark):
        return 0 <= event.time <= MAX_TIME_S
    if isinstance(event, Estimate):
        shares = (event.confidence or 0, *event.probabilities.values())
        if min(shares) < 0 or max(shares) > 1.001 or not 0 <= event.utterance < 1 << 63:
            return False
    if isinstance(event, Estimate | Alert):
        return 0 <= event.start <= event.end <= MAX_TIME_S and 0 <= (event.channel or 0) <= MAX_CHANNELS
    return True
