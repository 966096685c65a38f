import json
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.server import END, WAIT_S, receive, until, until_closed
from tonegraph.stream import read_log
from tonegraph.stream.events import encode


def rounded(value):
    """Company in a batch may change float rounding."""
    if isinstance(value, dict):
        return {name: rounded(item) for name, item in value.items()}
    return pytest.approx(value, abs=2e-3, rel=2e-3) if isinstance(value, float) else value


def expected(monitor, audio, session, **options):
    stream = monitor.stream(session=session, **options)
    return [rounded(json.loads(encode(event))) for event in stream.push(audio) + stream.flush()]


def test_sessions_at_once_give_the_apis_events_whatever_their_frames(server, monitor, pcm, mulaw):
    calls = {
        "odd": (pcm, 641, {}),
        "whole": (pcm, len(pcm), {"speakers": 1}),
        "phone": (mulaw, 160, {"sample_rate": 8_000, "encoding": "mulaw"}),
    }
    with ThreadPoolExecutor(len(calls)) as pool:
        replies = {
            name: pool.submit(server.stream, audio, frame, session=name, **options)
            for name, (audio, frame, options) in calls.items()
        }
    for name, (audio, _, options) in calls.items():
        events, code, _ = replies[name].result()
        assert (events, code) == (expected(monitor, audio, name, **options), 1000)
        assert any(event["type"] == "utterance" for event in events)


def test_events_come_while_the_audio_does_and_a_meter_only_if_asked(server, pcm):
    with server.connect("/v1/stream", sample_rate=16_000, meter="true") as client:
        client.send(pcm[:64_000])
        until(client, type="update")
        assert until(client, type="status")[-1]["level_db"] > -60


def test_a_client_that_vanishes_still_gets_a_finished_log(server, log_dir, pcm):
    with server.connect("/v1/events", token=server.token, session="gone", types="utterance,status") as reader:
        with server.connect("/v1/stream", sample_rate=16_000, session="gone") as client:
            client.send(pcm[:64_000])
            until(client, type="update")
            client.socket.shutdown(socket.SHUT_RDWR)
        assert [event["type"] for event in until(reader, state="finished")] == [
            "status",
            "utterance",
            "status",
        ]
    deadline = time.monotonic() + WAIT_S
    while not any(b"finished" in path.read_bytes() for path in log_dir.glob("*-gone.jsonl")):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    (log,) = log_dir.glob("*-gone.jsonl")
    assert {event.type for event in read_log(log)} == {"status", "update", "utterance", "motif"}
    assert sys.platform == "win32" or log.stat().st_mode & 0o077 == 0


def test_a_late_reader_gets_the_past_and_then_the_present(server, pcm):
    sent = server.stream(pcm, session="past").events
    with server.connect("/v1/events", token=server.token, session="past,present", history="true") as reader:
        past = until(reader, type="caught_up")[:-1]
        assert [e for e in past if e["type"] != "motif"] == [
            e for e in sent if e["type"] in ("status", "utterance")
        ]
        assert server.stream(pcm[:64_000], session="present").events == until(reader, state="finished")


@pytest.mark.parametrize(
    ("query", "cause"),
    [
        ({"sample_rate": "nan"}, "sample_rate"),
        ({"channels": 99}, "channels"),
        ({"encoding": "opus"}, "s16le"),
        ({"speakers": 0}, "speakers"),
        ({"speakers": "9" * 5_000}, "speakers"),
        ({"session": "../escape"}, "session id"),
        ({"baseline": "calm.wav"}, "baseline"),
        ({"model": "fast"}, "model"),
    ],
)
def test_a_bad_parameter_is_named(server, query, cause):
    events, code, reason = server.stream(b"", **query)
    assert (events, code) == ([], 1008) and cause in reason


@pytest.mark.parametrize(
    ("message", "code", "cause"),
    [
        ("hello", 1007, "binary"),
        (b"OggS\0\2" + bytes(8_000), 1007, "Ogg"),
        (bytes(2**20 + 1), 1009, "at most"),
    ],
    ids=["text", "compressed", "too big"],
)
def test_a_bad_message_ends_its_own_session_and_no_other(server, message, code, cause):
    with (
        server.connect("/v1/stream", sample_rate=16_000) as good,
        server.connect("/v1/stream", sample_rate=16_000) as bad,
    ):
        bad.send(message)
        closed = until_closed(bad)
        assert (closed.code, closed.events[-1]["state"]) == (code, "finished") and cause in closed.reason
        good.send(END)
        assert until_closed(good).code == 1000


def test_audio_far_ahead_of_real_time_is_refused(server):
    closed = server.stream(bytes(8_000 * 1_000), 80_000, sample_rate=8_000, encoding="u8")
    assert closed.code == 1008 and "/v1/analyse" in closed.reason


def test_an_open_session_keeps_its_id(server):
    with server.connect("/v1/stream", sample_rate=16_000, session="mine") as owner:
        receive(owner)
        assert server.stream(b"", session="mine")[1:] == (1008, "the session mine is already open")
        assert server.metric("sessions") >= 1
