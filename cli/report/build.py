"""What `report` does once its options are read."""

import secrets
import sys
from collections.abc import Iterator
from pathlib import Path

import typer

from ...core.errors import TonegraphError
from ...stream.events import Event, Status, Utterance
from ...stream.formats.writer import check_not_input, check_output, writing
from ...stream.replay.find_inputs import is_log_file
from ...stream.replay.many_files import ModelChoice
from ...stream.replay.runner import Replay, ReplaySettings, source_name
from ..ui.display import Display
from ..ui.text import clock
from .graphs import add_graphs, audio_beside
from .page import render
from .sessions import condense


def write_report(
    path: Path,
    output: Path,
    audio: Path | None,
    model: ModelChoice,
    settings: ReplaySettings,
    overwrite: bool,
) -> None:
    """Write the page for a log or a recording. Damaged input raises after its readable part is reported."""
    note = Display().note
    check_not_input(output, filter(None, (path, audio)))
    check_output(output, overwrite)
    if path.is_dir():
        raise TonegraphError(
            f"{path} is a folder: join it with `replay --output all.jsonl`, and report on that"
        )
    is_log = is_log_file(path)
    if is_log and (model.folder or settings.changes_analysis):
        raise typer.BadParameter("a log holds finished results: report on its audio to analyse it anew")
    errors: list[TonegraphError] = []
    sessions = condense(_events(Replay(model.load, settings), path, errors))
    if not sessions:
        raise errors[0] if errors else TonegraphError(f"{path} holds no status or utterance to report on")
    if audio and len(sessions) > 1:
        raise TonegraphError(f"{path} holds {len(sessions)} recordings, and --audio names one: leave it out")
    for session in sessions:
        found = audio or (audio_beside(path, session) if is_log else path if path.is_file() else None)
        if found:
            add_graphs(session, found)
    _save(output, render(source_name(path.name), sessions))
    has_graphs = all(turn.graphs for session in sessions for turn in session.turns)
    note(f"wrote {output}" + ("" if has_graphs else "; graphs need the recording, which --audio names"))
    if errors:
        raise errors[0]


def _events(replay: Replay, path: Path, errors: list[TonegraphError]) -> Iterator[Event]:
    """Every event that can be had, with progress on a terminal."""
    shown = ""
    try:
        for events in replay.file(str(path)):
            yield from events
            times = [
                e.time if isinstance(e, Status) else e.end
                for e in events
                if isinstance(e, Status | Utterance)
            ]
            if times and sys.stderr.isatty():
                shown = f"read {clock(times[-1])}"
                print(shown, end="\r", file=sys.stderr, flush=True)
    except TonegraphError as error:
        errors.append(error)
    finally:
        print(" " * len(shown), end="\r" if shown else "", file=sys.stderr)


def _save(output: Path, page: bytes) -> None:
    """Whole or not at all, so that a full disk leaves an earlier report as it was."""
    with writing(output):
        if output.exists() and not output.is_file():
            output.write_bytes(page)
            return
        output.parent.mkdir(parents=True, exist_ok=True)
        draft = output.with_name(f".{secrets.token_hex(8)}.partial")
        try:
            draft.write_bytes(page)
            draft.replace(output)
        finally:
            draft.unlink(missing_ok=True)
