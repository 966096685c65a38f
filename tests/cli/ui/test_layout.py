import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rich.cells import cell_len

from tonegraph.cli.ui.palette import colour_of
from tonegraph.cli.ui.state import Board
from tonegraph.cli.ui.summary import summary
from tonegraph.cli.ui.text import clock
from tonegraph.stream.events import (
    Alert,
    Mark,
    ModelIdentity,
    ModelVerdict,
    Moments,
    Motif,
    Status,
    Update,
    Utterance,
)


def row_with(rows, *words):
    (row,) = (row for row in rows if all(word in row for word in words))
    return row


@pytest.fixture
def meeting(script):
    talk = script()
    events = talk.status() + talk.speech("S1", "neutral", 2) + talk.speech("S2", "happy", 4)
    events += talk.speech("S3", "sad", 1) + talk.speech("S4", "fearful", 1)
    events += talk.speech("S1", "angry", 3, speaker_name="[b]Anna", baseline="calibrated")
    return events + talk.status(level_db=-30, lag_s=0.012, dropped_s=1.5, device="cpu")


def test_everything_fits_80_by_24_with_four_speakers(meeting, draw):
    rows = draw(meeting)
    assert all(
        word in rows[0] for word in ("LISTENING", "USB microphone", "■" * 8 + "·" * 8, "-30 dB", "0:13")
    )
    row_with(rows, "ANGRY", "80%")
    row_with(rows, "verdict", "forest", "gnn")
    row_with(rows, "│ angry ", " 80 ", " 45 ", " 90 ")
    row_with(rows, "calibrated", "A +0.75  V -0.50")
    row_with(rows, "│ S1 [b]Anna", "angry", "▆", "0:05", "40%", "1.5")
    for speaker, emotion in (("S2", "happy"), ("S3", "sad"), ("S4", "fearful")):
        row_with(rows, f"│ {speaker}", emotion)
    row_with(rows, "degree", "clustering", "modularity")
    row_with(rows, "visibility", "5.12±.310")
    row_with(rows, "lag 12 ms", "dropped 1.5 s", "default on cpu")
    row_with(draw(meeting, 120, 40), "skew", "-0.4 +2.5")


def test_the_plane_puts_high_arousal_up_and_low_valence_left_with_a_trail(script, draw):
    talk = script()
    events = talk.status() + talk.speech("S1", "sad", 1, dimensions={"arousal": -0.5, "valence": 0.5})
    rows = draw(events + talk.speech("S1", "angry", 1))
    where = {glyph: (rows.index(row := row_with(rows[1:], glyph)), row.index(glyph)) for glyph in "●┼•"}
    assert where["●"][0] < where["┼"][0] < where["•"][0]
    assert where["●"][1] < where["┼"][1] < where["•"][1]


def test_the_timeline_scrolls_and_spells_emotions_without_colour(script, draw):
    talk = script()
    events = talk.status() + talk.speech("S1", "happy", 2) + talk.speech("S1", "angry", 0.8)
    assert "HHHHH·AA·" in row_with(draw(events, letters=True), "│ S1")
    talk.time = 20.8
    assert row_with(draw(events + talk.status(), letters=True), "│ S1").count("H") == 0


def test_a_provisional_speaker_gives_way_to_the_final_one(script, draw):
    talk = script()
    events = talk.status() + talk.speech("S1", "happy", 0.8) + talk.speech("S1", "sad", 2, provisional="S2")
    assert "SSSSS" in row_with(draw(events[:-2], letters=True), "│ S2")
    rows = draw(events, letters=True)
    assert "HH·SSSSS" in row_with(rows, "│ S1")
    assert "S2" not in "".join(rows)


@pytest.mark.parametrize(
    ("state", "sign"), [("no_signal", "NO SIGNAL"), ("device_lost", "DEVICE LOST"), ("new", "NEW")]
)
def test_trouble_replaces_the_listening_sign(script, draw, state, sign):
    rows = draw(script().status(state, message="is it muted?"))
    assert sign in rows[0]
    assert "is it muted?" in rows[-2]


def test_a_monitor_that_goes_quiet_is_not_shown_as_listening(script, draw):
    assert "WAITING" in draw([])[0]
    assert "MONITOR SILENT" in draw(script().status(), later=10)[0]


