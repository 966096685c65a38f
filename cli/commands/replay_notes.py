"""What a replay says on stderr about the files that it read, and those that it did not."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from ...stream.events import Status
from ...stream.formats.writer import EXTENSIONS
from ...stream.replay.find_inputs import NOT_AUDIO
from ...stream.replay.runner import source_name

# Of one type of file that is not audio, such as a transcript beside each recording.
_MAX_NAMED = 20
_RESULTS_AND_SEGMENTS = {extension.lower() for extension in EXTENSIONS.values()} | {".tsv", ".txt"}


def describe_passed_over(reasons: Mapping[str, str], own: Iterable[Path | None]) -> tuple[int, list[str]]:
    """A count and notes, without the results and segments that lie in the run's `own` files and folders."""
    places = [os.path.realpath(path) for path in own if path]
    groups = defaultdict(list)
    for file, reason in reasons.items():
        extension = Path(file).suffix.lower() if reason == NOT_AUDIO else None
        if extension not in _RESULTS_AND_SEGMENTS or not any(
            map(Path(file).resolve().is_relative_to, places)
        ):
            groups[reason, extension].append(source_name(file))
    notes = []
    for (reason, _), names in groups.items():
        shown = names[:_MAX_NAMED] if reason == NOT_AUDIO else names
        more = f", and {len(names) - len(shown)} more of that type" if shown != names else ""
        notes.append(f"passed over {len(names)} ({reason}): {', '.join(shown)}{more}")
    return sum(map(len, groups.values())), notes


def describe_outcome(name: str, last: Status | None, spoke: bool) -> Iterator[str]:
    """What a file's last status says that its results alone would not."""
    if last and last.state != "finished":
        yield f"{name} stops before its session finished; what it holds was read"
    elif not spoke:
        yield f"no speech found in {name}"
    if last and last.state == "finished" and last.message:
        yield f"{name}: {last.message}"
    if last and last.dropped_s:
        yield f"{last.dropped_s:.2f} s of {name} are missing or damaged; later times stay true"
    if last and last.clipped_s:
        yield f"clipping in {last.clipped_s:.1f} s of {name} makes verdicts less sure: record with less gain"
