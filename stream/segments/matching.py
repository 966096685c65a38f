"""Which of some names, of files or in a file, mean a recording."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path, PureWindowsPath

from ..formats.text import tidy

_SUFFIX = re.compile(r"\.[a-z][\w-]*$")
# Folders in common, whether the recording's extension is named too, and minus the suffixes left over.
Closeness = tuple[int, bool, int]


class NameMatcher:
    """call.wav is meant by call, call.rttm, call.wav.srt and call.en.vtt, in any letter case."""

    def __init__(self, names: Iterable[str], recordings: Iterable[Path]) -> None:
        self._names: dict[str, list[tuple[str, int]]] = {}
        for name in names:
            for dropped, stem in enumerate(_stems(PureWindowsPath(name).name)):
                self._names.setdefault(stem, []).append((name, dropped))
        self._claims: dict[str, dict[Path, Closeness]] = {}
        for recording in recordings:
            for name, closeness in self._candidates(recording).items():
                self._claims.setdefault(name, {})[recording] = closeness

    def names_of(self, recording: Path) -> list[str]:
        """The closest names, but for those that are closer to another recording."""
        own = {
            name: closeness
            for name, closeness in self._candidates(recording).items()
            if closeness >= max(self._claims.get(name, {}).values(), default=closeness)
        }
        best = max(own.values(), default=None)
        return [name for name, closeness in own.items() if closeness == best]

    def rival(self, recording: Path, name: str) -> Path | None:
        """A recording in another folder that `name` means just as well."""
        own = self._candidates(recording)[name]
        claims = self._claims.get(name, {}).items()
        return next((other for other, tie in claims if tie == own and other.parent != recording.parent), None)

    def _candidates(self, recording: Path) -> dict[str, Closeness]:
        folders = [key(part) for part in reversed(recording.absolute().parent.parts)]
        found = {}
        for is_whole, stem in ((False, recording.stem), (True, recording.name)):
            for name, dropped in self._names.get(key(stem), ()):
                pairs = zip(map(key, reversed(PureWindowsPath(name).parent.parts)), folders, strict=False)
                same = [theirs == ours for theirs, ours in pairs]
                found[name] = ([*same, False].index(False), is_whole, -dropped)
        return found


def key(name: str) -> str:
    """A name for comparing. RTTM has underscores for spaces."""
    return tidy(name).replace(" ", "_")


def _stems(name: str) -> Iterator[str]:
    name = key(name)
    yield name
    while (suffix := _SUFFIX.search(name)) and suffix.start():
        name = name[: suffix.start()]
        yield name
