import json

from msgspec.structs import asdict, replace

from tonegraph.stream import Utterance
from tonegraph.stream.events import encode
from tonegraph.stream.server.history import History


def kept(events, **limit):
    history = History(**limit)
    for event in events:
        history.add(event, encode(event))
    return [(session, kind, json.loads(data)["seq"]) for session, kind, data in history.events()]


def utterances(update, count, session="a"):
    return [Utterance(**asdict(update) | {"seq": seq, "session": session}) for seq in range(count)]


def test_heartbeats_and_closed_updates_are_not_kept(status, update):
    events = [status(0), update, status(1), *utterances(update, 1), status(2), replace(update, seq=1)]
    assert [entry[1:] for entry in kept(events)] == [
        ("status", 0),
        ("utterance", 0),
        ("status", 2),
        ("update", 1),
    ]


def test_an_id_used_again_starts_anew(status, update):
    assert kept([status(), *utterances(update, 3), status()]) == [("a", "status", 0)]


def test_finished_sessions_go_first_and_then_the_start_of_the_longest(status, update):
    old = [status(session="old"), replace(status(1, "old"), state="finished")]
    events = [
        status(session="short"),
        *utterances(update, 2, "short"),
        *old,
        status(),
        *utterances(update, 200),
    ]
    entries = kept(events, max_bytes=20_000)
    assert [session for session, *_ in entries[:4]] == ["short", "short", "short", "a"]
    assert (entries[3][1:], entries[-1][1:]) == (("status", 0), ("utterance", 199))
    assert 20 < len(entries) < 50
