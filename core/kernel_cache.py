"""Compiled kernels, kept in the user's cache folder. Whatever goes wrong with it costs only a compilation.

Numba's own cache writes into the install, does not notice an edit to a helper in another file, and raises or
crashes on a full disk or a damaged file.
"""

import hashlib
import pickle
import secrets
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import llvmlite
import numba
import numpy as np
import platformdirs
from numba.core import caching, compiler, runtime, serialize

_UNUSED_FOR_S = 30 * 86_400
_CHECKSUM_BYTES = 32
_TOOLS = (sys.version, numba.__version__, llvmlite.__version__, np.__version__)


class KernelCache(caching.NullCache):
    """A file for each signature, named by all that its code depends on, and led by a checksum.

    A kernel may take helpers and constants only from its own folder and from `core`, which are hashed.
    """

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        code = function.__code__
        sources = [_sources(Path(file).parent) for file in (__file__, code.co_filename)]
        name = function.__module__, function.__qualname__, code.co_firstlineno
        flags = {key: sorted(value) if isinstance(value, set) else value for key, value in options.items()}
        enclosed = [cell.cell_contents for cell in function.__closure__ or ()]
        self._identity = _TOOLS, sources, name, flags, enclosed

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        with suppress(Exception):
            stored = self._path(sig, target_context).read_bytes()
            checksum, content = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
            if hashlib.sha256(content).digest() == checksum:
                # Running needs only Numba's allocator. The rest, which is slow to import, is for compiling.
                runtime.rtsys.initialize(target_context)
                return compiler.CompileResult._rebuild(target_context, *pickle.loads(content))
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        # Such code holds addresses that are true only in this process.
        if cres.library.has_dynamic_globals:
            return
        content = serialize.dumps(cres._reduce())
        with suppress(OSError, RuntimeError):
            path = self._path(sig, cres.target_context)
            _prepare(path.parent)
            draft = path.with_stem(secrets.token_hex(8))
            try:
                draft.write_bytes(hashlib.sha256(content).digest() + content)
                draft.replace(path)
            finally:
                draft.unlink(missing_ok=True)

    def _path(self, signature: Any, target_context: Any) -> Path:
        processor = target_context.codegen().magic_tuple()
        key = repr((self._identity, str(signature), processor, numba.config.BOUNDSCHECK))
        return _folder() / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.kernel"


def _folder() -> Path:
    if chosen := numba.config.CACHE_DIR:
        return Path(chosen) / "tonegraph"
    return platformdirs.user_cache_path("tonegraph") / "kernels"


@cache
def _sources(folder: Path) -> str:
    """A digest of the folder's modules, as they were when the first of its kernels was defined."""
    return hashlib.sha256(b"".join(path.read_bytes() for path in sorted(folder.glob("*.py")))).hexdigest()


@cache
def _prepare(folder: Path) -> None:
    """Make the folder, which is private since its code is run, and drop what other versions left."""
    for each in (folder.parent, folder):
        each.mkdir(mode=0o700, parents=True, exist_ok=True)
    for path in folder.glob("*.kernel"):
        with suppress(OSError):
            if time.time() - max(path.stat().st_atime, path.stat().st_mtime) > _UNUSED_FOR_S:
                path.unlink()
