import hashlib
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

REVISION = "a" * 40
WEIGHTS = bytes(range(256)) * 100
# The client is imported first, as a user's program may do, and its pauses between tries are skipped.
PROGRAM = f"""
import sys, time
from huggingface_hub import hf_hub_download
time.sleep = lambda seconds: None
from tonegraph.core.errors import TonegraphError
from tonegraph.models.download import download_weights
try:
    print(download_weights("maker/model", "{REVISION}"))
except TonegraphError as error:
    sys.exit(str(error))
"""


class Hub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append((self.path, self.headers["User-Agent"]))
        self.send_response(200)
        self.send_header("X-Repo-Commit", REVISION)
        self.send_header("ETag", hashlib.sha256(WEIGHTS).hexdigest())
        self.send_header("Content-Length", str(len(WEIGHTS)))
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(WEIGHTS[: self.server.cut_at])

    def log_message(self, *_):
        pass


@pytest.fixture
def hub():
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def download(hub, folder, cut_at=None):
    hub.cut_at = cut_at
    kept = {name: os.environ[name] for name in ("PATH", "PYTHONPATH", "SYSTEMROOT") if name in os.environ}
    environment = kept | {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HOME": str(folder)}
    environment["HF_HUB_DISABLE_PROGRESS_BARS"] = "1"
    command = [sys.executable, "-c", PROGRAM]
    return subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)


def test_a_cut_off_download_is_one_line_and_the_next_try_tells_the_hub_nothing_more(hub, tmp_path):
    (line,) = download(hub, tmp_path, cut_at=1000).stderr.splitlines()
    assert line.startswith("cannot download maker/model")
    assert Path(download(hub, tmp_path).stdout.strip()).read_bytes() == WEIGHTS
    for path, user_agent in hub.requests:
        assert path == f"/maker/model/resolve/{REVISION}/model.safetensors"
        assert "torch" not in user_agent
