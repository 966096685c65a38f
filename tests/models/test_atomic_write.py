import os
import stat

import pytest

from tonegraph.models.atomic_write import replacing, write_private, write_whole

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX permissions and links")


def make(kind, path, text):
    if kind == "folder":
        path.mkdir()
        path /= text
    path.write_text(text)


def contents(folder):
    return {
        path.relative_to(folder).as_posix(): path.read_text() for path in folder.rglob("*") if path.is_file()
    }


@pytest.mark.parametrize(("kind", "result"), [("file", {"a": "new"}), ("folder", {"a/new": "new"})])
def test_the_old_one_stays_until_the_new_one_is_whole(tmp_path, kind, result):
    make(kind, tmp_path / "a", "old")
    before = contents(tmp_path)
    with pytest.raises(KeyboardInterrupt), replacing(tmp_path / "a") as draft:
        make(kind, draft, "new")
        raise KeyboardInterrupt
    assert contents(tmp_path) == before
    with replacing(tmp_path / "a") as draft:
        make(kind, draft, "new")
    assert contents(tmp_path) == result
    assert [path.name for path in tmp_path.iterdir()] == ["a"]


def test_a_file_never_replaces_a_folder(tmp_path):
    make("folder", tmp_path / "a", "old")
    with pytest.raises(OSError):
        write_whole(tmp_path / "a", b"new")
    assert contents(tmp_path) == {"a/old": "old"}


@posix
def test_a_link_and_permissions_survive(tmp_path):
    (real := tmp_path / "real").touch(0o600)
    (link := tmp_path / "link").symlink_to(real)
    write_whole(link, b"new")
    assert (link.is_symlink(), real.read_bytes(), stat.S_IMODE(real.stat().st_mode)) == (True, b"new", 0o600)


@posix
def test_a_private_file_is_private_even_if_it_was_not(tmp_path):
    path = tmp_path / "keys" / "secret"
    for _ in range(2):
        write_private(path, b"key")
        assert [stat.S_IMODE(each.stat().st_mode) for each in (path, path.parent)] == [0o600, 0o700]
        path.chmod(0o644)
