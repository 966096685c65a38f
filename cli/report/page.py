"""The report as one HTML file, which holds its data, style and scripts."""

import base64
import hashlib
from collections.abc import Mapping, Sequence
from html import escape
from pathlib import Path, PureWindowsPath

import msgspec

from ..web.inline import inline
from .sessions import Session


def shown_name(session: Session) -> str:
    """The source without its folders, whichever system wrote it. A device's name stays whole."""
    return session.source if session.live else PureWindowsPath(session.source).name or session.source


def render(
    sessions: Sequence[Session], audio: Mapping[int, bytes], problems: Sequence[str], keep_folders: bool
) -> bytes:
    """The page, as UTF-8. `audio` has Ogg files by index of `sessions`, and `problems` head the page."""
    shown = [s if keep_folders else msgspec.structs.replace(s, source=shown_name(s)) for s in sessions]
    data = {"sessions": shown, "keys": [_edits_key(session) for session in sessions], "problems": problems}
    return inline(
        Path(__file__).parent / "assets" / "report.html",
        policy="media-src blob:",
        title=escape(shown[0].source) if len(shown) == 1 else f"{len(shown)} recordings",
        # With no "<" in it, no name can close the element that holds the data.
        data=msgspec.json.encode(data).decode().replace("<", "\\u003c"),
        audio="".join(
            f'<script id="audio-{index}" type="text/plain">{base64.b64encode(ogg).decode()}</script>\n'
            for index, ogg in audio.items()
        ),
    )


def _edits_key(session: Session) -> str:
    """Edits follow these very utterances into a report that is made again, and reach no others."""
    turns = [(turn.start, turn.end, turn.speaker, turn.measures) for turn in session.turns]
    return hashlib.sha256(msgspec.json.encode([shown_name(session), turns])).hexdigest()[:24]
