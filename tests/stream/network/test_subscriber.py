import asyncio
import json
import signal
import sys

import pytest
import zmq
from hypothesis import given, settings
from hypothesis import strategies as st

from tonegraph.cli.outlets import Outlets
from tonegraph.stream.events import encode
from tonegraph.stream.network.publisher import Publisher
from tonegraph.stream.network.sub_socket import MAX_FRAME_BYTES
from tonegraph.stream.network.subscriber import Loss, subscribe

RUBBISH = [
    [b"status"],
    [b"status", b"{}", b"extra"],
    [b"status", b"\xff\xfe"],
    [b"update", b'{"type": "update", "seq": "one"}'],
    [b"status", b"[" * 100_000],
    [b"status", b" " * 2_000_000],
]


def bound(raw_socket, address="tcp://127.0.0.1:*"):
    socket = raw_socket(zmq.XPUB)
    socket.xpub_verbose = True
    socket.bind(address)
    return socket, socket.last_endpoint.decode()


def test_a_jump_in_seq_is_a_loss_but_joining_late_and_restarting_are_not(endpoint, status, receive):
    with Publisher(endpoint) as publisher, subscribe(endpoint) as subscription:
        publisher.wait_for(1)
        sent = [status(7), status(8), status(3, "b"), status(12), status(0), status(1)]
        publisher.send(sent)
        assert receive(subscription, 7) == [*sent[:3], Loss("a", "mic", "status", 3), *sent[3:]]


def test_types_pick_events(endpoint, status, update):
    with Publisher(endpoint) as publisher, subscribe(endpoint, types="update") as subscription:
        publisher.wait_for(1)
        publisher.send([status(), update])
        assert next(subscription) == update


def test_asyncio_receives_and_a_cancelled_wait_loses_nothing(endpoint, status):
    async def follow(publisher, subscription):
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(anext(subscription), 0.01)
        publisher.send([status(0), status(2)])
        items = []
        async for item in subscription:
            items.append(item)
            if len(items) == 3:
                subscription.close()
        return items

    with Publisher(endpoint) as publisher, subscribe(endpoint) as subscription:
        publisher.wait_for(1)
        items = asyncio.run(asyncio.wait_for(follow(publisher, subscription), 60))
    assert [item.type for item in items] == ["status", "loss", "status"]


def test_malformed_messages_are_counted_and_unknown_types_and_fields_ignored(raw_socket, status, receive):
    socket, endpoint = bound(raw_socket)
    with subscribe(endpoint) as subscription:
        socket.recv()
        newer = encode(status())[:-1] + b', "mood_ring": 1}'
        for frames in [*RUBBISH, [b"weather", b'{"type": "weather"}'], [b"status", newer]]:
            socket.send_multipart(frames)
        assert receive(subscription, 1) == [status()]
        assert subscription.malformed == len(RUBBISH)


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=4,
)


def test_whatever_arrives_is_shown_or_counted(raw_socket, status, update, capsys):
    socket, endpoint = bound(raw_socket)
    events = [json.loads(encode(event)) for event in (status(), update)]
    events += [events[1] | {"type": "utterance"}, events[0] | {"state": "finished"}]
    changed = st.sampled_from(events).flatmap(
        lambda event: st.dictionaries(st.sampled_from(sorted(event)), JSON, max_size=2).map(event.__or__)
    )
    marker = status(session="the marker")

    @settings(max_examples=200)
    @given(
        st.binary() | changed.map(lambda event: json.dumps(event).encode()), st.none() | st.integers(0, 300)
    )
    def send(payload, cut):
        socket.send_multipart([b"status", payload[:cut]])
        socket.send_multipart([b"status", encode(marker)])
        while (item := next(subscription)) != marker:
            outlets.send([] if isinstance(item, Loss) else [item])

    with subscribe(endpoint) as subscription, Outlets() as outlets:
        socket.recv()
        send()
    shown = capsys.readouterr().out
    assert subscription.malformed
    assert "angry" in shown
    assert shown.replace("\n", "").isprintable()


def test_the_connection_comes_back_after_a_frame_too_large_to_accept(raw_socket, status, receive):
    socket, endpoint = bound(raw_socket)
    with subscribe(endpoint) as subscription:
        socket.recv()
        socket.send_multipart([b"status", bytes(MAX_FRAME_BYTES + 1)])
        items = receive(subscription, 1, lambda: socket.send_multipart([b"status", encode(status())]))
        assert items[0] == status()
        assert subscription.malformed == 0


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_watch_follows_two_monitors_through_rubbish_and_a_restart(
    raw_socket, endpoint, status, spawn_python, tmp_path
):
    other, other_endpoint = bound(raw_socket)
    log = tmp_path / "log.jsonl"
    watch = spawn_python("-m", "tonegraph.cli", "watch", endpoint, other_endpoint, "--json", "--output", log)
    lines = []
    for session in ("before", "after"):
        with Publisher(endpoint) as publisher:
            publisher.wait_for(1)
            publisher.send([status(0, session)])
            lines.append(watch.stdout.readline())
    other.recv()
    for frames in [
        *RUBBISH,
        [b"status", encode(status(0, "other"))],
        [b"status", encode(status(5, "other"))],
    ]:
        other.send_multipart(frames)
    lines += [watch.stdout.readline(), watch.stdout.readline()]
    watch.send_signal(signal.SIGINT)
    rest, errors = watch.communicate(timeout=60)

    assert [json.loads(line)["session"] for line in lines] == ["before", "after", "other", "other"]
    assert (watch.returncode, rest, log.read_text()) == (130, "", "".join(lines))
    assert "lost 4 status event(s)" in errors
    assert "malformed" in errors
    assert "Traceback" not in errors
