"""The dashboard and the overlay in a real browser, against a real server."""

import io

import av
import pytest

from support.browser import PHONE
from support.made_up import MadeUp, meeting
from support.server import serving
from tonegraph.cli.web_outlet import Page


@pytest.fixture
def page():
    with Page(0) as server:
        yield server


@pytest.fixture(scope="module")
def server():
    with serving("--max-upload", 1) as process:
        yield process


def allow_microphone(browser, setting):
    browser.call("Browser.setPermission", permission={"name": "microphone"}, setting=setting)


def test_the_browsers_microphone_becomes_a_session(browser, server):
    allow_microphone(browser, "granted")
    browser.open(server.link)
    browser.click("#microphone")
    browser.wait_for(".speaker-card .verdict")
    assert browser.text("h1") == "microphone" and "Stop" in browser.text("#microphone")
    browser.wait("document.querySelector('#level').value > 0.2")
    browser.click("#microphone")
    browser.wait_for("#facts", "finished")
    browser.wait_for("#microphone", "Use my microphone")
    assert browser.text("#problems") == "" and "of speech" in browser.text(".verdict")
    assert all(url.removeprefix("blob:").startswith(server.url) for url in browser.requests)


def test_a_refused_microphone_is_explained(browser, page):
    allow_microphone(browser, "denied")
    browser.open(page.link)
    browser.click("#microphone")
    browser.wait_for("#problems", "Allow it")
    assert "Use my microphone" in browser.text("#microphone")


def test_dropped_files_are_analysed_or_explained(browser, server, call, tmp_path):
    (tmp_path / "notes.txt").write_text("not audio")
    (tmp_path / "huge.wav").write_bytes(bytes(1_100_000))
    browser.open(server.link)
    browser.drop(tmp_path / "notes.txt", tmp_path / "huge.wav", call)
    browser.wait_for("h1", "call.wav")
    browser.wait_for("#facts", "finished · 0:10")
    notes, huge = browser.texts("#problems p")
    assert "notes.txt is not audio" in notes and "huge.wav" in huge
    assert browser.texts(".lane") and browser.time_in_view() == [0, 10]


def test_a_verdict_has_its_own_percentage_and_fades(browser, page):
    talk = MadeUp()
    browser.open(page.link)
    browser.wait_for("#welcome", "microphone")
    talk.say(0, 1, "S1", "sad", probabilities={"sad": 0.3, "happy": 0.7})
    talk.motif("S1", baseline_settled=0.25)
    talk.status(clipping=True)
    page.send(talk.events)
    browser.wait_for(".speaker-card", "25% settled")
    assert browser.text(".verdict") == "sad 30%" and "arousal −0.50" in browser.text(".detail")
    browser.wait_for("#notes", "clipping")
    # No event says so: the page's own clock does.
    browser.wait_for(".speaker-card.fading", "silent for")
    assert browser.each(".estimate", "getComputedStyle(node).opacity < 0.5") == [True]
    page.send(talk.status(time=60))
    browser.wait_for(".verdict", "0:01 of speech")


def test_a_provisional_speaker_leaves_no_lane(browser, page):
    talk = MadeUp()
    browser.open(page.link)
    page.send(talk.events + talk.update(0, "S2"))
    browser.wait_for(".lane", "S2")
    page.send(talk.say(0, 1, "S1", updates=False))
    browser.wait_for(".lane", "S1")
    assert browser.texts(".lane") == browser.texts(".speaker-card h3") == ["S1"]


def test_a_name_stays_through_unsure_speech_until_another_voice_proves_to_own_it(browser, page):
    talk = MadeUp()
    talk.say(0, 1, "S1", speaker_name="Ann")
    talk.say(1, 2, "S1")
    page.send(talk.events)
    browser.open(page.link)
    browser.wait_for(".lane", "Ann")
    page.send(talk.say(2, 3, "S2", speaker_name="Ann"))
    browser.wait_for(".lane", "S1")
    assert browser.texts(".lane") == ["S1", "Ann"]


def test_an_alert_in_any_of_many_sessions_is_unmissable(browser, page):
    talks = [meeting(["Ann", "Bo"], 8, f"call {number}") for number in range(100)]
    page.send([event for talk in talks for event in talk.events])
    browser.open(page.link)
    browser.wait_for("#session-count", "100 live of 100")
    browser.run("scrollTo(0, 3000)")
    page.send(talks[7].alert("raised", 4, 7, "S2"))
    browser.wait_for("#alerts", "Bo keeps sounding angry")
    assert 0 <= browser.box("#alerts")["top"] < 20 and browser.run("document.title").startswith("⚠ 1 alert")
    browser.click("#alerts a")
    browser.wait_for(".speaker-card.alerted", "Bo")
    assert browser.text("h1") == "call 7"
    page.send(talks[7].alert("cleared", 4, 7.5, "S2"))
    browser.wait("document.title === 'tonegraph'")
    assert browser.text("#alerts") == "" and browser.each(".alert-span", "node.getBBox().width > 0")[1]
    browser.click("#wall")
    browser.wait("document.querySelector('#sessions').offsetWidth > 1000")


