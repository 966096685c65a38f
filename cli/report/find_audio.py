"""Finding the recording that each session of a log was made from."""

import os
import unicodedata
from collections.abc import Sequence
from pathlib import Path, PureWindowsPath

from ...core.errors import TonegraphError
from ...stream.replay.byte_source import open_local
from ...stream.replay.find_inputs import find_inputs
from .sessions import Session

# Encoders pad a recording's ends.
_SAME_LENGTH_S = 0.25


class AudioFinder:
    """Looks among the files and folders of --audio; and then near the log.

    A log without its audio is reported on without loading NumPy, Numba or PyAV.
    """

    def __init__(self, given: Sequence[Path]) -> None:
        found = find_inputs([str(path) for path in given])
        if found.problems:
            raise found.problems[0]
        self._given, self._files = given, [Path(file) for file in found.files]
        self._lengths = {file: length_of(file) for file in given if not file.is_dir()}
        self._used: set[Path] = set()
        self._refusals: dict[Path, TonegraphError] = {}

    def attach(self, session: Session, log: Path, alone: bool) -> Path | None:
        """The session's recording, if it is found; its turns then have their graphs."""
        for path in [*self._candidates(session, alone), *_near(log, session)]:
            from .utterance_graphs import add_graphs

            try:
                add_graphs(session, path, verify=True)
            except TonegraphError as error:
                self._refusals[path] = error
            else:
                self._used.add(path)
                return path
        return None

    @property
    def refusals(self) -> list[TonegraphError]:
        """Why each file that looked right was of no use."""
        return [error for path, error in self._refusals.items() if path not in self._used]

    def check_all_used(self) -> None:
        """Refuse a file or folder of --audio that gave no session its recording."""
        for given in self._given:
            if not any(path.is_relative_to(given) for path in self._used):
                refusals = (error for path, error in self._refusals.items() if path.is_relative_to(given))
                raise next(
                    refusals, TonegraphError(f"{given} has none of the log's recordings, by name or length")
                )

    def _candidates(self, session: Session, alone: bool) -> list[Path]:
        stem = _folded(PureWindowsPath(session.source).stem)
        namesakes = [file for file in self._files if _folded(file.stem) == stem]
        renamed = [file for file, length in self._lengths.items() if alone or _same_length(length, session)]
        return list(dict.fromkeys([*sorted(namesakes, key=self._used.__contains__), *renamed]))


def length_of(path: Path) -> float:
    """The seconds that a recording says it lasts, or 0. Raises if it is not audio."""
    from ...stream.replay.decoder import Decoder

    with open_local(path) as file, Decoder(file, str(path)) as decoder:
        return decoder.duration_s or 0.0


def _near(log: Path, session: Session) -> list[Path]:
    """Files of the session's name, beside the log or below this folder.

    A log may come from anyone, so it cannot point elsewhere, such as at a network share.
    """
    source = PureWindowsPath(session.source)
    candidates = [log.parent / source.name]
    if not source.anchor and ".." not in source.parts:
        candidates.insert(0, Path(*source.parts))
    elif Path(session.source).is_relative_to(Path.cwd()) and ".." not in source.parts:
        candidates.insert(0, Path(session.source))
    # os.path, which says no to a name that is too long instead of raising.
    return [path for path in dict.fromkeys(candidates) if not session.live and os.path.isfile(path)]  # noqa: PTH113


def _same_length(length_s: float, session: Session) -> bool:
    return abs(length_s - (session.duration_s or session.end)) < _SAME_LENGTH_S


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()
