"""What the file names of the published corpora say about speaker and emotion."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from ...core.errors import TonegraphError
from .labels import canonical


class Known(NamedTuple):
    """A file of a published corpus. `wanted` is false for parts that are not speech, such as song."""

    speaker: str
    label: str | None = None
    wanted: bool = True


_EMODB = re.compile(r"(03|08|09|1[0-6])(?:a0[12457]|b0[1239]|b10)([wleaftn])[a-f]")
_EMODB_LABELS = {
    "w": "angry", "l": "bored", "e": "disgusted", "a": "fearful", "f": "happy", "t": "sad", "n": "neutral",
}  # fmt: skip
_CREMA_D = re.compile(r"(10\d\d)_[a-z]{3}_(ang|dis|fea|hap|neu|sad)_(?:lo|md|hi|xx?)")
_AESDD = re.compile(r"([adfhs])\d\d ?\(0?(\d)\) ?[a-z]?")
_AESDD_LABELS = {"a": "angry", "d": "disgusted", "f": "fearful", "h": "happy", "s": "sad"}
_DEMOS = re.compile(r"(?:np_|pr_)?([fm]_\d\d)_(col|dis|gio|pau|rab|sor|tri|neu)\d*[a-z]?\d*")
_DEMOS_LABELS = {
    "col": "guilty", "dis": "disgusted", "gio": "happy", "pau": "fearful",
    "rab": "angry", "sor": "surprised", "tri": "sad", "neu": "neutral",
}  # fmt: skip
_SEWA = re.compile(r"(train|devel|test)_(de|hu|cn)_\d\d")
_LIBRISPEECH = re.compile(r"(\d{2,4})-(\d{1,6})-\d{4}")
_SPEECHOCEAN = re.compile(r"\d(\d{4})\d{4}")
# Modality, channel, emotion, intensity, statement, repetition, actor. BanglaSER borrows RAVDESS's scheme.
_NUMBERED = re.compile(r"0([1-3])-0([12])-0([1-8])-0[12]-0([1-3])-0([1-3])-([0-3]\d)")
_NUMBERED_LABELS = {
    "ravdess": ("neutral", "calm", "happy", "sad", "angry", "fearful", "disgusted", "surprised"),
    "banglaser": ("happy", "sad", "angry", "surprised", "neutral"),
}


class Recogniser:
    """Recognises files by name, looking at their folders where a name alone could be anyone's."""

    def __init__(self) -> None:
        self._scheme_by_folder: dict[Path, str | None] = {}

    def __call__(self, path: Path, label: str | None = None) -> Known | None:
        """The speaker and label of a published file, or None. `label` is a manifest's, and settles doubts."""
        name = path.stem.lower()
        if match := _EMODB.fullmatch(name):
            return Known(f"emodb/{match[1]}", _EMODB_LABELS[match[2]])
        if match := _CREMA_D.fullmatch(name):
            return Known(f"crema-d/{match[1]}", canonical(match[2]))
        if match := _DEMOS.fullmatch(name):
            return Known(f"demos/{match[1]}", _DEMOS_LABELS[match[2]])
        if _SEWA.fullmatch(name):
            return Known(f"sewa/{name}")
        if match := _AESDD.fullmatch(name):
            # "a01 (2)" is also what a file manager calls a copy, so the folder must agree.
            emotion = _AESDD_LABELS[match[1]]
            if canonical(path.parent.name.lower()) == emotion or _under(path, "aesdd"):
                return Known(f"aesdd/{match[2]}", emotion)
        if (match := _LIBRISPEECH.fullmatch(name)) and (
            _under(path, "librispeech") or path.parts[-3:-1] == match.groups()
        ):
            return Known(f"librispeech/{match[1]}")
        if (match := _SPEECHOCEAN.fullmatch(name)) and _under(path, "speechocean"):
            return Known(f"speechocean762/{match[1]}")
        if match := _NUMBERED.fullmatch(name):
            return self._numbered(path, match, label)
        return None

    def _numbered(self, path: Path, match: re.Match[str], label: str | None) -> Known | None:
        code = int(match[3]) - 1
        if path.parent not in self._scheme_by_folder:
            self._scheme_by_folder[path.parent] = _scheme_of_folder(path)
        corpus = _scheme_of_name(match) or self._scheme_by_folder[path.parent]
        if corpus is None and label:
            corpus = _only(lambda name: _NUMBERED_LABELS[name][code] == canonical(label))
        if corpus is None and label is None:
            raise TonegraphError(
                f"{path} could be RAVDESS's or BanglaSER's, whose emotion codes differ: "
                "put the corpus's name in the folder's, or list the files in a CSV"
            )
        if corpus is None:
            return None
        speech = corpus == "banglaser" or (match[1], match[2]) == ("3", "1")
        return Known(f"{corpus}/{match[6]}", _NUMBERED_LABELS[corpus][code], speech)


def _scheme_of_name(match: re.Match[str]) -> str | None:
    if int(match[3]) > 5:
        return "ravdess"
    return "banglaser" if "3" in (match[4], match[5]) or int(match[6]) > 24 else None


def _scheme_of_folder(path: Path) -> str | None:
    names = (_NUMBERED.fullmatch(sibling.stem) for sibling in path.parent.glob("0*"))
    schemes = {_scheme_of_name(match) for match in names if match}
    return (
        _only(lambda name: name in schemes)
        or _only(lambda name: _under(path, name))
        or ("ravdess" if re.fullmatch(r"actor_\d\d", path.parent.name.lower()) else None)
    )


def _only(fits: Callable[[str], bool]) -> str | None:
    fitting = [name for name in _NUMBERED_LABELS if fits(name)]
    return fitting[0] if len(fitting) == 1 else None


def _under(path: Path, word: str) -> bool:
    return any(word in folder.lower() for folder in path.parent.parts)
