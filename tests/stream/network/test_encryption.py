import shutil
import sys
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st
from typer.testing import CliRunner

from tonegraph.cli.app import app
from tonegraph.core.errors import TonegraphError
from tonegraph.stream.network.encryption import create_keys
from tonegraph.stream.network.publisher import Publisher
from tonegraph.stream.network.subscriber import subscribe


@pytest.fixture
def keys(tmp_path):
    result = CliRunner().invoke(app, ["keys", str(tmp_path / "keys"), "laptop", "revoked"])
    assert result.exit_code == 0
    return tmp_path / "keys"


def test_only_a_listed_key_gets_anything(keys, tmp_path, endpoint, status, receive):
    create_keys(tmp_path / "elsewhere", ["stranger"])
    stranger = tmp_path / "elsewhere" / "stranger"
    shutil.copy(keys / "laptop" / "server.key", stranger)
    with Publisher(endpoint, keys / "monitor") as publisher:
        (keys / "monitor" / "allowed" / "revoked.key").unlink()
        unlisted = [subscribe(endpoint, keys=folder) for folder in (stranger, keys / "revoked", None)]
        with subscribe(endpoint, keys=keys / "laptop") as listed:
            deadline = time.monotonic() + 60
            while not all(subscription.refused for subscription in unlisted):
                assert time.monotonic() < deadline
                assert receive(listed, 1, lambda: publisher.send([status()]))[0] == status()
                assert not any(subscription.receive(0.02) for subscription in unlisted)
            assert not listed.refused
    for subscription in unlisted:
        subscription.close()


def test_a_subscriber_added_later_is_admitted_and_no_key_changes(keys, endpoint, status, receive):
    before = {path: path.read_bytes() for path in keys.rglob("*.key*")}
    with Publisher(endpoint, keys / "monitor") as publisher:
        create_keys(keys, ["phone"])
        with subscribe(endpoint, keys=keys / "phone") as subscription:
            assert receive(subscription, 1, lambda: publisher.send([status()]))
    with pytest.raises(TonegraphError, match="already has keys"):
        create_keys(keys, ["laptop"])
    assert all(path.read_bytes() == content for path, content in before.items())


@pytest.mark.skipif(sys.platform == "win32", reason="POSIX permissions")
def test_keys_are_private(keys):
    assert all(path.stat().st_mode & 0o077 == 0 for path in keys.rglob("*.key*"))


@pytest.mark.parametrize("name", ["../up", "Monitor", ""])
def test_unfit_subscriber_names_write_nothing(tmp_path, name):
    with pytest.raises(TonegraphError, match="cannot name"):
        create_keys(tmp_path / "keys", ["fine", name])
    assert not list(tmp_path.iterdir())


def test_the_wrong_folder_and_an_empty_allow_list_are_explained(keys, endpoint):
    with pytest.raises(TonegraphError, match="a publisher takes 'monitor'"):
        Publisher(endpoint, keys)
    shutil.rmtree(keys / "monitor" / "allowed")
    with pytest.raises(TonegraphError, match="lists no subscriber"):
        Publisher(endpoint, keys / "monitor")


@given(
    content=st.binary() | st.text().map(lambda key: f'public-key = "{key}"\nsecret-key = "{key}"'.encode())
)
@pytest.mark.parametrize("file", ["server.key", "client.key_secret"])
def test_a_damaged_certificate_is_refused(keys, endpoint, file, content):
    (keys / "laptop" / file).write_bytes(content)
    with pytest.raises(TonegraphError, match="not a CURVE certificate"):
        subscribe(endpoint, keys=keys / "laptop")
