"""What needs a server of its own: its workers, its signals, its options."""

import os
import signal
import ssl
import sys
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
import trustme

from support.server import END, WAIT_S, receive, serving, until, until_closed
from tonegraph.stream import read_log, subscribe


@pytest.mark.skipif(sys.platform != "linux", reason="finds the workers in /proc")
def test_workers_share_sessions_and_outlive_one_another_until_sigterm(tmp_path, pcm, endpoint, monitor):
    alerts = [f"--alert={label}:0.2" for label in monitor.labels]
    options = ["--workers", 2, "--max-sessions", 2, "--log-dir", tmp_path, "--publish", endpoint, *alerts]
    with serving(*options) as server, subscribe(endpoint) as subscription, ExitStack() as stack:
        reader = stack.enter_context(server.connect("/v1/events", token=server.token))
        clients = [stack.enter_context(server.connect("/v1/stream", sample_rate=16_000)) for _ in range(2)]
        names = [receive(client)["session"] for client in clients]
        assert server.stream(b"")[1:] == (1013, "the server is full; try again later")
        assert server.metric("sessions_refused_total") == 1

        tasks = Path(f"/proc/{server.process.pid}/task").iterdir()
        workers = [int(pid) for task in tasks for pid in (task / "children").read_text().split()]
        assert len(workers) == 2
        os.kill(workers[0], signal.SIGKILL)
        lost = names.index(until(reader, state="finished")[-1]["session"])
        assert until_closed(clients[lost]).code == 1011

        survivor = clients[1 - lost]
        survivor.send(pcm[:64_000])
        until(survivor, type="update")
        server.process.send_signal(signal.SIGTERM)
        events, code, _ = until_closed(survivor)
        assert (code, events[-1]["state"], events[-1]["time"]) == (1001, "finished", 2)
        assert {"utterance", "alert"} <= {event["type"] for event in events}
        assert until_closed(reader).events[-1] == events[-1]
        assert server.process.wait(WAIT_S) == 0
        assert any(event.type == "utterance" for event in subscription.receive(WAIT_S))
    assert [list(read_log(log))[-1].state for log in tmp_path.iterdir()] == ["finished"] * 2
    assert not any(Path(f"/proc/{pid}").exists() for pid in workers)


def test_tls_a_lasting_token_and_the_idle_limit(tmp_path):
    authority, context = trustme.CA(), ssl.create_default_context()
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(tmp_path / "site.pem")
    authority.configure_trust(context)
    with serving(
        "--tls-cert", tmp_path / "site.pem", "--idle-timeout", 2, TONEGRAPH_TOKEN="lasting"
    ) as server:
        assert "lasting" not in "".join(server.said)
        with server.connect("/v1/events", ssl=context, token="lasting") as reader:
            with server.connect("/v1/stream", ssl=context, sample_rate=8_000) as silent:
                assert until_closed(silent)[1:] == (1008, "idle: no audio for 2 s")
            time.sleep(0.5)
            with server.connect("/v1/stream", ssl=context, sample_rate=8_000, session="next") as client:
                client.send(END)
                assert until(reader, session="next", state="finished")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--alert", "furious"], "cannot alert on 'furious'"),
        (["--tls-cert", "missing.pem"], "cannot use missing.pem"),
        (["--public-url", "calls.example"], "https://"),
    ],
)
def test_a_bad_option_stops_it_with_one_line(tonegraph, options, cause):
    result = tonegraph("serve", "--port", 0, *options)
    assert result.status == 1 and cause in result.err.splitlines()[-1] and "listening" not in result.err


def test_a_port_in_use_is_named(tonegraph, server):
    assert "in use" in tonegraph("serve", "--port", server.address.partition(":")[2]).refusal
