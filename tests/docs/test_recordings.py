"""The examples of docs/api.md and docs/recordings.md run, and docs/events.md matches the event types."""

import doctest
import json
import re
import shlex
import shutil
from pathlib import Path

import jsonschema
import msgspec
import numpy as np
import pytest

from tonegraph import stream
from tonegraph.stream import Event, TonegraphError
from tonegraph.stream.schema import event_schema

DOCS = Path(__file__).parents[2] / "docs"


def page(name):
    return (DOCS / name).read_text("utf-8")


def blocks(name, language):
    return re.findall(rf"```{language}\n(.*?)```", page(name), re.DOTALL)


@pytest.mark.parametrize("code", blocks("api.md", "python"), ids=["file", "array", "push", "many", "log"])
def test_each_api_example_prints_the_utterances(code, monitor, call, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shutil.copy(call, "call.wav")
    exec(code, {})
    expected = [f"{e.speaker} {e.emotion} {e.start}" for e in monitor.analyse(call) if e.type == "utterance"]
    assert expected and capsys.readouterr().out.splitlines() == expected


def test_the_kernel_example():
    failed, attempted = doctest.testfile(str(DOCS / "api.md"), module_relative=False, encoding="utf-8")
    assert attempted and not failed


def test_every_export_loads_and_is_documented():
    for name in stream.__all__:
        assert getattr(stream, name).__doc__ and f"`{name}" in page("api.md")


@pytest.mark.parametrize(
    ("audio", "options", "message"),
    [
        ("gone.wav", {}, "does not exist"),
        ("a.wav", {"sample_rate": 8_000}, "states its own rate"),
        (np.zeros(100), {}, "pass sample_rate"),
        (np.zeros((2, 100)), {"sample_rate": 8_000}, r"\(frames, channels\)"),
        (np.zeros(0), {"sample_rate": 8_000}, "no audio"),
        (np.zeros(100), {"sample_rate": 8_000, "start_s": 2, "end_s": 1}, "no stretch"),
    ],
)
def test_analyse_explains_a_mistake(monitor, audio, options, message):
    with pytest.raises(TonegraphError, match=message):
        list(monitor.analyse(audio, **options))


def test_the_commands_of_the_recordings_page(tonegraph, call, tmp_path):
    (tmp_path / "calls").mkdir()
    shutil.copy(call, "call.wav")
    shutil.copy(call, "calls")
    for line in "".join(blocks("recordings.md", "sh")).splitlines():
        assert tonegraph(*shlex.split(line, comments=True)[1:]).status == 0, line
    assert (tmp_path / "call.html").exists() and (tmp_path / "results" / "call.TextGrid").exists()


def test_the_stored_schema_is_current():
    remedy = "run `python -m tonegraph.stream.schema > docs/events.schema.json`"
    assert json.loads(page("events.schema.json")) == event_schema(), remedy


def test_the_schema_admits_real_events_and_refuses_broken_ones(tonegraph, call, log_path):
    jsonschema.Draft202012Validator.check_schema(event_schema())
    validator = jsonschema.Draft202012Validator(event_schema())
    (example,) = map(json.loads, blocks("events.md", "json"))
    for event in [example, example | {"new": 1}, *tonegraph("replay", call, log_path, "--json").events]:
        validator.validate(event)
    assert not validator.is_valid(example | {"start": "0.42"})
    assert not validator.is_valid({name: example[name] for name in example if name != "speaker"})


def test_the_reference_names_every_field():
    names = {field.name for kind in Event.__args__ for field in msgspec.structs.fields(kind)}
    first_cells = "".join(re.findall(r"^\| (.*?) \|", page("events.md"), re.MULTILINE))
    assert {name for name in names if f"`{name}`" not in first_cells} == set()
