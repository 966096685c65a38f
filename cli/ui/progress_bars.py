"""Progress of training and evaluation, on stderr."""

import sys
from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager
from typing import Any

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeRemainingColumn

from ...models.backends.devices import resolve_device
from ...train.recipe import Run
from ..options.training import job_count
from .text import printable


@contextmanager
def shown_run(seed: int, device: str, jobs: int | None, scheduler: str | None) -> Iterator[Run]:
    """A `Run` whose notes are printed, and whose loops have progress bars if stderr is a terminal."""
    resolve_device(device)
    progress = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
        refresh_per_second=4,
        disable=not sys.stderr.isatty(),
    )
    noted: set[str] = set()

    def track(items: Iterable[Any], description: str, total: int | None = None) -> Iterator[Any]:
        total = len(items) if total is None and isinstance(items, Sized) else total
        task = progress.add_task(description, total=total)
        try:
            for item in items:
                yield item
                progress.advance(task)
        finally:
            progress.remove_task(task)

    def note(message: str) -> None:
        if message not in noted:
            noted.add(message)
            print(printable(message), file=sys.stderr)

    with progress:
        yield Run(seed, device, job_count(jobs), scheduler, track=track, note=note)


def print_skipped(problems: list[str]) -> None:
    """List the clips that could not be read."""
    for problem in problems:
        print(f"Skipped: {printable(problem)}", file=sys.stderr)
