"""Headless Chromium, driven over its DevTools pipe. It resolves no host name."""

import json
import shutil
import subprocess
import sys

CHROMIUM = sys.platform != "win32" and (shutil.which("chromium") or shutil.which("google-chrome"))
_FLAGS = [
    "--headless", "--no-sandbox", "--disable-gpu", "--disable-dev-shm-usage", "--no-first-run",
    "--disable-background-networking", "--disable-component-update", "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND", "--remote-debugging-pipe", "--window-size=1280,1200",
]  # fmt: skip


class Browser:
    """One tab. `problems` holds its script errors, and `requests` every URL that it asked for."""

    def __init__(self, profile):
        # Chromium reads commands from descriptor 3, and answers on 4.
        command = [
            "sh",
            "-c",
            'exec "$@" 3<&0 4>&1 >&2',
            "sh",
            CHROMIUM,
            *_FLAGS,
            f"--user-data-dir={profile}",
        ]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self._process = subprocess.Popen(command, **pipes)
        self._unread, self._tab = b"", {}
        self.problems, self.requests = [], []
        target = self.call("Target.createTarget", url="about:blank")
        self._tab = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Runtime", "Network", "Log"):
            self.call(f"{domain}.enable")

    def close(self):
        with self._process:
            self._process.terminate()

    def open(self, path):
        self.problems, self.requests = [], []
        self.call("Page.navigate", url=path.as_uri())
        self.run(
            "new Promise((go) => document.readyState === 'complete' ? go() : addEventListener('load', go))"
        )

    def run(self, script):
        answer = self.call("Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def text(self, element):
        return self.run(f"document.getElementById('{element}').innerText")

    def click(self, x, y):
        for kind in ("mousePressed", "mouseReleased"):
            self.call("Input.dispatchMouseEvent", type=kind, x=x, y=y, button="left", clickCount=1)

    def call(self, method, **params):
        self._process.stdin.write(
            json.dumps({"id": 1, "method": method, "params": params} | self._tab).encode() + b"\0"
        )
        self._process.stdin.flush()
        while "id" not in (message := self._receive()):
            if message["method"] in ("Runtime.exceptionThrown", "Log.entryAdded"):
                self.problems.append(message["params"])
            elif message["method"] == "Network.requestWillBeSent":
                self.requests.append(message["params"]["request"]["url"])
        return message["result"]

    def _receive(self):
        while b"\0" not in self._unread:
            data = self._process.stdout.read1(1 << 20)
            assert data, "Chromium ended"
            self._unread += data
        message, _, self._unread = self._unread.partition(b"\0")
        return json.loads(message)
