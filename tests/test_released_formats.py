"""What users stored with a release opens in every later one. Never regenerate these fixtures.

Release 0.1.0 made them from the two synthetic voices: a small bundle of each recipe (with a narrow encoder
of random weights in Whisper's place), the verdicts that each gave on the clip, a profile and a log.
"""

import json
import shutil
from pathlib import Path

import pytest

from tonegraph.stream import Monitor, read_log
from tonegraph.stream.events import encode

RELEASE = Path(__file__).parent / "fixtures" / "release-0.1.0"
RECIPES = ["default", "fusion", "forest", "pentari", "graph", "liu", "egemaps", "resnet"]
# 8-bit arithmetic differs a little between processors.
TOLERANCE = 0.03


def utterances(events):
    return [event for event in events if event.type == "utterance"]


def contains(whole, part):
    if isinstance(part, dict):
        return all(key in whole and contains(whole[key], value) for key, value in part.items())
    return whole == part


@pytest.mark.parametrize("recipe", RECIPES)
def test_a_bundle_gives_the_verdicts_that_it_gave(demo_clip, recipe):
    found = utterances(Monitor(RELEASE / recipe, device="cpu").analyse(demo_clip, speakers=1))
    stored = json.loads((RELEASE / "verdicts.json").read_text())[recipe]
    for event, verdict in zip(found, stored, strict=True):
        assert (event.start, event.end) == pytest.approx((verdict["start"], verdict["end"]), abs=0.1)
        assert event.probabilities == pytest.approx(verdict["probabilities"], abs=TOLERANCE)
        assert event.dimensions == pytest.approx(verdict["dimensions"], abs=TOLERANCE)
        best = sorted(verdict["probabilities"].values())[-2:]
        if not best or best[1] - best[0] > 4 * TOLERANCE:
            assert event.emotion == verdict["emotion"]


def test_a_stored_profile_names_its_owner_and_nobody_else(monitor, demo_clip, tmp_path, monkeypatch):
    monkeypatch.setenv("TONEGRAPH_HOME", str(tmp_path))
    (tmp_path / "profiles").mkdir()
    shutil.copy(RELEASE / "profile.safetensors", tmp_path / "profiles" / "voice-ada.safetensors")
    found = utterances(monitor.analyse(demo_clip, baseline=["Ada"]))
    assert [event.speaker_name for event in found if event.end - event.start > 1] == ["Ada", None] * 3


def test_a_log_opens_whole():
    lines = (RELEASE / "log.jsonl").read_bytes().splitlines()
    for event, line in zip(read_log(RELEASE / "log.jsonl"), lines, strict=True):
        assert contains(json.loads(encode(event)), json.loads(line))


def test_a_log_still_converts(tonegraph):
    result = tonegraph("replay", RELEASE / "log.jsonl", "--format", "vtt")
    assert result.status == 0, result.err
    assert "00:00:00.432 --> 00:00:02.752" in result.out
    assert "Ada" in result.out
