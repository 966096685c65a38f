"""`tonegraph serve` as a real process, and clients for it on another library than its own."""

import base64
import hashlib
import hmac
import http.client
import json
import os
import queue
import re
import subprocess
import sys
import threading
from contextlib import closing, contextmanager, suppress
from typing import NamedTuple
from urllib.parse import urlencode

from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

WAIT_S = 180
END = '{"type": "end"}'


class Closed(NamedTuple):
    events: list
    code: int | None
    reason: str


class Reply(NamedTuple):
    status: int
    text: str
    headers: dict

    @property
    def events(self):
        return [json.loads(line) for line in self.text.splitlines()]


class Served:
    def __init__(self, process):
        self.process, self._lines, self.said = process, queue.SimpleQueue(), []
        threading.Thread(target=self._read, daemon=True).start()
        self.url = self.wait_to_say(r"listening on (\S+),")[1]
        self.link, self.token = self.wait_to_say(r"(http\S+token=(\S+))").groups()
        self.address = self.url.partition("//")[2]

    def _read(self):
        for line in self.process.stderr:
            self.said.append(line)
            self._lines.put(line)
        self._lines.put(None)

    def wait_to_say(self, pattern):
        while (line := self._lines.get(timeout=WAIT_S)) is not None:
            if match := re.search(pattern, line):
                return match
        raise AssertionError("".join(self.said))

    def connect(self, path, headers=None, ssl=None, **query):
        url = f"{self.url.replace('http', 'ws')}{path}{'?' if query else ''}{urlencode(query)}"
        options = {"proxy": None, "open_timeout": WAIT_S, "ping_interval": None, "max_queue": None}
        return connect(url, additional_headers=headers, ssl=ssl, **options)

    def stream(self, audio, frame=3_200, **query):
        with self.connect("/v1/stream", **{"sample_rate": 16_000} | query) as socket:
            with suppress(ConnectionClosed):
                for start in range(0, len(audio), frame):
                    socket.send(audio[start : start + frame])
                socket.send(END)
            return until_closed(socket)

    def request(self, path, body=None, headers=None, method=None):
        with closing(http.client.HTTPConnection(self.address, timeout=WAIT_S)) as connection:
            connection.request(method or ("GET" if body is None else "POST"), path, body, headers or {})
            response = connection.getresponse()
            return Reply(response.status, response.read().decode(), dict(response.headers))

    def metric(self, name):
        return float(re.search(rf"^tonegraph_{name} (\S+)$", self.request("/metrics").text, re.MULTILINE)[1])


@contextmanager
def serving(*arguments, **environment):
    inherited = {k: v for k, v in os.environ.items() if k not in ("TONEGRAPH_TOKEN", "TWILIO_AUTH_TOKEN")}
    command = [sys.executable, "-m", "tonegraph.cli", "serve", "--port", "0", *map(str, arguments)]
    process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, env=inherited | environment)
    try:
        server = Served(process)
        yield server
        process.terminate()
        process.wait(WAIT_S)
        assert "Traceback" not in "".join(server.said), "".join(server.said)
    finally:
        process.kill()
        process.wait()


def receive(socket):
    return json.loads(socket.recv(WAIT_S))


def until(socket, **fields):
    """The events up to the first that has these fields."""
    events = [receive(socket)]
    while not fields.items() <= events[-1].items():
        events.append(receive(socket))
    return events


def until_closed(socket):
    events = []
    with suppress(ConnectionClosed):
        while True:
            events.append(receive(socket))
    return Closed(events, socket.close_code, socket.close_reason)


def twilio_signature(url, auth_token):
    digest = hmac.new(auth_token.encode(), url.encode(), hashlib.sha1).digest()
    return {"X-Twilio-Signature": base64.b64encode(digest).decode()}


def twilio_messages(call, tracks, lost=lambda track, ms: False):
    """Twilio's side of a call, whose tracks map names to µ-law samples."""
    stream, ids = "MZ" + "0" * 32, {"accountSid": "AC" + "0" * 32, "callSid": call}
    media_format = {"encoding": "audio/x-mulaw", "sampleRate": 8000, "channels": 1}
    start = ids | {"streamSid": stream, "tracks": list(tracks), "mediaFormat": media_format}
    bodies = [("start", start | {"customParameters": {}}), ("dtmf", {"track": "inbound_track", "digit": "1"})]
    for chunk in range(max(map(len, tracks.values())) // 160):
        for track, samples in tracks.items():
            payload = base64.b64encode(samples[chunk * 160 : chunk * 160 + 160]).decode()
            if payload and not lost(track, chunk * 20):
                media = {"chunk": str(chunk + 1), "timestamp": str(chunk * 20 + 5), "payload": payload}
                bodies.append(("media", media | {"track": track}))
    yield json.dumps({"event": "connected", "protocol": "Call", "version": "1.0.0"})
    for number, (event, body) in enumerate([*bodies, ("stop", ids)], 1):
        yield json.dumps({"event": event, "sequenceNumber": str(number), event: body, "streamSid": stream})
