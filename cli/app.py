"""The `tonegraph` command. Command modules import heavy libraries only when they run, so --help is quick."""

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


def main() -> None:
    """Run a command, and turn a user's mistake into one line and exit status 1."""
    # The kernels run on our own threads; BLAS pools would only spin beside them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    try:
        app()
    except (TonegraphError, OSError) as error:
        print(f"tonegraph: {error}", file=sys.stderr)
        sys.exit(1)
