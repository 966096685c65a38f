import json
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import zmq
from hypothesis import given
from hypothesis import strategies as st

from tonegraph.core.errors import TonegraphError
from tonegraph.stream.network.endpoints import parse_endpoint
from tonegraph.stream.network.publisher import Publisher
from tonegraph.stream.network.subscriber import Loss, subscribe

PADDING = "x" * 4_000


def test_a_message_is_the_topic_and_then_json(endpoint, raw_socket, update):
    with Publisher(endpoint) as publisher:
        socket = raw_socket(zmq.SUB)
        socket.connect(endpoint)
        socket.subscribe("update")
        publisher.wait_for(1)
        publisher.send([update])
        topic, payload = socket.recv_multipart()
    assert topic == b"update"
    assert json.loads(payload)["probabilities"]["angry"] == 0.75


@pytest.mark.parametrize(
    ("typed", "address"),
    [
        ("5557", "tcp://127.0.0.1:5557"),
        (" LocalHost:5557 ", "tcp://127.0.0.1:5557"),
        ("TCP://127.0.0.2:*", "tcp://127.0.0.2:*"),
        ("tcp://[::1]:1", "tcp://[::1]:1"),
        ("ipc://events", "ipc://events"),
    ],
)
def test_local_endpoints_as_people_type_them(typed, address):
    assert parse_endpoint(typed) == (address, True)


@pytest.mark.parametrize("typed", ["", "tcp://127.0.0.1", "udp://127.0.0.1:1", "70000", "127.0.0.1:1;a:2"])
def test_what_is_not_an_endpoint_is_refused(typed):
    with pytest.raises(TonegraphError, match="is not an endpoint"):
        parse_endpoint(typed)


@given(st.text() | st.from_regex(r"(tcp://)?[0-9a-f.:\[\]*]{1,16}:\d{1,6}", fullmatch=True))
def test_only_loopback_ever_counts_as_local(typed):
    try:
        address, local = parse_endpoint(typed)
    except TonegraphError:
        return
    assert not local or address.startswith(("tcp://127.", "tcp://[", "ipc://"))


@pytest.mark.parametrize("host", ["*", "0.0.0.0", "[::]", "0", "192.0.2.1", "eth0", "127.0.0.1.invalid"])
def test_beyond_loopback_is_refused_without_keys_before_any_socket_exists(host, monkeypatch):
    monkeypatch.setattr(zmq, "Context", lambda: pytest.fail("a socket was about to be made"))
    with pytest.raises(TonegraphError, match="tonegraph keys"):
        Publisher(f"tcp://{host}:5556")


def test_ipc_on_windows_is_refused(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    for use in (Publisher, subscribe):
        with pytest.raises(TonegraphError, match="no ipc:// on Windows"):
            use("ipc://events")


def test_a_port_in_use_names_the_remedy(endpoint):
    with Publisher(endpoint), pytest.raises(TonegraphError, match=r"in use.*--publish"):
        Publisher(endpoint)


@pytest.mark.skipif(sys.platform == "win32", reason="needs Unix sockets")
def test_an_ipc_path_never_replaces_a_file(tmp_path):
    (tmp_path / "notes").write_text("mine")
    with pytest.raises(TonegraphError, match="not a socket"):
        Publisher(f"ipc://{tmp_path}/notes")
    assert (tmp_path / "notes").read_text() == "mine"


@pytest.mark.skipif(sys.platform == "win32", reason="needs Unix sockets")
def test_an_ipc_path_is_reused_only_once_its_monitor_has_gone(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Publisher("ipc://events"), pytest.raises(TonegraphError, match="in use"):
        Publisher("ipc://events")
    with Publisher("ipc://events") as again:
        assert again.endpoint == "ipc://events"


def test_lossless_publishing_refuses_ipc_which_can_lose_the_end(tmp_path):
    with pytest.raises(TonegraphError, match="use tcp://"):
        Publisher(f"ipc://{tmp_path}/events", lossless=True)


def test_one_subscriber_with_two_topics_counts_once(endpoint):
    with Publisher(endpoint) as publisher, ThreadPoolExecutor() as pool:
        waiting = pool.submit(publisher.wait_for, 2)
        with subscribe(endpoint, types=["update", "status"]):
            time.sleep(0.5)
            assert not waiting.done()
            with subscribe(endpoint, types="status"):
                waiting.result(60)


def test_lossless_publishing_waits_for_a_slow_subscriber_to_the_last_event(endpoint, status, receive):
    def publish():
        with Publisher(endpoint, lossless=True) as publisher:
            publisher.wait_for(1)
            publisher.send(status(seq, message=PADDING) for seq in range(6_000))

    with subscribe(endpoint) as subscription, ThreadPoolExecutor() as pool:
        publishing = pool.submit(publish)
        time.sleep(0.7)
        events = receive(subscription, 3_500)
        time.sleep(0.8)
        events += receive(subscription, 6_000 - len(events))
        publishing.result(60)
    assert [event.seq for event in events] == list(range(6_000))


def test_a_stalled_subscriber_blocks_nothing_and_learns_what_it_lost(endpoint, status, receive):
    sent = iter(range(10**6))
    with Publisher(endpoint) as publisher, subscribe(endpoint) as subscription:
        publisher.wait_for(1)
        publisher.send(status(next(sent), message=PADDING) for _ in range(8_000))
        items = []
        while not items or isinstance(items[-1], Loss) or items[-1].seq < 8_000:
            items += receive(subscription, 1, lambda: publisher.send([status(next(sent))]))
    losses = [item.count for item in items if isinstance(item, Loss)]
    assert losses
    assert sum(losses) == subscription.lost == items[-1].seq + 1 - (len(items) - len(losses))


@pytest.mark.parametrize("lossless", [False, True])
def test_a_stalled_subscriber_cannot_hang_the_exit(endpoint, status, lossless):
    interrupted = threading.Event()
    with (
        subscribe(endpoint),
        Publisher(endpoint, lossless=lossless, cancelled=interrupted.is_set) as publisher,
    ):
        publisher.wait_for(1)
        threading.Timer(0.3, interrupted.set).start()
        publisher.send(status(seq, message=PADDING) for seq in range(8_000))
    with Publisher(endpoint) as again:
        assert again.endpoint == endpoint
