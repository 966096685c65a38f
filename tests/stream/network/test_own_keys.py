import os
import socket
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import zmq
from typer.main import get_command

from tonegraph.cli.app import app
from tonegraph.core.errors import TonegraphError
from tonegraph.stream.network.encryption import create_keys
from tonegraph.stream.network.own_keys import own_monitor_keys, own_subscriber_keys
from tonegraph.stream.network.publisher import Publisher
from tonegraph.stream.network.subscriber import subscribe

pytestmark = pytest.mark.usefixtures("default_address")
posix = pytest.mark.skipif(sys.platform == "win32", reason="POSIX permissions")


@pytest.fixture
def as_another_user(monkeypatch, tmp_path):
    def call(function, *arguments):
        with monkeypatch.context() as patch:
            patch.setenv("TONEGRAPH_HOME", str(tmp_path / "another"))
            return function(*arguments)

    return call


def gets_nothing(subscription, publisher, event):
    deadline = time.monotonic() + 60
    while not subscription.refused:
        assert time.monotonic() < deadline
        publisher.send([event])
        if subscription.receive(0.02):
            return False
    return True


def test_the_same_user_follows_with_no_set_up_and_gets_each_event_once(default_address, status, receive):
    ways = [(), (default_address,), ("Default", default_address)]
    subscriptions = [subscribe(*endpoints) for endpoints in ways]
    with Publisher() as publisher:
        publisher.wait_for(len(ways))
        publisher.send(map(status, range(3)))
        for subscription in subscriptions:
            with subscription:
                assert receive(subscription, 3) + subscription.receive(0.1) == [*map(status, range(3))]
                assert (subscription.endpoints, subscription.refused) == ([default_address], [])


def test_another_user_gets_nothing(default_address, as_another_user, raw_socket, status, receive):
    with Publisher() as publisher, subscribe() as own:
        plain = raw_socket(zmq.SUB)
        plain.subscribe("")
        plain.connect(default_address)
        for endpoints in [(), (default_address,)]:
            with as_another_user(subscribe, *endpoints) as other:
                assert gets_nothing(other, publisher, status())
        assert receive(own, 1, lambda: publisher.send([status()]))
        assert not plain.poll(100)


def test_a_peer_from_before_zeromq_had_security_gets_nothing(default_address, status):
    """ZMTP 1.0 has no handshake, and its subscribers get every topic."""
    port = int(default_address.rpartition(":")[2])
    with Publisher() as publisher, socket.create_connection(("127.0.0.1", port), 60) as peer:
        peer.sendall(b"\x01\x00")
        received = b""
        while chunk := peer.recv(4096):
            received += chunk
            publisher.send([status()])
            assert b"status" not in received


@pytest.mark.parametrize("plain", [False, True])
def test_another_user_cannot_pose_as_the_monitor(default_address, as_another_user, status, plain):
    with as_another_user(Publisher, default_address if plain else "default") as other, subscribe() as own:
        assert gets_nothing(own, other, status())


def test_the_default_address_when_named_is_plain(default_address, raw_socket, status, receive):
    with Publisher(default_address) as publisher, subscribe(default_address) as subscription:
        plain = raw_socket(zmq.SUB)
        plain.subscribe("")
        plain.connect(default_address)
        publisher.wait_for(2)
        publisher.send([status()])
        assert plain.recv_multipart()[0] == b"status"
        assert receive(subscription, 1) == [status()]


def test_given_keys_replace_the_users_own(tmp_path, status, receive):
    create_keys(tmp_path / "keys", ["laptop"])
    publisher = Publisher(keys=tmp_path / "keys" / "monitor")
    with publisher, subscribe(keys=tmp_path / "keys" / "laptop") as subscription:
        assert receive(subscription, 1, lambda: publisher.send([status()]))
    assert not (tmp_path / "home").exists()


def test_programs_that_start_together_agree_on_the_keys(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        keys = set(pool.map(lambda _: (own_subscriber_keys() / "server.key").read_bytes(), range(8)))
    assert len(keys) == 1
    assert len(list((tmp_path / "home").iterdir())) == 1


@posix
def test_keys_that_others_could_read_or_could_have_made_are_refused(monkeypatch):
    folder = own_monitor_keys().parent
    folder.chmod(0o755)
    with pytest.raises(TonegraphError, match="other users may know"):
        Publisher()
    folder.chmod(0o700)
    monkeypatch.setattr(os, "getuid", lambda: folder.stat().st_uid + 1)
    with pytest.raises(TonegraphError, match="other users may know"):
        subscribe()


def test_without_a_home_the_default_is_refused_and_a_named_address_works(default_address, tmp_path):
    (tmp_path / "home").touch()
    with pytest.raises(TonegraphError, match="set TONEGRAPH_HOME"):
        Publisher()
    with Publisher(default_address), subscribe(default_address) as subscription:
        assert subscription.endpoints == [default_address]


def test_no_command_publishes_in_the_plain_unless_told_to():
    defaults = {
        name: option.default
        for name, command in get_command(app).commands.items()
        for option in command.params
        if "--publish" in option.opts
    }
    assert defaults["live"] == "default"
    assert set(defaults.values()) <= {"default", "off", None}
