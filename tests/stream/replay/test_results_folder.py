import os

import pytest

from tonegraph.core.errors import TonegraphError
from tonegraph.stream.replay.results_folder import ResultsFolder


def results(tmp_path, names, fingerprint="a", formats=("jsonl", "csv"), rows="utterance", roots=("in",)):
    files = [tmp_path / "in" / name for name in names]
    for file in files:
        file.parent.mkdir(parents=True, exist_ok=True)
        if not file.exists():
            file.write_text("audio")
    files, roots = [str(file) for file in files], [str(tmp_path / root) for root in roots]
    return ResultsFolder(tmp_path / "out", roots, files, formats, rows, fingerprint), files


def store(folder, files, events):
    for file in files:
        folder.write(file, folder.missing(file, overwrite=False), [events])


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
    assert folder.missing(file, overwrite=False) == ["rttm"]
    (tmp_path / "out" / "a.csv").unlink()
    assert folder.missing(file, overwrite=True) == ["csv", "rttm"]


@pytest.mark.parametrize("change", ["settings", "rows", "input", "edited", "receipts"])
def test_a_result_that_differs_is_neither_trusted_nor_replaced(tmp_path, events, change):
    store(*results(tmp_path, ["a.wav"], formats=["csv"]), events)
    options = {"settings": {"fingerprint": "b"}, "rows": {"rows": "update"}}.get(change, {})
    folder, (file,) = results(tmp_path, ["a.wav"], formats=["csv"], **options)
    if change == "input":
        os.utime(file, (0, 0))
    if change == "edited":
        (tmp_path / "out" / "a.csv").write_text("my corrections")
    if change == "receipts":
        next((tmp_path / "out").rglob("*.json")).write_bytes(b"\xff")
    with pytest.raises(TonegraphError, match="--overwrite"):
        folder.missing(file, overwrite=False)
    assert folder.missing(file, overwrite=True) == ["csv"]


def test_a_result_appears_whole_or_not_at_all(tmp_path, events):
    folder, (file,) = results(tmp_path, ["a.wav"])

    def interrupted():
        yield events
        assert not list((tmp_path / "out").glob("a.*"))
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        folder.write(file, folder.missing(file, overwrite=False), interrupted())
    assert stored(tmp_path) == []
