import io
import json
import wave

import pytest

from support.server import until
from tonegraph.stream.events import encode


@pytest.fixture
def recording(pcm):
    with wave.open(file := io.BytesIO(), "wb") as writer:
        writer.setparams((1, 2, 16_000, 0, "NONE", ""))
        writer.writeframes(pcm)
    return file.getvalue()


def test_an_upload_gives_a_replays_events_and_readers_see_them(server, monitor, recording, tmp_path):
    (path := tmp_path / "a.wav").write_bytes(recording)
    replayed = [json.loads(encode(e)) | {"source": "mine"} for e in monitor.analyse(path, session="upload")]
    with server.connect("/v1/events", token=server.token, session="upload") as reader:
        reply = server.request("/v1/analyse?session=upload&source=mine", recording)
        assert reply.events == replayed == until(reader, state="finished")


def test_a_form_may_carry_the_recording(server, recording):
    head = b'--cut\r\nContent-Disposition: form-data; name="file"; filename="a.wav"\r\n\r\n'
    headers = {"Content-Type": "multipart/form-data; boundary=cut"}
    reply = server.request("/v1/analyse", head + recording + b"\r\n--cut--\r\n", headers)
    assert reply.events[-1]["time"] == 8


@pytest.mark.parametrize(
    ("query", "body", "status"),
    [
        ("", b"", 400),
        ("", b"not audio" * 100, 400),
        ("?baseline=calm.wav", b"x", 400),
        ("", [bytes(600_000)] * 2, 413),
    ],
    ids=["empty", "text", "path", "chunked and too big"],
)
def test_a_bad_upload_gets_one_line(server, query, body, status):
    reply = server.request(f"/v1/analyse{query}", body)
    assert (reply.status, reply.text.count("\n")) == (status, 1)


def test_a_stated_size_past_the_limit_is_refused_before_the_body(server):
    assert server.request("/v1/analyse", b"", {"Content-Length": "2000000"}).status == 413


def test_an_upload_cannot_name_a_file_or_pass_events_off_as_results(server, recording, tmp_path):
    (tmp_path / "a.wav").write_bytes(recording)
    log = server.request("/v1/analyse", recording).text
    for body in (f"ffconcat version 1.0\nfile '{tmp_path / 'a.wav'}'\n", log):
        assert server.request(f"/v1/analyse?source={tmp_path / 'a.wav'}", body.encode()).status == 400
