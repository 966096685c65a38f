"""`tonegraph keys`: what publishing beyond this machine needs."""

from pathlib import Path
from typing import Annotated

import typer

from ..ui.text import say


def keys(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="Where the keys go.")],
    subscribers: Annotated[
        list[str] | None,
        typer.Argument(metavar="[SUBSCRIBER]...", help="A name for each subscriber.  [default: subscriber]"),
    ] = None,
) -> None:
    """Make CURVE keys and an allow-list. Run it again on the same folder to add subscribers."""
    from ...stream.network.encryption import MONITOR_FOLDER, create_keys

    names = subscribers or ["subscriber"]
    create_keys(folder, names)
    say(f"Publish with:  tonegraph live --publish tcp://ADDRESS:5556 --keys {folder / MONITOR_FOLDER}")
    for name in names:
        say(f"Give {name} their folder, for:  tonegraph watch tcp://ADDRESS:5556 --keys {folder / name}")
    say(f"To revoke a subscriber, delete their file in {folder / MONITOR_FOLDER / 'allowed'}")
