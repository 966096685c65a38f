"""How every Numba kernel is compiled."""

from collections.abc import Callable
from typing import Any

import numba


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Compile without the GIL, and keep the machine code for the next run if any folder can take it."""

    def compile_lazily(function: Callable[..., Any]) -> Any:
        try:
            return numba.njit(function, nogil=True, cache=True, **options)
        # A read-only install with a read-only home folder.
        except RuntimeError:
            return numba.njit(function, nogil=True, **options)

    return compile_lazily
