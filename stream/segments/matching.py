"""Which of some names, of files or in a file, mean a recording."""

import re
from collections.abc import Iterable, Iterator
from itertools import product
from pathlib import Path, PurePath, PureWindowsPath

from ..formats.text import tidy

_SUFFIX = re.compile(r"\.[a-z][\w-]*$")
# Folders in common, whether the recording's extension is named too, and minus the suffixes left over.
Closeness = tuple[int, int, int]


class NameMatcher:
    """call.wav is meant by call, call.rttm, call.wav.srt and call.en.vtt, in any letter case."""

    def __init__(self, names: Iterable[str], recordings: Iterable[Path]) -> None:
        # By a stem and any number of the folders above it, innermost first.
        self._names: dict[tuple[str, ...], list[tuple[str, int]]] = {}
        for name in names:
            path = PureWindowsPath(name)
            folders = _folders(path)
            for (dropped, stem), depth in product(enumerate(_stems(path.name)), range(len(folders) + 1)):
                self._names.setdefault((stem, *folders[:depth]), []).append((name, dropped))
        # The recordings that are closest to each name.
        self._claims: dict[str, tuple[Closeness, list[Path]]] = {}
        for recording in recordings:
            for name, closeness in self._candidates(recording).items():
                if name not in self._claims or closeness > self._claims[name][0]:
                    self._claims[name] = closeness, []
                if closeness == self._claims[name][0]:
                    self._claims[name][1].append(recording)

    def names_of(self, recording: Path) -> list[str]:
        """The closest names, but for those that are closer to another recording."""
        own = {
            name: closeness
            for name, closeness in self._candidates(recording).items()
            if name not in self._claims or closeness >= self._claims[name][0]
        }
        best = max(own.values(), default=None)
        return [name for name, closeness in own.items() if closeness == best]

    def rival(self, recording: Path, name: str) -> Path | None:
        """A recording in another folder that one of this one's names means just as well."""
        claimants = self._claims[name][1] if name in self._claims else []
        return next((other for other in claimants if other.parent != recording.parent), None)

    def _candidates(self, recording: Path) -> dict[str, Closeness]:
        """The names that have most of the recording's folders."""
        folders, stems = _folders(recording.absolute()), (key(recording.stem), key(recording.name))
        for depth in range(len(folders), -1, -1):
            if found := {
                name: (depth, is_whole, -dropped)
                for is_whole, stem in enumerate(stems)
                for name, dropped in self._names.get((stem, *folders[:depth]), ())
            }:
                return found
        return {}


def _folders(path: PurePath) -> list[str]:
    return [key(part) for part in reversed(path.parent.parts)]


def key(name: str) -> str:
    """A name for comparing. RTTM has underscores for spaces."""
    return tidy(name).replace(" ", "_")


def _stems(name: str) -> Iterator[str]:
    name = key(name)
    yield name
    while (suffix := _SUFFIX.search(name)) and suffix.start():
        name = name[: suffix.start()]
        yield name
