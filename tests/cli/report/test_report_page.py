"""The report in a real browser, used with the mouse, the keyboard, fingers and a printer."""

import csv
import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
import soundfile

from support.browser import DESKTOP, PHONE
from support.made_up import MadeUp, meeting
from tonegraph.stream import open_writer
from tonegraph.train.data.corpus import read_corpus

BOARD = [f"Participant with a long name {letter * 4}" for letter in "ABCDEFGHIJKLMN"]
AUDIO = "document.querySelector('audio')"


@pytest.fixture
def show(tonegraph, browser):
    """Opens the report of made-up sessions."""

    def open_report(*talks, finish=True, **window):
        with open_writer("a.jsonl", overwrite=True) as writer:
            for talk in talks:
                writer.write([*talk.events, *(talk.finish() if finish else [])])
        assert tonegraph("report", "a.jsonl", "-o", "a.html", "--overwrite").status == 0
        browser.open(Path("a.html"), **window)

    return open_report


@pytest.fixture
def talk():
    talk = MadeUp("calls/call.wav", duration_s=10.0)
    talk.say(0.5, 1.0, "S1", "angry", text="=Why, “me”?")
    talk.say(3.0, 4.0, "S2", "neutral")
    talk.say(4.5, 6.0, "S3", "uncertain")
    talk.status(time=10.0)
    return talk


def chosen(browser):
    return browser.text("#chosen-facts, #chosen")


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_a_recording_is_drawn_and_heard_with_nothing_loaded(tonegraph, browser, call, tmp_path):
    tonegraph("report", call, "--start", 2, "--embed-audio", "--output", "a.html")
    browser.open(tmp_path / "a.html")
    browser.press("ArrowRight")
    for drawn in (".turns", ".mean", ".edges"):
        assert any(browser.each(drawn, "node.getBBox().width > 10")), drawn
    pixels = "new Uint32Array(node.getContext('2d').getImageData(0, 0, 9, 9).data.buffer)"
    assert browser.each("canvas", f"new Set({pixels}).size > 3") == [True]
    start = float(re.search(r"0:(\d\d\.\d)–", chosen(browser))[1])
    assert browser.run(f"{AUDIO}.currentTime") == pytest.approx(start - 2, abs=0.06)
    browser.press(" ")
    browser.wait(f"{AUDIO}.currentTime > {start - 2 + 0.2}")
    assert [url for url in browser.requests if not url.startswith("blob:")] == [
        (tmp_path / "a.html").as_uri()
    ]


def test_a_picked_file_plays_one_utterance_or_on_with_a_cursor(show, browser, talk, call):
    show(talk)
    browser.click("#hear")
    browser.pick(call)
    browser.wait(f"{AUDIO}.paused && {AUDIO}.currentTime >= 1")
    assert browser.run(f"{AUDIO}.played.start(0)") == pytest.approx(0.5, abs=0.05)
    assert browser.run(f"{AUDIO}.currentTime") < 3

    x, _ = browser.timeline_point(2.7)
    browser.click_at(x, browser.box(".axis")["y"] + 5)
    assert browser.box(".cursor")["x"] == pytest.approx(x, abs=3)
    browser.click("#play-on")
    browser.wait(
        f"{AUDIO}.currentTime > 3.2 && !document.querySelector('#chosen-facts').innerText.includes('S1')"
    )
    browser.press("p")
    assert browser.run(f"{AUDIO}.paused") and browser.box(".cursor")["x"] > x + 10


def test_a_file_that_is_not_the_recording_is_not_played(show, browser, talk, sweep):
    show(talk)
    soundfile.write("call.wav", sweep(3, 8000), 8000)
    soundfile.write("other.wav", sweep(20, 8000), 8000)
    Path("notes.wav").write_text("not audio")
    for name, message in (
        ("call.wav", "lasts 0:03"),
        ("other.wav", "lasts 0:20"),
        ("notes.wav", "cannot play"),
    ):
        browser.drop(name)
        browser.wait_for("#audio-notes", message)
    assert not browser.run(f"{AUDIO}.src")


def test_edits_survive_a_reload_and_train_reads_their_csv(show, browser, talk, call, tmp_path):
    show(talk)
    browser.click("#labels button", "sad")
    browser.press("ArrowRight")
    browser.type("#own-label", "bored")
    browser.type("[name=name-0]", "Zoë, the elder")
    browser.wait_for(".lane", "Zoë, the elder")
    browser.select("[name=merge-1]", "Zoë, the elder")
    browser.reload()
    assert browser.texts(".lane") == ["Zoë, the elder", "S3"] and "sad (corrected)" in chosen(browser)
    assert "bored 67%" in browser.text("#speakers")

    table = browser.download("#download", tmp_path)
    fields = ("source", "speaker", "speaker_name", "emotion", "model_emotion", "corrected", "text")
    assert [tuple(row[field] for field in fields) for row in rows_of(table)] == [
        ("call.wav", "S1", "Zoë, the elder", "sad", "angry", "1", "'=Why, “me”?"),
        ("call.wav", "S1", "Zoë, the elder", "bored", "neutral", "1", ""),
        ("call.wav", "S3", "", "uncertain", "uncertain", "0", ""),
    ]
    shutil.copy(call, "call.wav")
    first, second = (clip for clip in read_corpus(table) if clip.label)
    assert (first.path.name, first.start, first.end, first.label) == ("call.wav", 0.5, 1.0, "sad")
    assert second.label == "bored" and first.speaker == second.speaker


