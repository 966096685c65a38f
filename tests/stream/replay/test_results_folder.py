import os
import shutil

import pytest

from tonegraph.core.errors import TonegraphError
from tonegraph.stream.replay.results_folder import ResultsFolder


def results(tmp_path, names, formats=("jsonl", "csv"), rows="utterance", roots=("in",), device="auto"):
    files = [tmp_path / "in" / name for name in names]
    for file in files:
        file.parent.mkdir(parents=True, exist_ok=True)
        if not file.exists():
            file.write_text(f"audio of {file.relative_to(tmp_path)}")
    files, roots = [str(file) for file in files], [str(tmp_path / root) for root in roots]
    return ResultsFolder(tmp_path / "out", roots, files, formats, rows, device), files


def store(folder, files, events):
    for file in files:
        if formats := folder.missing(file, "a", overwrite=False):
            folder.write(file, formats, [events])


def stored(tmp_path):
    files = (path for path in (tmp_path / "out").rglob("*") if path.is_file() and path.suffix != ".json")
    return sorted(path.relative_to(tmp_path / "out").as_posix() for path in files)


def test_folders_are_mirrored_and_names_never_clash(tmp_path, events):
    store(
        *results(tmp_path, ["x/a.1.wav", "x/b.wav", "x/B.mp3", "x/b.wav.bak", "y/b.wav"], formats=["vtt"]),
        events,
    )
    assert stored(tmp_path) == ["x/B.mp3.vtt", "x/a.1.vtt", "x/b.wav.bak.vtt", "x/b.wav.vtt", "y/b.vtt"]


def test_several_roots_keep_their_own_folders(tmp_path, events):
    store(*results(tmp_path, ["x/a.wav", "y/a.wav"], formats=["vtt"], roots=["in/x", "in/y/a.wav"]), events)
    assert stored(tmp_path) == ["x/a.vtt", "y/a.vtt"]


def test_only_what_is_missing_is_made_again(tmp_path, events):
    store(*results(tmp_path, ["a.wav"]), events)
    folder, (file,) = results(tmp_path, ["a.wav"], formats=["jsonl", "csv", "rttm"])
    assert folder.missing(file, "a", overwrite=False) == ["rttm"]
    (tmp_path / "out" / "a.csv").unlink()
    assert folder.missing(file, "a", overwrite=True) == ["csv", "rttm"]


@pytest.mark.parametrize("change", ["settings", "rows", "device", "input", "edited", "receipts"])
def test_a_result_that_differs_is_neither_trusted_nor_replaced(tmp_path, events, change):
    store(*results(tmp_path, ["a.wav"], formats=["csv"]), events)
    options = {"rows": {"rows": "update"}, "device": {"device": "cuda"}}.get(change, {})
    fingerprint = "b" if change == "settings" else "a"
    if change == "input":
        before = (tmp_path / "in" / "a.wav").stat()
        (tmp_path / "other").write_text("x" * before.st_size)
        os.utime((tmp_path / "other").replace(tmp_path / "in" / "a.wav"), ns=(0, before.st_mtime_ns))
    if change == "edited":
        (tmp_path / "out" / "a.csv").write_text("my corrections")
    if change == "receipts":
        next((tmp_path / "out").rglob("*.json")).write_bytes(b"\xff")
    folder, (file,) = results(tmp_path, ["a.wav"], formats=["csv"], **options)
    with pytest.raises(TonegraphError, match="--overwrite"):
        folder.missing(file, fingerprint, overwrite=False)
    assert folder.missing(file, fingerprint, overwrite=True) == ["csv"]


@pytest.mark.parametrize(
    ("names", "roots", "new"),
    [
        (["x/a.wav", "y/a.wav"], ["in/x", "in/y"], ["y/a.vtt"]),
        (["x/a.mp3", "x/a.wav"], ["in/x"], ["a.mp3.vtt"]),
        (["x/a.mp3"], ["in/x/a.mp3"], ["a.mp3.vtt"]),
        (["a.wav", "x/a.wav"], ["in"], ["a.wav.vtt"]),
    ],
)
def test_a_recording_keeps_its_one_result_in_any_company(tmp_path, events, names, roots, new):
    store(*results(tmp_path, ["x/a.wav"], formats=["vtt"], roots=["in/x"]), events)
    before = (tmp_path / "out" / "a.vtt").read_bytes()
    for _ in range(2):
        store(*results(tmp_path, names, formats=["vtt"], roots=roots), events[:1])
    assert stored(tmp_path) == sorted(["a.vtt", *new]) and (tmp_path / "out" / "a.vtt").read_bytes() == before


@pytest.mark.parametrize(("how", "name"), [(shutil.move, "y/z/b.wav"), (shutil.copy, "y/z/a.wav")])
def test_a_recording_that_moved_is_not_stored_again(tmp_path, events, how, name):
    store(*results(tmp_path, ["x/a.wav"], formats=["vtt"], roots=["in/x"]), events)
    (tmp_path / "in" / "y" / "z").mkdir(parents=True)
    how(tmp_path / "in" / "x" / "a.wav", tmp_path / "in" / name)
    store(*results(tmp_path, [name], formats=["vtt"], roots=["in/y"]), events)
    assert stored(tmp_path) == ["a.vtt"]


def test_a_namesake_from_another_folder_is_reported(tmp_path, events):
    store(*results(tmp_path, ["x/a.wav"], roots=["in/x"]), events)
    with pytest.raises(TonegraphError, match="another input"):
        store(*results(tmp_path, ["y/a.wav"], roots=["in/y"]), events)


def test_a_recording_that_grew_while_it_was_analysed_is_not_finished(tmp_path, events):
    folder, (file,) = results(tmp_path, ["a.wav"], formats=["vtt"])
    formats = folder.missing(file, "a", overwrite=False)
    (tmp_path / "in" / "a.wav").write_text("audio of in/a.wav, and more")
    folder.write(file, formats, [events])
    assert results(tmp_path, ["a.wav"], formats=["vtt"])[0].missing(file, "a", overwrite=True) == ["vtt"]


def test_a_result_appears_whole_or_not_at_all(tmp_path, events):
    folder, (file,) = results(tmp_path, ["a.wav"])

    def interrupted():
        yield events
        assert not list((tmp_path / "out").glob("a.*"))
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        folder.write(file, folder.missing(file, "a", overwrite=False), interrupted())
    assert stored(tmp_path) == []
