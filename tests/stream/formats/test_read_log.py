import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tonegraph.core.errors import TonegraphError
from tonegraph.stream.events import Alert, Mark, Utterance, encode
from tonegraph.stream.formats.read_log import MAX_EVENT_BYTES, decode_event, event_time, is_log, read_log
from tonegraph.stream.formats.table import ROWS, to_table
from tonegraph.stream.formats.writer import EXTENSIONS, new_formatter, open_writer
from tonegraph.stream.replay.log_playback import within


def read(tmp_path, data):
    """(the events that were read, the error that followed them)"""
    (tmp_path / "log.jsonl").write_bytes(data)
    events = []
    try:
        events.extend(read_log(tmp_path / "log.jsonl"))
    except TonegraphError as error:
        return events, str(error)
    return events, None


def contains(whole, part):
    if isinstance(part, dict):
        return all(key in whole and contains(whole[key], value) for key, value in part.items())
    return whole == part


def test_a_version_1_log_opens_whole(log_path, events):
    lines = log_path.read_bytes().splitlines()
    assert len(events) == len(lines) == 19
    for event, line in zip(events, lines, strict=True):
        assert contains(json.loads(encode(event)), json.loads(line))
    first = next(event for event in events if isinstance(event, Utterance))
    assert (first.start, first.speaker_name, first.emotion) == (0.42, "Zoë", "angry")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r", " \n\n"])
def test_a_log_as_windows_or_an_editor_saves_it(tmp_path, log_path, events, encoding, ending):
    data = ending.join(log_path.read_text("utf-8").splitlines()).encode(encoding)
    assert is_log("output.txt", data)
    assert read(tmp_path, data) == (events, None)


def test_unknown_types_and_fields_are_ignored(tmp_path, log_path, events):
    data = b'{"v":1,"type":"laugh"}\n' + log_path.read_bytes().replace(b'"seq"', b'"new":[{}],"seq"')
    assert read(tmp_path, data) == (events, None)


def test_a_crash_at_any_byte_keeps_every_whole_line(tmp_path, log_path, events):
    data = log_path.read_bytes()
    for size in range(data.index(b"\n") + 1, len(data), 29):
        whole_lines = data[: size + 1].count(b"\n")
        assert read(tmp_path, data[:size]) == (events[:whole_lines], None)


def test_a_json_array_reads_back_whole_reformatted_or_cut_off(tmp_path, events):
    with open_writer(tmp_path / "a.json") as writer:
        for event in events:
            writer.write([event])
    data = (tmp_path / "a.json").read_bytes()
    assert is_log("a.json", data) and not is_log("a.pls", b"[playlist]")
    for indent in (None, 2):
        assert read(tmp_path, json.dumps(json.loads(data), indent=indent).encode("utf-16")) == (events, None)
    for size in [*range(data.index(b",\n"), len(data), 97), len(data)]:
        assert read(tmp_path, data[:size]) == (events[: data[: size + 2].count(b"\n") - 1], None)


def test_alerts_and_marks_have_a_time_that_is_checked():
    header = {"session": "a", "seq": 0, "source": "a.wav"}
    alert = Alert(**header, rule="angry", state="raised", speaker="S1", start=1.0, end=4.0)
    for event in (alert, Mark(**header, time=4.0)):
        assert event_time(decode_event(encode(event))) == 4
        with pytest.raises(TonegraphError, match="out of range"):
            decode_event(encode(event).replace(b"4.0", b"-4.0"))


def test_a_damaged_line_is_named_and_the_rest_is_kept(tmp_path, log_path, events):
    lines = log_path.read_bytes().splitlines(keepends=True)
    lines[3] = b"\x1b[2J\xff garbage\n"
    found, error = read(tmp_path, b"".join(lines))
    assert found == events[:3] + events[4:]
    assert "line 4" in error and "1 line(s) skipped" in error and error.isprintable()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "holds no events"),
        (b'{"v":2,"type":"status"}\n', "newer tonegraph"),
        (b'{"a":1}\n' * 100_000, "gave up at line 100"),
        (b'{"type":"status","settings":' + b'{"a":' * 100_000 + b"\n", "not a tonegraph event"),
        (b"{" + b" " * 3 * MAX_EVENT_BYTES, "larger than 1 MB"),
    ],
    ids=["empty", "version", "other JSON", "deep", "endless line"],
)
def test_what_is_not_a_log_is_refused(tmp_path, data, message):
    events, error = read(tmp_path, data)
    assert events == [] and message in error


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b'"start":0.42', b'"start":-1'),
        (b'"start":0.42', b'"start":1.5'),
        (b'"end":1.0', b'"end":1e300'),
        (b'"end":1.0', b'"end":1e999'),
        (b'"end":1.0', b'"end":NaN'),
        (b'"angry":0.8', b'"angry":80'),
        (b'"channel":null', b'"channel":-3'),
        (b'"speaker":"S1"', b'"speaker":"\\ud800"'),
    ],
)
def test_impossible_values_are_refused(log_path, old, new):
    line = log_path.read_bytes().splitlines()[4]
    assert isinstance(decode_event(line), Utterance)
    with pytest.raises(TonegraphError):
        decode_event(line.replace(old, new))


json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(), inner, max_size=2),
    max_leaves=3,
)


@settings(max_examples=200)
@given(data=st.data(), value=json_values)
def test_whatever_is_accepted_can_be_written(log_path, data, value):
    fields = json.loads(data.draw(st.sampled_from(log_path.read_bytes().splitlines())))
    fields[data.draw(st.sampled_from(sorted(fields)))] = value
    with suppress(TonegraphError):
        if event := decode_event(json.dumps(fields).encode()):
            assert decode_event(encode(event)) == event
            for formatter in map(new_formatter, EXTENSIONS):
                assert isinstance(formatter.push([event]) + formatter.flush(), bytes)
            for rows in ROWS:
                assert len({len(column) for column in to_table([event], rows).values()}) == 1


def test_a_stretch_keeps_its_frame_and_shows_no_loss(events):
    kept = list(within(events, 2, 3))
    assert [event.type for event in kept] == ["status", *["update"] * 3, "utterance", "motif", "status"]
    assert [event.seq for event in kept] == [0, 0, 1, 2, 0, 0, 1]
    assert (kept[0].time, kept[5].speaker, kept[-1].time, kept[-1].state) == (2, "S2", 3, "finished")