def test_every_edit_can_be_taken_back(show, browser, talk):
    show(talk)
    browser.press("6")
    browser.select("#said-by", "S3")
    browser.select("[name=merge-2]", "S2")
    assert chosen(browser) == "sad (corrected) 0:00.5–0:01.0 · S2"
    browser.click("#speakers button", "Separate S3")
    browser.click("#restore")
    assert chosen(browser) == "angry 80% 0:00.5–0:01.0 · S3"
    browser.press(*"uuuuu")
    assert chosen(browser) == "angry 80% 0:00.5–0:01.0 · S1" and browser.run("localStorage.length") == 0


def test_edits_stay_with_their_own_utterances(show, browser, talk):
    show(talk)
    browser.press("6")
    show(meeting(["Ann"], 8, "calls/call.wav"))
    assert chosen(browser).startswith("neutral 80%")


def test_edits_that_cannot_be_stored_are_not_lost_in_silence(show, browser, talk):
    show(talk)
    browser.run("Storage.prototype.setItem = () => { throw new Error('full'); }")
    browser.press("6")
    assert "corrected" in chosen(browser) and "Download the CSV" in browser.text("#cautions")


def test_many_recordings_open_with_an_overview_and_back_keeps_the_menu_true(show, browser, talk):
    show(talk, MadeUp("quiet.wav"), meeting(["Ann", "Bo"], 20))
    menu = "document.querySelector('#recordings').selectedOptions[0].text"
    rows = browser.texts("#overview li")
    assert "3 speakers" in rows[1] and "No speech" in rows[2] and "Ann Bo neutral 100%" in rows[3]
    browser.click("#overview a", "meeting.wav")
    browser.wait_for("h1", "meeting.wav")
    browser.select("#recordings", "quiet.wav")
    browser.wait_for("#silence", "No speech")
    browser.run("history.back()")
    browser.wait_for("h1", "meeting.wav")
    assert browser.run(menu) == "meeting.wav"

    browser.open("about:blank")
    browser.run("setTimeout(() => history.back())")
    browser.wait_for("h1", "meeting.wav")
    assert browser.run(menu) == "meeting.wav"


def test_the_print_has_every_speaker_and_an_undistorted_timeline(show, browser, tmp_path):
    if not shutil.which("pdftotext"):
        pytest.skip("needs poppler's pdftotext")
    tick_shapes = []
    for size in ((1900, 900), PHONE):
        show(meeting(BOARD, 600), size=size, dark=True)
        (tmp_path / "a.pdf").write_bytes(browser.pdf())
        boxes = subprocess.run(["pdftotext", "-bbox", "a.pdf", "-"], capture_output=True, check=True).stdout
        words = ElementTree.fromstring(boxes).findall(".//{*}word")
        # Once in the timeline and once in the shares.
        assert all([word.text for word in words].count(name.split()[-1]) >= 2 for name in BOARD)
        tick = {name: float(at) for name, at in next(w for w in words if w.text == "0:00").attrib.items()}
        tick_shapes.append((tick["xMax"] - tick["xMin"], tick["yMax"] - tick["yMin"]))
    assert tick_shapes[0] == pytest.approx(tick_shapes[1], rel=0.02)


@pytest.mark.parametrize("size", [DESKTOP, PHONE])
def test_nothing_is_cut_off_and_the_chosen_utterance_is_in_view(show, browser, size):
    talk = meeting(BOARD, 600, "a_very_long_name_" * 6 + ".wav", outburst_at=40)
    show(talk, size=size)
    assert browser.cut_off() == [] and browser.texts(".lane") == BOARD
    assert len(set(browser.each(".lane .speaker", "getComputedStyle(node, '::before').background"))) == 14
    boxes = ":is(#timeline, #lists, #lists *)"
    assert not any(browser.each(boxes, "/auto|scroll/.test(getComputedStyle(node).overflowY)"))
    for _ in ("at the top", "after a click far down the page"):
        assert browser.box("#chosen")["top"] > 0 and browser.box("#labels")["bottom"] < size[1]
        browser.run("document.querySelector('#moments button').scrollIntoView()")
        browser.click("#moments button")
    assert chosen(browser).startswith("angry 80% 0:40.0")


