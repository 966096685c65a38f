"""The `tonegraph` command. Command modules import heavy libraries only when they run, so --help is quick."""

import gc
import os
import sys
from typing import Annotated

import typer

from ..core.errors import TonegraphError
from .commands.calibrate import calibrate
from .commands.demo import demo
from .commands.devices import devices
from .commands.evaluate import evaluate
from .commands.keys import keys
from .commands.live import live
from .commands.profiles import profiles
from .commands.replay import replay
from .commands.report import report
from .commands.serve import serve
from .commands.train import train
from .commands.watch import watch
from .options.given_twice import StrictCommand

app = typer.Typer(
    help="A real-time, per-speaker speech emotion monitor.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

for command in (
    demo,
    live,
    replay,
    serve,
    watch,
    devices,
    calibrate,
    profiles,
    report,
    train,
    evaluate,
    keys,
):
    app.command(cls=StrictCommand)(command)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"tonegraph {version('tonegraph')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    """Run a command, and turn a user's mistake into one line and exit status 1."""
    # The kernels run on our own threads; BLAS pools would only spin beside them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Imports make many lasting objects, which each full collection would spend 0.1 s looking through.
    gc.set_threshold(50_000, 20, 100)
    try:
        app()
    except SystemExit as stop:
        # Spares the collection at exit. Without it, a traceback's resamplers and Triton print leak reports.
        if not stop.code and "triton" not in sys.modules:
            gc.freeze()
        raise
    except (TonegraphError, OSError) as error:
        print(f"tonegraph: {error}", file=sys.stderr)
        sys.exit(1)
