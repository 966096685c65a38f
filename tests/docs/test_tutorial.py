"""The commands and code of docs/tutorial.md and docs/tables.md run, in order."""

import re
import shlex
import shutil
from pathlib import Path

import pandas
import pytest

from tonegraph.stream.replay.decoder import read_audio

DOCS = Path(__file__).parents[2] / "docs"
TURNS = [(0.4, 2.4), (2.0, 4.0), (4.0, 6.0), (6.6, 7.4)]


def blocks(name, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / name).read_text("utf-8"), re.DOTALL)


def commands(name):
    """Each line's arguments, in this process."""
    lines = "".join(blocks(name, "sh")).replace("--jobs 0", "--jobs 1").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines]


@pytest.fixture
def interviews(tmp_path, demo_clip, save_wav):
    """Three interviews, with pyannote's turns. The last turn of each is silent."""
    (tmp_path / "turns").mkdir()
    for number in range(3):
        name, samples = f"p{number}", read_audio(demo_clip, start_s=6 * number, end_s=6 * number + 8)
        samples[6 * 16_000 :] = 0
        save_wav(tmp_path / "interviews" / f"{name}.wav", samples)
        lines = (f"SPEAKER {name} 1 {a} {b - a:.1f} <NA> <NA> SPEAKER_00 <NA> <NA>\n" for a, b in TURNS)
        (tmp_path / "turns" / f"{name}.rttm").write_text("".join(lines))


def correct(tonegraph):
    """Stands in for the report's download, which the report's own tests give to `train`'s reader."""
    tonegraph("replay", "results", "--output", "all.csv")
    table = pandas.read_csv("all.csv")
    table["source"] = [Path(source).name for source in table["source"]]
    table["corrected"] = (table["start"] < 4).astype(int)
    table.loc[table["corrected"] == 1, "emotion"] = "musing"
    table.to_csv("corrections.csv", index=False)


def test_the_tutorial(tonegraph, interviews):
    analyse, report, train, *tables = commands("tutorial.md")
    for command in (analyse, report):
        assert tonegraph(*command).status == 0
    correct(tonegraph)
    trained = tonegraph(*train)
    assert "of 3 speakers, adding musing" in trained.out and "On 1 held-out speaker" in trained.out, (
        trained.err
    )
    for command in tables:
        assert tonegraph(*command).status == 0

    utterances = pandas.read_csv("utterances.csv")
    assert list(zip(utterances["start"], utterances["end"], strict=True)) == TURNS * 3
    assert list(utterances["emotion"].isna()) == [False, False, False, True] * 3
    assert {"p_musing", "p_angry", "arousal", "embedding_0"} < {*utterances}
    for name in ("speakers.csv", "interviews.csv"):
        assert list(pandas.read_csv(name)["talk_s"]) == [5.6] * 3
    scope = {}
    exec(*blocks("tutorial.md", "python"), scope)
    assert list(scope["people"]["speaker_name"]) == ["SPEAKER_00"] * 3


def test_the_examples_of_the_tables_page(tonegraph, call):
    shutil.copy(call, "call.wav")
    for command in commands("tables.md"):
        assert tonegraph(*command).status == 0
    scope = {}
    exec(*blocks("tables.md", "python"), scope)
    assert list(scope["speakers"]["talk_s"]) == list(pandas.read_csv("speakers.csv")["talk_s"])
    assert list(pandas.read_parquet("features.parquet")["end"]) == list(scope["utterances"]["end"]) != []
