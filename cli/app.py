"""The `tonegraph` command. Command modules import heavy libraries only when they run, so --help is quick."""

import importlib
import importlib.util
import os
import sys

import typer

from ..core.errors import TonegraphError

app = typer.Typer(
    help="A real-time, per-speaker speech emotion monitor.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

COMMANDS = "demo live replay watch devices calibrate profiles report train evaluate keys"
for name in COMMANDS.split():
    if importlib.util.find_spec(f".{name}_command", __package__):
        app.command()(getattr(importlib.import_module(f".{name}_command", __package__), name))


@app.callback()
def _root() -> None:
    pass


def main() -> None:
    """Run a command, and turn a user's mistake into one line and exit status 1."""
    # The kernels run on our own threads; BLAS pools would only spin beside them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        app()
    except (TonegraphError, OSError) as error:
        print(f"tonegraph: {error}", file=sys.stderr)
        sys.exit(1)
