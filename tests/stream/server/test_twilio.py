import uuid

import pytest
from websockets.exceptions import InvalidStatus

from support.server import twilio_messages, twilio_signature, until, until_closed
from tonegraph.stream.server.routes.twilio import Tracks


def dial(server, ending="", token="12345"):
    return server.connect("/v1/twilio", twilio_signature(f"wss://{server.address}/v1/twilio{ending}", token))


def call(server, tracks, **losses):
    sid = f"CA{uuid.uuid4().hex}"
    with server.connect("/v1/events", token=server.token, session=sid) as reader, dial(server) as twilio:
        for message in twilio_messages(sid, tracks, **losses):
            twilio.send(message)
        assert until_closed(twilio) == ([], 1000, "")
        return until(reader, state="finished")


def turns(events, name):
    return [(e["start"], e["end"]) for e in events if e["type"] == "utterance" and e["speaker_name"] == name]


def test_each_track_is_a_speaker_even_if_it_sends_nothing_while_silent(server, mulaw):
    tracks = {"inbound": mulaw[:24_000] + b"\xff" * 40_000, "outbound": b"\xff" * 32_000 + mulaw[:32_000]}
    whole = call(server, tracks)
    assert turns(whole, "inbound")[-1][1] < 3.5 < turns(whole, "outbound")[0][0]
    sparse = call(server, tracks, lost=lambda track, ms: track == "outbound" and ms < 4_000)
    assert [turns(sparse, name) for name in tracks] == [turns(whole, name) for name in tracks]


def test_lost_frames_leave_later_times_true(server, mulaw):
    tracks = {"inbound": b"\xff" * 24_000 + mulaw[:32_000]}
    before = server.metric("dropped_audio_seconds_total")
    events = call(server, tracks, lost=lambda _, ms: 400 <= ms < 2_400 or ms == 2_600)
    assert [(e["time"], e["dropped_s"]) for e in events if e.get("state") == "gap"] == [(2.4, 2)]
    assert events[-1]["time"] == 7
    assert turns(events, "inbound")[0] == pytest.approx(turns(call(server, tracks), "inbound")[0], abs=0.1)
    assert server.metric("dropped_audio_seconds_total") - before == pytest.approx(2.02)


def test_only_twilios_signature_opens_the_path(server):
    with dial(server, ending="/"):
        pass
    for attempt in (lambda: dial(server, token="other"), lambda: server.connect("/v1/twilio")):
        with pytest.raises(InvalidStatus, match="403"):
            attempt()


@pytest.mark.parametrize(
    "change",
    [("x-mulaw", "x-alaw"), ('"payload": "', '"payload": "!'), ('"5"', '"-5"'), ('"start"', '"begin"')],
    ids=["format", "payload", "timestamp", "no start"],
)
def test_a_malformed_call_is_closed(server, change):
    with dial(server) as twilio:
        for message in list(twilio_messages("CA1", {"inbound": bytes(160)}))[
            : 2 if "alaw" in change[1] else 4
        ]:
            twilio.send(message.replace(*change))
        assert until_closed(twilio).code == 1007


class Recorded(bytearray):
    def feed(self, frames):
        self += frames


def test_jitter_and_repeats_add_nothing_and_a_late_track_loses_nothing():
    session = Recorded()
    tracks = Tracks(["inbound", "outbound"], session, pytest.fail)
    for name, sample in (("inbound", b"a"), ("outbound", b"b")):
        for ms in (5, 21, 21, 48, 59):
            tracks.add(name, ms, sample * 160)
    assert session == b"ab" * 640
