"""The monitor: audio in, events out.

Names load on first use, so that a subscriber does not pay for the models.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ..core.errors import TonegraphError
    from .events import Event, Motif, Status, Update, Utterance
    from .monitor import Monitor
    from .session import Stream

__all__ = ["Event", "Monitor", "Motif", "Status", "Stream", "TonegraphError", "Update", "Utterance"]

_MODULES = {"Monitor": ".monitor", "Stream": ".session", "TonegraphError": "..core.errors"}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_MODULES.get(name, ".events"), __name__), name)
