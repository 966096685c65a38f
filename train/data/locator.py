"""Finding the recordings that a CSV lists."""

import itertools
import os
from functools import cached_property
from pathlib import Path

from ...core.errors import TonegraphError
from .labels import tidy

_MAX_SEARCHED_FOLDERS = 20_000


class Locator:
    """Looks beside the CSV, then in the current folder; with `search`, also anywhere below either.

    The list may have been made on Windows or macOS, which ignore case.
    """

    def __init__(self, folder: Path, *, search: bool) -> None:
        self._folder, self._search = folder, search
        self._listings: dict[Path, dict[str, str]] = {}
        self._found: dict[str, Path] = {}

    def __call__(self, name: str) -> Path:
        """The file, or where it should have been."""
        if name not in self._found:
            self._found[name] = self._find(name)
        return self._found[name]

    def _find(self, name: str) -> Path:
        relative = Path(name.replace("\\", "/"))
        for candidate in (self._folder / name, self._folder / relative, relative.absolute()):
            if is_file(candidate):
                return candidate.parent.resolve() / candidate.name
        found = self._folder
        for part in relative.parts:
            found /= self._listing(found).get(tidy(part), part)
        if not self._search or is_file(found):
            return found
        namesakes = self._by_name.get(tidy(relative.name), [])
        # The longest end of the path that any file has.
        for skipped in range(len(relative.parts)):
            tail = relative.parts[skipped:-1]
            files = sorted(
                {file for file in namesakes if not tail or file.parent.parts[-len(tail) :] == tail}
            )
            if len(files) > 1:
                raise TonegraphError(
                    f"{name} could be {files[0]} or {files[1]}: put the CSV beside the right one, "
                    "or make the report with --keep-folders"
                )
            if files:
                return files[0]
        return found

    def _listing(self, folder: Path) -> dict[str, str]:
        if folder not in self._listings:
            try:
                self._listings[folder] = {tidy(entry.name): entry.name for entry in sorted(folder.iterdir())}
            except OSError, ValueError:
                self._listings[folder] = {}
        return self._listings[folder]

    @cached_property
    def _by_name(self) -> dict[str, list[Path]]:
        files: dict[str, list[Path]] = {}
        for top in {self._folder.resolve(), Path.cwd()}:
            for parent, folders, names in itertools.islice(os.walk(top), _MAX_SEARCHED_FOLDERS):
                folders[:] = [folder for folder in folders if not folder.startswith(".")]
                for name in names:
                    files.setdefault(tidy(name), []).append(Path(parent, name))
        return files


def is_file(path: Path) -> bool:
    """`Path.is_file` raises on an over-long name."""
    return os.path.isfile(path)  # noqa: PTH113
