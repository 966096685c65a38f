import json
import re
from pathlib import Path

PAGE = Path(__file__).parents[2] / "docs" / "subscribing.md"


def test_replay_waits_for_every_example_and_each_gets_every_utterance(endpoint, spawn_python, demo_clip):
    examples = re.findall(r"```python\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)
    options = ["--json", "--end", "10", "--publish", endpoint, "--subscribers", len(examples)]
    replay = spawn_python("-m", "tonegraph.cli", "replay", demo_clip, *options)
    assert "waiting for 3 subscriber(s)" in replay.stderr.readline()
    examples = [code.replace("subscribe()", f"subscribe({endpoint!r})") for code in examples]
    examples = [code.replace("subscribe(types", f"subscribe({endpoint!r}, types") for code in examples]
    subscribers = [
        spawn_python("-u", "-c", code.replace("tcp://127.0.0.1:5556", endpoint)) for code in examples
    ]
    events = map(json.loads, replay.communicate(timeout=120)[0].splitlines())
    expected = ["{speaker} {emotion} {start}\n".format(**e) for e in events if e["type"] == "utterance"]
    assert expected
    for subscriber in subscribers:
        assert [subscriber.stdout.readline() for _ in expected] == expected
