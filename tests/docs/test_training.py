import re
from pathlib import Path

import pytest

from tonegraph.train.recipe import NAMES, recipe_class
from tonegraph.train.settings import build_settings

PAGE = (Path(__file__).parents[2] / "docs" / "training.md").read_text(encoding="utf-8")
ROWS = re.findall(r"^\| ([`\w, ]+) \| `(\w+)` \| ?(?:`(.*?)`|\w*) \|", PAGE, re.MULTILINE)


@pytest.mark.parametrize("recipe", [name for name in NAMES if name not in ("default", "fast")])
def test_every_setting_is_documented_with_its_default(recipe):
    kind = recipe_class(recipe).Settings
    documented = {key: default for recipes, key, default in ROWS if f"`{recipe}`" in recipes}
    assert set(documented) == set(kind.__struct_fields__)
    assert build_settings(kind, {key: text for key, text in documented.items() if text}) == kind()
