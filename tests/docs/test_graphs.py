import re
from pathlib import Path

from tonegraph.core.graph_stream import GRAPH_FEATURES

PAGE = (Path(__file__).parents[2] / "docs" / "graphs.md").read_text(encoding="utf-8")


def test_the_example_runs():
    (example,) = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
    exec(example, {})


def test_the_families_have_the_stated_sizes():
    families = re.findall(r"^\| (`.*\*`) \| (\d+) \|", PAGE, re.MULTILINE)
    for names, count in families:
        starts = tuple(re.findall(r"`(\w+)\*`", names))
        assert sum(name.startswith(starts) for name in GRAPH_FEATURES) == int(count)
    assert sum(int(count) for _, count in families) == len(GRAPH_FEATURES)