def test_a_replay_shows_its_progress(script, draw):
    talk = script(source="/a/long/path/" * 9 + "call.wav", live=False)
    events = talk.status(duration_s=20) + talk.speech("S1", "sad", 10)
    row_with(draw(events, later=10), "REPLAYING", "call.wav", "━" * 8 + "─" * 8, "0:10 / 0:20")


def test_two_monitors_have_their_own_lanes(script, draw):
    hall, desk = script("a", "hall"), script("b", "desk")
    rows = draw(hall.status() + desk.status() + hall.speech("S1", "sad", 1) + desk.speech("S1", "happy", 1))
    row_with(rows, "hall S1", "sad")
    row_with(rows, "desk S1", "happy")


def test_any_labels_or_none(script, draw):
    labels = [f"mood{number}" for number in range(30)]
    many = script(labels=labels)
    row_with(draw(many.status() + many.speech("S1", "mood29", 1)), "│ mood29", " 80 ")
    assert len({colour_of(label, labels) for label in labels[:8]}) == 8
    none = script(labels=[])
    rows = draw(none.status() + none.speech("S1", None, 1, dimensions={"liking": 0.25}))
    row_with(rows, "liking", "+0.25")
    assert "arousal" not in "".join(rows)


def test_memory_is_bounded_however_many_voices_and_sessions(script):
    board, talk = Board(), script()
    for event in (event for number in range(400) for event in talk.speech(f"S{number}", "sad", 1)):
        board.take(event, 0)
    assert len(board.sessions["a"].lanes) <= 32
    assert len(board.sessions["a"].hops) <= 1_500
    for number in range(200):
        board.take(script(str(number)).status()[0], 0)
    assert len(board.sessions) == len(board.tallies) == 64


def test_a_label_is_shown_with_its_own_percentage(script, draw):
    talk = script()
    shares = {"neutral": 0.04, "fearful": 0.58}
    changing = talk.speech("S1", "neutral", 1, confidence=0.58, probabilities=shares)
    assert "58" not in row_with(draw(talk.status() + changing), "NEUTRAL", " 4%")
    unsure = talk.speech("S1", "uncertain", 1, confidence=0.58, probabilities=shares)
    assert "%" not in row_with(draw(talk.status() + unsure), "UNCERTAIN")


def test_an_emotion_fades_in_silence(script, draw):
    talk = script()
    events = talk.status() + talk.speech("S1", "angry", 2, baseline="auto")
    row_with(draw(events), "baseline: 40% settled")
    talk.time = 14
    row_with(draw(events + talk.status()), "ANGRY", "12 s ago")
    talk.time = 62
    for rows in (draw(events + talk.status()), draw(events, later=60)):
        row_with(rows, "No speech for 1:00")
        assert "angry" not in row_with(rows, "│ S1", "silent")
        assert "ANGRY" not in "".join(rows)


def test_clipping_stays_on_the_screen_for_long_enough_to_read(script, draw):
    talk = script()
    events = talk.status() + talk.status(clipped_s=0.4)
    for talk.time, shown in ((2, True), (4, False)):
        assert ("clipping (0.4 s" in draw(events + talk.status(clipped_s=0.4))[-2]) == shown


def test_an_alert_crosses_the_screen_until_it_clears(script, draw):
    talk = script()
    events = talk.status() + talk.speech("S1", "angry", 5) + talk.alert("raised")
    for view in ({}, {"behind_s": 5}, {"help": {"q": "quit"}}):
        assert draw(events, **view)[1].startswith(" ALERT  S1 has sounded ANGRY since 0:01")
    events += talk.alert("cleared")
    assert draw(events)[1].startswith(" Cleared: S1 sounded angry, 0:01 to 0:05")
    talk.time = 20
    assert "S1 sounded" not in "".join(draw(events + talk.status()))


def test_any_moment_of_a_long_session_can_be_shown_again(script, draw):
    talk = script()
    events = talk.status() + talk.speech("S1", "happy", 2) + talk.speech("S2", "sad", 4)
    events.append(Mark(**talk.common, time=2.2))
    for _ in range(100):
        events += talk.speech("S3", "angry", 5.6)
    events += talk.status()
    rows = draw(events, letters=True, behind_s=talk.time - 4.4)
    row_with(rows, "LISTENING", "LOOKING BACK", "0:04 / 10:06")
    row_with(rows, "SAD", "80%", "speaking")
    row_with(rows, "│ S1", "happy", "HHHHH┃·", "0:02")
    row_with(rows, "│ S2", "sad", "┃SSSSS·", "0:02")
    assert "S3" not in "".join(rows)


