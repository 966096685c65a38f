"""One HTML file that holds its data, style and scripts, and may load nothing else."""

import base64
import hashlib
from collections.abc import Sequence
from html import escape
from importlib.resources import files
from string import Template

import msgspec

from .sessions import Session

_SCRIPTS = ("drawing.js", "timeline.js", "utterance.js", "report.js")


def render(title: str, sessions: Sequence[Session]) -> bytes:
    """The page, as UTF-8."""
    script = "\n".join(map(_asset, _SCRIPTS))
    return (
        Template(_asset("page.html"))
        .substitute(
            title=escape(title),
            style=_asset("page.css"),
            script=script,
            script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
            # With no "<" in it, no name can close the element that holds the data.
            data=msgspec.json.encode(sessions).decode().replace("<", "\\u003c"),
        )
        .encode()
    )


def _asset(name: str) -> str:
    return files(__package__).joinpath("assets", name).read_text("utf-8")
