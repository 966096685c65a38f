"""Draw docs/report.png and docs/dashboard.png in Chromium, from what the shipped model makes of a clip.

Usage: python docs/make_page_pictures.py [AUDIO] [--at SECONDS]   (the default is the demo clip)

The dashboard is caught at --at: by default during the last alert, or else near the end of the talk.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

from tonegraph.cli.commands.demo import CLIP
from tonegraph.cli.web_outlet import Page
from tonegraph.stream import Monitor

DOCS = Path(__file__).parent
sys.path.append(str(DOCS.parent / "tests"))
from support.browser import Browser  # noqa: E402

WIDTH = 1280


def draw_report(browser, audio, folder):
    page = folder / "report.html"
    command = [sys.executable, "-m", "tonegraph.cli", "report", audio, "--alert", "angry", "--output", page]
    subprocess.run(command, check=True)
    browser.open(page, (WIDTH, 1020))
    browser.run("document.querySelector('#moments button')?.click(), scrollTo(0, 0)")
    browser.press("0")
    (DOCS / "report.png").write_bytes(browser.screenshot())


def draw_dashboard(browser, audio, at):
    events = list(Monitor().analyse(audio, alerts=["angry"]))
    updates = [event.end for event in events if event.type == "update"]
    raised = [event.end + 1 for event in events if event.type == "alert" and event.state == "raised"]
    at = max(end for end in updates if end <= (at or (raised or updates[-4:-3])[-1]))
    last = max(n for n, event in enumerate(events) if event.type == "update" and event.end == at)
    for event in events:
        event.source = Path(audio).name
    with Page(port=0) as page:
        browser.open(page.link, (WIDTH, 900))
        browser.wait_for("#welcome")
        page.send(events[: last + 1])
        browser.wait_for(".speaker-card.speaking")
        (DOCS / "dashboard.png").write_bytes(browser.screenshot(whole=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("audio", nargs="?", default=CLIP)
    parser.add_argument("--at", type=float)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, Browser(folder) as browser:
        draw_report(browser, arguments.audio, Path(folder))
        draw_dashboard(browser, arguments.audio, arguments.at)


if __name__ == "__main__":
    main()
