"""A model named in a way that a worker can be sent, and loaded once in each process."""

import threading
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from ...core.errors import TonegraphError

if TYPE_CHECKING:
    from ..monitor import Monitor

_loading = threading.Lock()


@dataclass(frozen=True)
class ModelChoice:
    """`folder` is a bundle's, or a shipped model's name. `hash` is what the sender found there."""

    folder: str | Path | None = None
    device: str = "auto"
    hash: str | None = None

    def load(self) -> Monitor:
        """One monitor for each process, shared by its threads."""
        with _loading:
            return _load(self)

    def pinned(self) -> ModelChoice:
        """The same choice from any working folder, which now refuses another bundle at that place."""
        if self.hash:
            return self
        from ...models.bundle.format import Bundle

        is_shipped = self.folder in (None, "default", "fast")
        folder = self.folder if is_shipped else Path(str(self.folder)).absolute()
        return replace(self, folder=folder, hash=Bundle.load(self.folder).hash)


@lru_cache(maxsize=4)
def _load(choice: ModelChoice) -> Monitor:
    from ..monitor import Monitor

    monitor = Monitor(model=choice.folder, device=choice.device)
    if choice.hash not in (None, monitor.identity.hash):
        raise TonegraphError("a worker holds another model: install the same tonegraph and bundle on each")
    return monitor
