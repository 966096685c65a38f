"""From DATA on the command line to a list of clips."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ...core.errors import TonegraphError
from .clip import Clip
from .csv_manifest import read_manifest
from .labels import tidy
from .layouts import Recogniser
from .sewa import ratings_file, read_rated_recording

__all__ = ["Clip", "read_corpus"]

# In order of preference, for corpora published in several formats side by side.
_AUDIO_SUFFIXES = (".wav", ".flac", ".aiff", ".aif", ".opus", ".ogg", ".m4a", ".mp3", ".webm", ".mp4")


def read_corpus(path: str | Path, targets: Sequence[str] | None = None) -> list[Clip]:
    """The clips of a CSV, of a folder with a manifest.csv, or of a folder in a published layout.

    Any other folder gives its recordings without labels. `targets` names the numeric columns to keep.
    """
    path = Path(path)
    if not path.exists():
        raise TonegraphError(
            f"{path} does not exist: give a corpus folder, or a CSV with file,speaker,emotion"
        )
    if not path.is_dir():
        clips = read_manifest(path, targets)
    elif manifests := [file for file in sorted(path.iterdir()) if file.name.lower() == "manifest.csv"]:
        clips = read_manifest(manifests[0], targets)
    else:
        clips = _read_folder(path.resolve())
        clips = _keep_targets(clips, targets, path) if targets else clips
    if not clips:
        raise TonegraphError(
            f"{path} holds no clips: give a corpus folder, or a CSV with file,speaker,emotion"
        )
    return clips


def _read_folder(folder: Path) -> list[Clip]:
    files = [
        file
        for file in folder.rglob("*")
        if file.suffix.lower() in _AUDIO_SUFFIXES
        and not any(part.startswith(".") for part in file.relative_to(folder).parts)
    ]
    recognise = Recogniser()
    clips: dict[object, Clip] = {}
    for file in sorted(files, key=lambda file: (_AUDIO_SUFFIXES.index(file.suffix.lower()), file)):
        known = recognise(file)
        if ratings := ratings_file(file):
            if ratings not in clips:
                speaker = known.speaker if known else f"own/{tidy(file.stem)}"
                clips[ratings] = read_rated_recording(file, ratings, speaker)
        elif known is None:
            clips[file] = Clip(file, f"file/{file.relative_to(folder).with_suffix('').as_posix()}")
        elif known.wanted:
            clips.setdefault((known.speaker, file.stem), Clip(file, known.speaker, known.label))
    return sorted(clips.values(), key=lambda clip: clip.path)


def _keep_targets(clips: list[Clip], names: Sequence[str], path: Path) -> list[Clip]:
    present = {name for clip in clips for name in clip.targets}
    if missing := [name for name in names if name not in present]:
        raise TonegraphError(
            f"{path} has no ratings of {missing[0]!r}: choose --targets from {sorted(present)}"
        )
    return [
        replace(
            clip,
            targets={name: value for name, value in clip.targets.items() if name in names},
            traces={name: trace for name, trace in clip.traces.items() if name in names},
        )
        for clip in clips
    ]
