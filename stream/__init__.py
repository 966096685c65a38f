"""The monitor: audio in, events out. docs/api.md has examples.

Names load on first use, so that a subscriber does not pay for the models.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ..core.errors import TonegraphError
    from .event_log import read_log
    from .events import Event, Motif, Status, Update, Utterance
    from .live import Listener
    from .monitor import Monitor
    from .session import Stream
    from .subscriber import Loss, Subscription, subscribe
    from .writers.open import open_writer

__all__ = [
    "Event",
    "Listener",
    "Loss",
    "Monitor",
    "Motif",
    "Status",
    "Stream",
    "Subscription",
    "TonegraphError",
    "Update",
    "Utterance",
    "open_writer",
    "read_log",
    "subscribe",
]

_MODULES = {
    "Listener": ".live",
    "Loss": ".subscriber",
    "Monitor": ".monitor",
    "Stream": ".session",
    "Subscription": ".subscriber",
    "TonegraphError": "..core.errors",
    "open_writer": ".writers.open",
    "read_log": ".event_log",
    "subscribe": ".subscriber",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(_MODULES.get(name, ".events"), __name__), name)


def __dir__() -> list[str]:
    return __all__
