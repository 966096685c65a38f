import subprocess
import sys
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from support.server import WAIT_S, serving

EXAMPLES = Path(__file__).parents[3] / "examples"


def test_the_python_example_prints_each_utterance(server, monitor, call):
    command = [sys.executable, EXAMPLES / "stream_wav.py", call, server.url]
    printed = subprocess.run(command, capture_output=True, text=True, timeout=WAIT_S, check=True).stdout
    expected = [f"{e.start} {e.speaker} {e.emotion}" for e in monitor.analyse(call) if e.type == "utterance"]
    assert expected and printed.splitlines() == expected


def test_the_browser_example_works_from_an_allowed_site_only(browser, server):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=EXAMPLES)) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        origin = f"http://127.0.0.1:{site.server_port}"
        browser.call("Browser.grantPermissions", origin=origin, permissions=["audioCapture"])
        browser.open(f"{origin}/microphone.html?server=ws://{server.address}")
        browser.click("#listen")
        browser.wait_for("li", "closed with 1006")
        with serving("--allow-origin", origin) as allowing:
            browser.open(f"{origin}/microphone.html?server=ws://{allowing.address}")
            browser.click("#listen")
            browser.wait_for("li", "S1")
            browser.click("#stop")
            browser.wait_for("li", "finished")
        site.shutdown()