def test_one_outburst_in_two_hours_shows_at_full_view(show, browser, tmp_path):
    show(meeting(["Zoë"], 7200, outburst_at=5000, updates=True))
    assert (tmp_path / "a.html").stat().st_size < 2 << 20
    # The charts run from +1 at 0 to −1 at 100, and the outburst's arousal is 0.8.
    assert browser.each(".arousal .range", "node.getBBox().y") == [pytest.approx(10, abs=0.1)]
    assert browser.each(".lane .turns", "node.getBBox().height > 10") == [True, True]
    browser.click("#moments button")
    browser.click_at(*browser.timeline_point(5009.5))
    assert chosen(browser) == "neutral 80% 1:23:28.0–1:23:31.0 · Zoë"


def test_stepping_and_zooming_stay_at_the_place_in_view(show, browser):
    show(meeting(["Zoë"], 3600, outburst_at=3000))
    browser.click("[aria-label='Zoom in']")
    assert sum(browser.time_in_view()) / 2 == pytest.approx(1800, abs=1)
    browser.type(".go-to", "20:01")
    assert browser.time_in_view() == [1171, 1231] and "20:00.0–" in chosen(browser)

    x, y = browser.timeline_point(1230)
    browser.drag(x, y, browser.timeline_point(1180)[0])
    assert browser.time_in_view() == pytest.approx([1221, 1281], abs=0.2)
    browser.press("+")
    view = browser.time_in_view()
    assert view == pytest.approx([1239, 1263], abs=0.2)
    browser.press("ArrowRight", "ArrowRight")
    assert browser.time_in_view() == view and "20:44.0–" in chosen(browser)

    browser.type(".go-to", "9:00:00")
    assert "to 59:59" in browser.each(".go-to", "node.validationMessage")[0]


def test_pinching_zooms_around_the_fingers(show, browser):
    show(meeting(["Zoë"], 600), size=PHONE)
    browser.pinch(*browser.timeline_point(300), apart=60, to_apart=240)
    start, end = browser.wait("(({from, to}) => to - from < 160 && [+from, +to])(timeline.dataset)")
    assert (start, end) == pytest.approx((225, 375), abs=8)


@pytest.mark.parametrize(
    ("damage", "status", "caution"),
    [
        (lambda lines: [*lines[:2], "not an event", *lines[3:]], 1, "incomplete: a.jsonl is damaged"),
        (lambda lines: lines[:2] + lines[3:], 0, "lacks 1 utterance"),
        (lambda lines: [*lines[:3], lines[3][:40]], 0, "its end is missing"),
    ],
)
def test_a_damaged_log_does_not_look_complete(show, tonegraph, browser, damage, status, caution):
    show(meeting(["Zoë"], 20))
    assert browser.text("#cautions") == ""
    log = Path("a.jsonl")
    log.write_text("\n".join(damage(log.read_text("utf-8").splitlines())), "utf-8")
    assert tonegraph("report", log, "-o", "b.html").status == status
    browser.open(Path("b.html"))
    assert caution in browser.text("#cautions")


def test_alerts_marks_clipping_text_and_empty_estimates_are_shown_and_terms_explained(show, browser, talk):
    talk.say(7, 8, "S1", None, False, "(a cough)", confidence=None, probabilities={}, dimensions={})
    talk.say(8, 9, "S2", "sad", probabilities={"sad": 0.3, "happy": 0.7})
    talk.alert("raised", 0.5, 0.9)
    talk.alert("cleared", 0.5, 3.5)
    talk.mark(5)
    talk.finish(clipped_s=3.2)
    show(talk, finish=False)
    assert browser.texts("#flagged li") == ["0:00.5 ⚠ S1 keeps sounding angry, until 0:03.5", "0:05.0 marked"]
    assert browser.each(".lane .alert-span", "node.getBBox().width") == [300, 0, 0]
    assert "3.2 s of audio are clipped" in browser.text("#cautions")
    browser.run("document.querySelector('#transcript').scrollIntoView()")
    browser.wait_for("#transcript li", "a cough")
    assert browser.texts("#transcript li")[3:] == ["0:07.0 S1 no speech (a cough)", "0:08.0 S2 sad 30%"]
    browser.click("#transcript button", "0:07.0")
    assert browser.text("#chosen, #text") == "no speech (a cough)"
    browser.press("5")
    assert browser.text("#transcript [aria-current]") == "0:07.0 S1 neutral (corrected) (a cough)"
    browser.press("u")
    assert "no speech" not in browser.text("#speakers")
    assert {"Arousal", "Valence", "Uncertain", "Most intense"} <= set(browser.texts("footer dt"))


def test_users_text_stays_text(show, browser):
    name = "<img src=x><!--<script>$head"
    talk = MadeUp(name)
    talk.say(
        0, 1, "__proto__", "constructor", text="</script>" + name, speaker_name=name, dimensions={name: 1.0}
    )
    talk.alert("raised", 0, 1, "__proto__", name)
    show(talk)
    assert browser.text("h1") == browser.text(".lane") == name and browser.text("#text") == "</script>" + name
    assert browser.text("#chosen") == "constructor" and browser.run("document.images.length") == 0