def test_a_profiles_name_stays_with_one_speaker_and_an_inputs_with_all_of_its_own(script, draw):
    talk, events = script(), []
    for speaker, name in (("S1", "Ann"), ("S1", None), ("S2", "them"), ("S3", "them")):
        events += talk.speech(speaker, "sad", 1, speaker_name=name)
    for title in ("S1 Ann", "S2 them", "S3 them"):
        row_with(draw(events), f"│ {title}")
    assert "S1 Ann" not in "".join(draw(events + talk.speech("S4", "sad", 1, speaker_name="Ann")))


def test_clock():
    assert [clock(0.3, 1), clock(59.99), clock(61), clock(3_600)] == ["0:00.3", "0:59", "1:01", "1:00:00"]


TEXT = st.sampled_from(
    ["S1", "S2", "", "\x1b[2J\x9b\n", "日本語" * 20, "[red]", "\u202eabc", "arousal", "valence"]
)
NUMBER = st.floats(allow_nan=False, allow_infinity=False)
NUMBERS = st.dictionaries(TEXT, NUMBER, max_size=4)
SHARE, TIME = st.floats(0, 1), st.floats(0, 1e9)
COMMON = {"session": st.sampled_from("ab"), "source": TEXT, "unix_time": st.none() | NUMBER}
ESTIMATE = COMMON | {
    "start": TIME, "end": TIME, "utterance": st.integers(0, 2), "speaker": TEXT, "speaker_name": TEXT,
    "emotion": st.none() | TEXT, "confidence": st.none() | SHARE,
    "probabilities": st.dictionaries(TEXT, SHARE),
    "dimensions": NUMBERS | st.fixed_dictionaries({"arousal": NUMBER, "valence": NUMBER}),
    "models": st.dictionaries(TEXT, st.builds(ModelVerdict, TEXT, NUMBERS), max_size=5),
}  # fmt: skip
EVENTS = st.one_of(
    st.builds(Update, seq=st.just(0), **ESTIMATE),
    st.builds(Utterance, seq=st.just(0), **ESTIMATE),
    st.builds(Mark, seq=st.just(0), **COMMON, time=TIME),
    st.builds(
        Alert, seq=st.just(0), **COMMON, rule=TEXT, state=st.sampled_from(["raised", "cleared"]),
        speaker=TEXT, start=TIME, end=TIME,
    ),
    st.builds(
        Motif, seq=st.just(0), **COMMON, speaker=TEXT, utterances=st.integers(), baseline_distance=NUMBER,
        moments=st.fixed_dictionaries({"visibility_mean": st.builds(Moments, *[NUMBER] * 4)}),
    ),
    st.builds(
        Status, seq=st.just(0), **COMMON, state=TEXT | st.sampled_from(["listening", "finished"]), time=TIME,
        model=st.builds(ModelIdentity, TEXT, TEXT), labels=st.lists(TEXT, max_size=4),
        level_db=NUMBER, lag_s=NUMBER, duration_s=TIME, message=TEXT, device=TEXT,
    ),
)  # fmt: skip


@settings(max_examples=150)
@given(
    st.lists(EVENTS, max_size=8),
    st.integers(1, 140) | st.just(80),
    st.integers(1, 50) | st.just(24),
    st.booleans(),
    st.fixed_dictionaries(
        {"behind_s": st.just(0) | TIME, "help": st.sampled_from([None, None, {"q": "quit"}])}
    ),
)
def test_any_events_fill_any_size_exactly_and_carry_no_control_codes(
    draw, events, width, height, letters, view
):
    rows = draw(events, width, height, letters, **view)
    assert [cell_len(row) for row in rows] == [width] * height
    board = Board()
    for event in events:
        board.take(event, 0)
    closing = [text for line in summary(board.tallies, width) for text, _ in line]
    assert "".join(rows + closing).isprintable()
