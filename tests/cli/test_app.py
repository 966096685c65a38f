import tomllib
from pathlib import Path

import pytest
from typer.main import get_command

from tonegraph.cli.app import app

COMMANDS = get_command(app).commands


def test_version_is_the_projects(tonegraph):
    project = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())["project"]
    assert tonegraph("--version") == (0, f"tonegraph {project['version']}\n", "")


@pytest.mark.parametrize("command", COMMANDS)
def test_an_option_that_is_not_repeatable_is_refused_when_given_twice(tonegraph, command):
    for option in COMMANDS[command].params:
        if option.param_type_name == "option" and not option.multiple:
            value = [] if option.is_flag else ["1"]
            result = tonegraph(command, option.opts[0], *value, option.opts[-1], *value)
            assert result.status == 2
            assert f"{option.opts[0]} is given more than once" in result.err


def test_a_repeatable_option_and_a_value_that_looks_like_an_option_pass(tonegraph):
    result = tonegraph("replay", "absent.wav", "-o", "a.csv", "--output=b.csv", "--model", "--model")
    assert "more than once" not in result.err
    assert result.status == 1
