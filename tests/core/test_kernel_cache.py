import errno
import importlib
import os
import sys
from pathlib import Path

import numba
import pytest

from tonegraph.core import kernel_cache

HELPER = "from tonegraph.core.kernels import kernel\n@kernel()\ndef helper(x):\n    return x + {}\n"
CALLER = """from tonegraph.core.kernels import kernel
from cached_helper import helper
@kernel()
def twice(x):
    return 2 * helper(x)
"""


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache" / "tonegraph"


@pytest.fixture
def start(tmp_path, monkeypatch, cache):
    """Imports a kernel as a new process would, and gives its result and whether it came from the cache."""
    (source := tmp_path / "source").mkdir()
    (source / "cached_caller.py").write_text(CALLER)
    monkeypatch.syspath_prepend(source)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def run(step=1, value=1):
        (source / "cached_helper.py").write_text(HELPER.format(step))
        kernel_cache._sources.cache_clear()
        importlib.invalidate_caches()
        twice = importlib.import_module("cached_caller").twice
        result = twice(value)
        del sys.modules["cached_caller"], sys.modules["cached_helper"]
        assert {path.suffix for path in source.rglob("*")} == {".py"}
        return result, bool(twice.stats.cache_hits)

    return run


def test_each_signature_is_compiled_once(start):
    assert [start(value=value) for value in (1, 0.25, 1, 0.25)] == [
        (4, False), (2.5, False), (4, True), (2.5, True),
    ]  # fmt: skip


def test_an_edit_to_a_helper_in_another_file_is_noticed(start):
    assert [start(1), start(2), start(1)] == [(4, False), (6, False), (4, True)]


def test_another_numba_compiles_again(start, monkeypatch):
    start()
    assert numba.__version__ in kernel_cache._TOOLS
    monkeypatch.setattr(kernel_cache, "_TOOLS", ("another",))
    assert start() == (4, False)


@pytest.mark.parametrize(
    "damage",
    [lambda _: b"", lambda data: data[: len(data) // 2], lambda data: data[:900] + bytes(500) + data[1400:]],
    ids=["empty", "cut", "zeroed"],
)
def test_a_damaged_file_is_replaced(start, cache, damage):
    start()
    for path in cache.iterdir():
        path.write_bytes(damage(path.read_bytes()))
    assert [start(), start()] == [(4, False), (4, True)]


def test_a_full_disk_leaves_nothing_behind(start, cache, monkeypatch):
    def write_bytes(path, _):
        path.touch()
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", write_bytes)
    assert start() == (4, False)
    assert not list(cache.iterdir())


def test_a_folder_that_cannot_be_made_costs_only_time(start, cache):
    cache.parent.touch()
    assert start() == (4, False)


def test_files_that_are_long_unused_are_dropped(start, cache):
    cache.mkdir(parents=True)
    for name in ("old.kernel", "new.kernel", "old.txt"):
        (cache / name).touch()
        if name.startswith("old"):
            os.utime(cache / name, (0, 0))
    start()
    assert {path.name for path in cache.glob("???.*")} == {"new.kernel", "old.txt"}
