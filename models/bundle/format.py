"""The model bundle: a folder of plain arrays and ONNX graphs under a JSON manifest. Nothing is pickled."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import safetensors
import safetensors.numpy

from ...core.arrays import Array
from ...core.errors import TonegraphError
from ..atomic_write import replacing

FORMAT_VERSION = 2
MANIFEST = "manifest.json"
SHIPPED = {name: Path(__file__).parents[1] / name for name in ("default", "fast")}
MAX_MANIFEST_BYTES = 4 << 20
MAX_FILE_BYTES = 1 << 30
_PLAIN_NAME = re.compile(r"[a-z0-9_-]+\.(safetensors|onnx)")


class Manifest(msgspec.Struct, kw_only=True):
    """What a bundle predicts and how it was made."""

    format: int = FORMAT_VERSION
    name: str
    recipe: str
    labels: list[str] = []
    targets: list[str] = []
    settings: dict[str, Any] = {}
    # "corpus/speaker" of everyone heard in training, so that evaluation can refuse them.
    training_speakers: list[str] = []
    sha256: dict[str, str] = {}


class _Version(msgspec.Struct):
    format: int


@dataclass(frozen=True)
class Bundle:
    """A manifest and its files' contents, by file name."""

    manifest: Manifest
    files: dict[str, bytes]

    @classmethod
    def build(cls, manifest: Manifest, files: dict[str, bytes]) -> Bundle:
        """A bundle whose manifest holds the digests of `files`."""
        digests = {name: hashlib.sha256(data).hexdigest() for name, data in sorted(files.items())}
        return cls(msgspec.structs.replace(manifest, sha256=digests), files)

    @classmethod
    def load(cls, folder: str | Path | None = None) -> Bundle:
        """Read and verify a bundle. The strings "default" and "fast" name the shipped ones."""
        path = SHIPPED.get(folder or "default") or Path(str(folder))  # type: ignore[arg-type]
        if not (path / MANIFEST).is_file():
            raise TonegraphError(f"{path} has no {MANIFEST}: give a folder made by `tonegraph train`")
        try:
            text = _read(path / MANIFEST, MAX_MANIFEST_BYTES)
            version = msgspec.json.decode(text, type=_Version).format
            if not 1 <= version <= FORMAT_VERSION:
                raise TonegraphError(f"{path} has bundle format {version}: upgrade tonegraph to open it")
            manifest = msgspec.json.decode(text, type=Manifest)
            return cls(manifest, {name: _verified(path, name, h) for name, h in manifest.sha256.items()})
        except (OSError, ValueError, RecursionError, msgspec.DecodeError) as error:
            raise damaged(str(path), error) from error

    @property
    def hash(self) -> str:
        """A short digest of the manifest, and so of every file."""
        return hashlib.sha256(msgspec.json.encode(self.manifest, order="sorted")).hexdigest()[:12]

    def arrays(self, name: str) -> dict[str, Array]:
        """The arrays of one safetensors file."""
        try:
            return safetensors.numpy.load(self.files[name])
        except (KeyError, safetensors.SafetensorError) as error:
            raise damaged(self.manifest.name, f"cannot read {name}") from error

    def save(self, folder: Path, *, overwrite: bool = False) -> None:
        """Write the bundle whole or not at all."""
        check_destination(folder, overwrite=overwrite)
        with replacing(folder.resolve()) as staged:
            staged.mkdir()
            for name, data in self.files.items():
                (staged / name).write_bytes(data)
            (staged / MANIFEST).write_bytes(msgspec.json.format(msgspec.json.encode(self.manifest), indent=1))


def pack(arrays: dict[str, Array]) -> bytes:
    """Arrays as the contents of a safetensors file."""
    return safetensors.numpy.save({name: array.copy(order="C") for name, array in arrays.items()})


def check_destination(folder: Path, *, overwrite: bool) -> None:
    """Refuse to replace a bundle unasked, and anything other than a bundle at all."""
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    if not (folder / MANIFEST).is_file() or not all(
        file.name == MANIFEST or _PLAIN_NAME.fullmatch(file.name) for file in folder.iterdir()
    ):
        raise TonegraphError(f"{folder} holds something other than a model bundle: choose another --output")
    if not overwrite:
        raise TonegraphError(f"{folder} already holds a model: choose another --output, or pass --overwrite")


def damaged(name: str, cause: object) -> TonegraphError:
    """The error for a bundle that cannot be trusted."""
    reason = " ".join(str(cause).split())[:200]
    return TonegraphError(f"the model {name} is damaged ({reason}): copy or train it again")


def _read(path: Path, limit: int) -> bytes:
    if not path.is_file():
        raise ValueError(f"{path.name} is missing")
    if path.stat().st_size > limit:
        raise ValueError(f"{path.name} is larger than {limit >> 20} MB")
    return path.read_bytes()


def _verified(folder: Path, name: str, digest: str) -> bytes:
    if not _PLAIN_NAME.fullmatch(name):
        raise ValueError(f"{name!r} is not the name of a bundle file")
    data = _read(folder / name, MAX_FILE_BYTES)
    if hashlib.sha256(data).hexdigest() != digest:
        raise ValueError(f"{name} does not match its checksum")
    # The shipped graphs are spared the time that importing onnx takes.
    if name.endswith(".onnx") and folder not in SHIPPED.values():
        from .onnx_checks import check_graph

        check_graph(data)
    return data
