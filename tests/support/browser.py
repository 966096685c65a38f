"""Headless Chromium, driven over its DevTools pipe. It reaches no host but this one."""

import base64
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import pytest

CHROMIUM = sys.platform != "win32" and (shutil.which("chromium") or shutil.which("google-chrome"))
DESKTOP, PHONE = (1280, 720), (360, 700)
_DEADLINE_S = 120
_FLAGS = [
    "--headless", "--disable-gpu", "--disable-dev-shm-usage", "--no-first-run", "--disable-extensions",
    "--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--remote-debugging-pipe", "--mute-audio",
    "--use-fake-device-for-media-stream", "--autoplay-policy=no-user-gesture-required", "--hide-scrollbars",
]  # fmt: skip


class Browser:
    """One tab. `problems` holds its script errors, and `requests` every URL that it asked for.

    Its microphone plays the WAV file `microphone` once.
    """

    def __init__(self, folder, microphone=None):
        self._downloads = Path(folder) / "downloads"
        flags = [*_FLAGS, f"--user-data-dir={folder}/profile"]
        flags += ["--no-sandbox"] if os.geteuid() == 0 else []
        flags += [f"--use-file-for-fake-audio-capture={microphone}%noloop"] if microphone else []
        # Chromium reads commands from descriptor 3, and answers on 4.
        command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 >&2', "sh", CHROMIUM, *flags]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        self._process = subprocess.Popen(command, **pipes)
        self._unread, self._tab, self._seen = b"", {}, set()
        self.problems, self.requests = [], []
        target = self.call("Target.createTarget", url="about:blank")
        self._tab = self.call("Target.attachToTarget", **target, flatten=True)
        for domain in ("Page", "Runtime", "Network", "Log"):
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)
        self.call("Page.setInterceptFileChooserDialog", enabled=True)
        self.call("Browser.setDownloadBehavior", behavior="allow", downloadPath=str(self._downloads))

    def __enter__(self):
        return self

    def __exit__(self, *failure):
        with self._process:
            self._process.terminate()

    def open(self, address, size=DESKTOP, dark=False):
        """Load a path or a URL in a window of `size`, which has a touch screen if it is narrow."""
        self.resize(size)
        scheme = {"name": "prefers-color-scheme", "value": "dark" if dark else "light"}
        self.call("Emulation.setEmulatedMedia", features=[scheme])
        self.problems, self.requests = [], []
        self._load("Page.navigate", url=address if isinstance(address, str) else address.absolute().as_uri())

    def reload(self):
        self._load("Page.reload")

    def resize(self, size, scale=1):
        (width, height), mobile = size, size[0] < 600
        self._width = width
        metrics = {"width": width, "height": height, "deviceScaleFactor": scale, "mobile": mobile}
        self.call("Emulation.setDeviceMetricsOverride", **metrics)
        self.call("Emulation.setTouchEmulationEnabled", enabled=mobile, maxTouchPoints=2)

    def run(self, script):
        answer = self.call("Runtime.evaluate", expression=script, returnByValue=True, awaitPromise=True)
        assert "exceptionDetails" not in answer, answer
        return answer["result"].get("value")

    def wait(self, script):
        """The script's value, once it is truthy."""
        deadline = time.monotonic() + _DEADLINE_S
        while not (value := self.run(script)):
            assert time.monotonic() < deadline, (script, self.text("body"), self.problems)
            time.sleep(0.03)
        return value

    def wait_for(self, selector, text=""):
        """Wait until a visible element that matches holds the text."""
        self.wait(f"{_visible(selector)}.some((node) => node.innerText.includes({json.dumps(text)}))")

    def each(self, selector, expression):
        """The expression's value for each visible `node` that matches."""
        return self.run(f"{_visible(selector)}.map((node) => {expression})")

    def texts(self, selector):
        return [" ".join(text.split()) for text in self.each(selector, "node.innerText")]

    def text(self, selector):
        return " ".join(self.texts(selector))

    def box(self, selector):
        return self.each(selector, "node.getBoundingClientRect().toJSON()")[0]

    def click(self, selector, text=""):
        """Click the first visible match that holds the text, with the mouse, as a user would."""
        found = f"{_visible(selector)}.find((node) => node.innerText.includes({json.dumps(text)}))"
        box = self.run(
            f"{found}.scrollIntoView({{block: 'nearest'}}), {found}.getBoundingClientRect().toJSON()"
        )
        self.click_at(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)

    def click_at(self, x, y):
        self.drag(x, y, x)

    def drag(self, x, y, to_x):
        steps = [("mousePressed", x), *([("mouseMoved", to_x)] if to_x != x else []), ("mouseReleased", to_x)]
        for kind, at in steps:
            self.call("Input.dispatchMouseEvent", type=kind, x=at, y=y, button="left", clickCount=1)

    def pinch(self, x, y, apart, to_apart):
        for kind, gap in (("Start", apart), ("Move", (apart + to_apart) / 2), ("Move", to_apart), ("End", 0)):
            fingers = [{"x": x + side * gap / 2, "y": y, "id": side + 1} for side in (-1, 1) if gap]
            self.call("Input.dispatchTouchEvent", type=f"touch{kind}", touchPoints=fingers)

    def press(self, *keys):
        for key in keys:
            typed = {"text": "\r", "windowsVirtualKeyCode": 13} if key == "Enter" else {}
            typed = {"windowsVirtualKeyCode": 9} if key == "Tab" else typed
            self.call("Input.dispatchKeyEvent", type="keyDown", key=key, **typed)
            self.call("Input.dispatchKeyEvent", type="keyUp", key=key)

    def type(self, selector, text):
        """Replace a field's text, and press Enter."""
        self.run(f"{_visible(selector)}.slice(0, 1).map((node) => (node.focus(), node.select()))")
        self.call("Input.insertText", text=text)
        self.press("Enter")

    def select(self, selector, label):
        self.run(f"""{{
            const [menu] = {_visible(selector)};
            menu.value = [...menu.options].find((option) => option.text === {json.dumps(label)}).value;
            menu.dispatchEvent(new Event("change"));
        }}""")

    def pick(self, *paths):
        """Answer the page's file dialog."""
        field = self.call("Runtime.evaluate", expression="document.querySelector('[type=file]')")["result"]
        files = [str(Path(path).absolute()) for path in paths]
        self.call("DOM.setFileInputFiles", files=files, objectId=field["objectId"])

    def drop(self, *paths):
        data = {"items": [], "files": [str(Path(path).absolute()) for path in paths], "dragOperationsMask": 1}
        for kind in ("dragEnter", "dragOver", "drop"):
            self.call("Input.dispatchDragEvent", type=kind, x=100, y=100, data=data)

    def download(self, selector, folder):
        """Click, and move the file that the page then saves into `folder`."""
        self.click(selector)
        deadline = time.monotonic() + _DEADLINE_S
        while not (done := list(self._downloads.glob("*.csv"))) or list(self._downloads.glob("*.crdownload")):
            assert time.monotonic() < deadline, self.problems
            time.sleep(0.03)
        return Path(shutil.move(done[0], Path(folder) / done[0].name))

    def time_in_view(self):
        """The seconds at the timeline's left and right edges."""
        return self.each("#timeline", "[+node.dataset.from, +node.dataset.to]")[0]

    def timeline_point(self, time, lane=0):
        """Where a time is in a speaker's lane."""
        start, end = self.time_in_view()
        box = self.each(".lane .plot", "node.getBoundingClientRect().toJSON()")[lane]
        return box["x"] + box["width"] * (time - start) / (end - start), box["y"] + box["height"] / 2

    def cut_off(self):
        """The text of whatever sticks out of the window or is clipped by its own box."""
        width = self._width
        clipped = "node.clientWidth && node.scrollWidth > node.clientWidth + 1"
        hidden = f"node.getBoundingClientRect().right > {width} || ({clipped})"
        parts = "body :is(h1, h2, h3, p, li, li > *, .name, .card, a, button)"
        return [text for text in self.each(parts, f"({hidden}) && node.innerText") if text]

    def screenshot(self, whole=False):
        """A PNG of the window, or of the whole page."""
        width, height = self.run("[innerWidth, Math.ceil(document.body.getBoundingClientRect().height)]")
        if whole:
            self.resize((width, height))
        return base64.b64decode(self.call("Page.captureScreenshot")["data"])

    def pdf(self):
        return base64.b64decode(self.call("Page.printToPDF")["data"])

    def call(self, method, **params):
        self._process.stdin.write(
            json.dumps({"id": 1, "method": method, "params": params} | self._tab).encode() + b"\0"
        )
        self._process.stdin.flush()
        while "id" not in (message := self._receive()):
            pass
        assert "result" in message, message
        return message["result"]

    def _load(self, method, **params):
        self._seen.clear()
        self.call(method, **params)
        while not self._seen & {"Page.loadEventFired", "Page.navigatedWithinDocument"}:
            self._receive()

    def _receive(self):
        while b"\0" not in self._unread:
            data = self._process.stdout.read1(1 << 20)
            assert data, "Chromium ended"
            self._unread += data
        text, _, self._unread = self._unread.partition(b"\0")
        message = json.loads(text)
        method, params = message.get("method"), message.get("params")
        self._seen.add(method)
        # A refused request is no problem: it is the page's to handle, and some tests cause one.
        logged = method == "Log.entryAdded" and params["entry"]["source"] in ("security", "javascript")
        if logged or method == "Runtime.exceptionThrown":
            self.problems.append(params)
        elif method == "Network.requestWillBeSent" and not params["request"]["url"].startswith("data:"):
            self.requests.append(params["request"]["url"])
        return message


def _visible(selector):
    return f"[...document.querySelectorAll({json.dumps(selector)})].filter((node) => node.checkVisibility())"


@pytest.fixture(scope="session")
def chromium(tmp_path_factory, call):
    if not CHROMIUM:
        pytest.skip("needs Chromium or Chrome")
    with Browser(tmp_path_factory.mktemp("chromium"), microphone=call) as tab:
        yield tab


@pytest.fixture
def browser(chromium):
    """The one Chromium of the test run. A script error on the last page fails the test."""
    yield chromium
    chromium.run("location.protocol === 'file:' && localStorage.clear()")
    problems = chromium.problems
    chromium.open("about:blank")
    assert problems == []
