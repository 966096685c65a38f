"""Stored speaker profiles. A profile keeps the calm speech itself, so it works with every later model."""

import os
import re
import unicodedata
import zlib
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from ...core.arrays import Array
from ...core.errors import TonegraphError
from ...core.timing import RATE
from ...models.atomic_write import write_private
from ..home import home_folder

VERSION = 1
MIN_SPEECH_S = 3
MAX_SPEECH_S = 60
# A recording of calm speech is read this far and no further.
MAX_RECORDING_S = 300
_FORMAT = "tonegraph-profile"
_PREFIX, _SUFFIX = "voice-", ".safetensors"
_MAX_BYTES = 4 * RATE * MAX_SPEECH_S + 4_096
_MAX_AMPLITUDE = 1e6


class Voice(NamedTuple):
    """Someone's calm speech, as float32 mono at 16 kHz."""

    name: str | None
    speech: Array


def profiles_folder() -> Path:
    """Under $TONEGRAPH_HOME, or else the user's data folder."""
    return home_folder() / "profiles"


def stored_profiles() -> dict[str, Path]:
    """Each profile's file by its name in lower case, damaged ones too."""
    paths = sorted(profiles_folder().glob(f"{_PREFIX}*{_SUFFIX}"))
    return {_key(path.stem.removeprefix(_PREFIX)): path for path in paths}


def check_new_name(name: str, overwrite: bool = False) -> str:
    """The name as it will be stored. Raises if it is unfit, or is taken and `overwrite` is not set."""
    name = unicodedata.normalize("NFC", name.strip())
    if not _is_name(name):
        raise TonegraphError(
            f"{name!r} cannot name a profile; "
            "use up to 40 letters, digits, spaces or .'-_, other than 'auto' and 'off'"
        )
    if _key(name) in stored_profiles() and not overwrite:
        raise TonegraphError(
            f"the profile {name!r} exists; pick another name, or replace it with `calibrate --overwrite`"
        )
    return name


def save_profile(name: str, speech: Array, overwrite: bool = False) -> Path:
    """Store up to a minute of 16 kHz mono speech, as `enrolment.speech_in` gives, and return the file."""
    name = check_new_name(name, overwrite)
    speech = np.ascontiguousarray(speech[: MAX_SPEECH_S * RATE], "<f4")
    if len(speech) < MIN_SPEECH_S * RATE:
        raise TonegraphError(
            f"found {len(speech) / RATE:.1f} s of speech and a profile needs {MIN_SPEECH_S} s, "
            "so nothing was stored; about 10 s of calm speech works best"
        )
    if not _is_speech(speech):
        raise TonegraphError("a profile takes one channel of finite samples, so nothing was stored")
    metadata = {
        "format": _FORMAT,
        "version": str(VERSION),
        "name": name,
        "contents": f"a recording of this person's voice, mono at {RATE} Hz",
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "crc32": _checksum(name, speech),
    }
    # The prefix keeps names such as "Con" clear of the device names that Windows reserves.
    path = profiles_folder() / f"{_PREFIX}{_key(name)}{_SUFFIX}"
    write_private(path, save({"speech": speech}, metadata))
    return path


def read_profile(path: Path) -> Voice:
    """Open a profile file. Raises TonegraphError if it is damaged, or from a later release."""
    damaged = TonegraphError(f"the profile {path} is damaged; make it again with `calibrate --overwrite`")
    if not path.is_file() or path.stat().st_size > _MAX_BYTES:
        raise damaged
    try:
        with safe_open(path, framework="numpy") as file:
            metadata = file.metadata() or {}
            if metadata.get("format") != _FORMAT:
                raise damaged
            if metadata.get("version") != str(VERSION):
                raise TonegraphError(f"the profile {path} is not of version {VERSION}; upgrade tonegraph")
            if file.get_slice("speech").get_dtype() != "F32":
                raise damaged
            name, speech = metadata.get("name", ""), file.get_tensor("speech")
    except SafetensorError, ValueError:
        raise damaged from None
    if not (_is_name(name) and _is_speech(speech) and metadata.get("crc32") == _checksum(name, speech)):
        raise damaged
    return Voice(name, speech)


def delete_profile(name: str) -> None:
    """Remove a stored profile, and with it the speech that it holds."""
    stored = stored_profiles()
    if _key(name) not in stored:
        raise TonegraphError(f"there is no profile {name!r}; {_choices(stored)}")
    stored[_key(name)].unlink()


def load_voice(name_or_file: str | os.PathLike[str]) -> Voice:
    """A stored profile by name, in any letter case; or else a profile file, or a recording of calm speech."""
    stored = stored_profiles()
    if isinstance(name_or_file, str) and _key(name_or_file) in stored:
        return read_profile(stored[_key(name_or_file)])
    path = Path(name_or_file)
    if not path.exists():
        raise TonegraphError(f"{str(name_or_file)!r} is neither a file nor a profile; {_choices(stored)}")
    if path.suffix.lower() == _SUFFIX:
        return read_profile(path)
    return Voice(path.stem, read_recording(path))


def read_recording(path: Path) -> Array:
    """The part of a recording that calibration looks at."""
    from ..replay.decoder import read_audio

    return read_audio(path, RATE, end_s=MAX_RECORDING_S)


def _key(name: str) -> str:
    return unicodedata.normalize("NFC", name.strip().casefold())


def _is_name(name: str) -> bool:
    # Many scripts write vowels as combining marks, which \w does not match.
    letters = "".join(c for c in name if not unicodedata.category(c).startswith("M"))
    fits = len(name) <= 40 and re.fullmatch(r"\w[\w .'’-]*", letters) is not None
    return fits and _key(name) not in ("auto", "off")


def _is_speech(speech: Array) -> bool:
    return (
        speech.ndim == 1 and len(speech) >= MIN_SPEECH_S * RATE and bool(abs(speech).max() < _MAX_AMPLITUDE)
    )


def _checksum(name: str, speech: Array) -> str:
    return f"{zlib.crc32(speech.tobytes(), zlib.crc32(name.encode())):08x}"


def _choices(stored: dict[str, Path]) -> str:
    return f"stored are {', '.join(map(repr, stored))}" if stored else "store one with `tonegraph calibrate`"
