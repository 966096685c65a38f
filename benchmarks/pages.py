"""What the dashboard and the report cost a browser, with many sessions and with long ones.

Usage: python benchmarks/pages.py   (needs Chromium)

Times are CPU time of the tab's main thread, which is what makes a page stutter. The events are made up.
"""

import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

from reporting import header, row

from tonegraph.cli.report.page import render
from tonegraph.cli.report.sessions import condense
from tonegraph.cli.web_outlet import Page

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from support.browser import Browser
from support.made_up import LABELS, MadeUp

WINDOW = (1600, 1000)
LIVE_S, HOP_S, REPEATS = 5, 0.2, 10
PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


def conversation(name, minutes, speakers, updates):
    talk = MadeUp(name)
    for turn, start in enumerate(range(0, 60 * minutes, 4)):
        emotion = LABELS[turn % len(LABELS)] if turn % 5 == 0 else "neutral"
        talk.say(
            start, start + 3, f"S{turn % speakers + 1}", emotion, updates, text=f"The words of turn {turn}"
        )
    return talk


def metrics(browser):
    return {metric["name"]: metric["value"] for metric in browser.call("Performance.getMetrics")["metrics"]}


@contextmanager
def busy(browser, loading=False):
    """Milliseconds of the main thread. A new page starts its count afresh."""
    spent, before = SimpleNamespace(), 0 if loading else metrics(browser)["TaskDuration"]
    yield spent
    browser.run(PAINTED)
    spent.ms = 1000 * (metrics(browser)["TaskDuration"] - before)


def heap_mb(browser):
    browser.call("HeapProfiler.collectGarbage")
    return round(metrics(browser)["JSHeapUsedSize"] / 1e6)


def share_while_talking(browser, page, talks, from_s):
    """Percent of a core while everyone talks, at five updates a second each."""
    with busy(browser) as spent:
        for hop in range(round(LIVE_S / HOP_S)):
            emotion = LABELS[hop % len(LABELS)]
            page.send([event for talk in talks for event in talk.update(from_s + hop * HOP_S, "S1", emotion)])
            time.sleep(HOP_S)
    return spent.ms / LIVE_S / 10


def dashboard(browser, sessions, minutes):
    talks = [conversation(f"call {number}", minutes, 2, False) for number in range(sessions)]
    with Page(0) as page:
        page.send([event for talk in talks for event in talk.events])
        with busy(browser, loading=True) as opening:
            browser.open(page.link, WINDOW)
            browser.wait_for(".lane")
        following = share_while_talking(browser, page, talks, 60 * minutes)
        browser.click("#wall" if sessions > 1 else "#timeline button", "See all" if sessions > 1 else "All")
        everything = share_while_talking(browser, page, talks, 60 * minutes + LIVE_S)
        row(f"{sessions} × {minutes} min", round(opening.ms), following, everything, heap_mb(browser))
        browser.open("about:blank")


def report(browser, folder, recordings, minutes, speakers):
    (session,) = condense(conversation("talk.wav", minutes, speakers, True).events)
    path = folder / "report.html"
    path.write_bytes(render([session] * recordings, {}, [], False))
    with busy(browser, loading=True) as opening:
        browser.open(f"{path.as_uri()}#1", WINDOW)
    each = []
    for keys in (["ArrowRight"], ["1", "2"], ["+", "-"]):
        with busy(browser) as spent:
            for key in (keys * REPEATS)[:REPEATS]:
                browser.press(key)
                browser.run(PAINTED)
        each.append(round(spent.ms / REPEATS))
    size_mb = path.stat().st_size / 1e6
    row(
        f"{recordings} × {minutes} min, {speakers} speakers",
        size_mb,
        round(opening.ms),
        *each,
        heap_mb(browser),
    )
    browser.open("about:blank")


def main():
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, Browser(folder) as browser:
        browser.call("Performance.enable", timeDomain="threadTicks")
        header("Dashboard", "Opening, ms", "Following, % of a core", "All in view, %", "Heap, MB")
        for sessions, minutes in ((1, 1), (1, 480), (100, 30)):
            dashboard(browser, sessions, minutes)
        header(
            "Report", "Page, MB", "Opening, ms", "Stepping, ms", "Correcting, ms", "Zooming, ms", "Heap, MB"
        )
        for recordings, minutes, speakers in ((1, 5, 2), (1, 120, 12), (1, 480, 4), (30, 60, 2)):
            report(browser, Path(folder), recordings, minutes, speakers)


if __name__ == "__main__":
    main()
