"""How every Numba kernel is compiled."""

from collections.abc import Callable
from typing import Any

import numba

from .kernel_cache import KernelCache


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Compile on first use, without the GIL, and keep the machine code for the next run."""

    def compile_lazily(function: Callable[..., Any]) -> Any:
        compiled = numba.njit(function, nogil=True, **options)
        compiled._cache = KernelCache(function, options)
        return compiled

    return compile_lazily