def test_the_timeline_goes_back_through_hours_and_stays_there(browser, page):
    talk = meeting(["Ann", "Bo"], 7200, outburst_at=80)
    page.send(talk.events)
    browser.open(page.link)
    browser.wait_for(".lane", "Ann")
    assert browser.time_in_view() == [7169, 7199]
    browser.press("g")
    browser.type(":focus", "1:24")
    browser.press("ArrowLeft")
    assert browser.text(".chosen .when, .chosen .verdict") == "at 1:20.0–1:23.0 angry 80%"
    view = browser.time_in_view()
    page.send(talk.say(7200, 7210))
    browser.wait_for("#facts", "2:00:10")
    assert browser.time_in_view() == view
    browser.press("Escape")
    assert browser.time_in_view() == [7180, 7210] and browser.texts(".speaker-card.chosen") == []


def test_it_reconnects_without_repeats_and_says_when_the_token_is_gone(browser, free_port, monkeypatch):
    talk = meeting(["Ann"], 8)
    monkeypatch.setenv("TONEGRAPH_TOKEN", "the same at each start")
    with Page(free_port) as page:
        page.send(talk.events)
        browser.open(page.link)
        browser.wait_for(".lane", "Ann")
    browser.wait_for("#connection-note", "is lost")
    assert browser.texts(".lane") == ["Ann"]
    with Page(free_port) as page:
        page.send([*talk.events, *talk.say(8, 11), *talk.finish()])
        browser.wait_for(".verdict", "0:09 of speech")
        assert browser.text("#connection, #connection-note") == "connected"
    monkeypatch.delenv("TONEGRAPH_TOKEN")
    with Page(free_port):
        browser.wait_for("#connection-note", "no longer takes this link's token")


def test_a_dark_phone_shows_users_text_whole_and_as_text(browser, page):
    name = "<img src=x>" + "a_long_name_" * 6
    talks = [MadeUp(name, session=session) for session in ("__proto__", '"><#/%')]
    for talk in talks:
        talk.say(0, 1, "S1", "constructor", speaker_name=name)
        talk.alert("raised", 0, 1, rule=name)
        page.send(talk.events)
    browser.open(page.link, PHONE, dark=True)
    browser.wait_for("#session-count", "2 live")
    assert browser.cut_off() == [] and browser.run("document.images.length") == 0
    assert browser.text("h1") == browser.text(".lane") == name
    assert browser.each("body", "getComputedStyle(node).backgroundColor") == ["rgb(15, 19, 24)"]
    browser.run("document.querySelector('#alerts a').focus()")
    browser.press("Enter")
    browser.wait("document.querySelector('[aria-current=true]').hash === '#__proto__'")


def test_the_overlay_is_a_badge_on_nothing(browser, page):
    def opacities():
        with av.open(io.BytesIO(browser.screenshot())) as png:
            return next(png.decode()).to_ndarray(format="rgba")[..., 3]

    talk, other = MadeUp(session="wanted"), MadeUp(session="other")
    browser.open(page.link.replace("/?", "/overlay?") + "&session=wanted&speaker=ann", (600, 220), dark=True)
    browser.call("Emulation.setDefaultBackgroundColorOverride", color={"r": 0, "g": 0, "b": 0, "a": 0})
    assert not opacities().any()
    talk.say(0, 1, "S1", "angry", speaker_name="Ann")
    talk.say(1, 2, "S2", "happy")
    talk.alert("raised", 0, 1)
    other.say(0, 1, "S1", "sad", speaker_name="Ann")
    page.send(talk.events + other.events)
    browser.wait_for("#badge.alerted", "angry 80%")
    browser.wait("getComputedStyle(document.querySelector('#badge')).opacity > 0.9")
    assert browser.text("#name") == "⚠ Ann" and browser.each("#meter", "node.ariaValueNow") == ["0.8"]
    shown = opacities()
    assert shown[0, 0] == shown[-1, -1] == 0 and shown[100, 300] > 150
    page.send(talk.finish())
    browser.wait("getComputedStyle(document.querySelector('#badge')).opacity === '0'")
    browser.call("Emulation.setDefaultBackgroundColorOverride")
