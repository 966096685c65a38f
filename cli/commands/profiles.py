"""`tonegraph profiles`: list and delete stored voices."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated

import typer

from ...core.errors import TonegraphError
from ..ui.text import say


class Action(StrEnum):
    list = "list"
    delete = "delete"


def profiles(
    action: Annotated[Action, typer.Argument(case_sensitive=False, metavar="[list|delete]")] = Action.list,
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="The profile to delete.")] = None,
) -> None:
    """List the stored speaker profiles, or delete one and the speech that it keeps."""
    if (action is Action.delete) != (name is not None):
        raise typer.BadParameter("write `tonegraph profiles` or `tonegraph profiles delete NAME`")

    from ...core.timing import RATE
    from ...stream.speakers.profiles import delete_profile, profiles_folder, read_profile, stored_profiles

    if name is not None:
        delete_profile(name)
        say(f"Deleted the profile {name} and its speech.")
        return
    stored = stored_profiles()
    for key, path in stored.items():
        try:
            voice = read_profile(path)
            saved = datetime.fromtimestamp(path.stat().st_mtime)
            say(f"{voice.name:<24} {len(voice.speech) / RATE:5.1f} s of speech   {saved:%Y-%m-%d %H:%M}")
        except (TonegraphError, OSError) as error:
            say(f"{key:<24} {error}")
    if stored:
        say(f"These voice recordings are in {profiles_folder()}")
    else:
        say("No profiles are stored. Make one with `tonegraph calibrate NAME`.")
