"""A shorter start for a process that is ours: a command, or one of its workers."""

import importlib
import sys

_BLAS = "scipy.linalg.cython_blas"


def import_numba_without_blas() -> None:
    """Numba imports all of scipy.linalg to learn whether `np.convolve` may use BLAS. No kernel here needs it.

    That is a sixth of the start-up time. Call this before the first kernel runs.
    """
    if _BLAS not in sys.modules:
        sys.modules[_BLAS] = None  # type: ignore[assignment]
        try:
            importlib.import_module("numba.np.arraymath")
        finally:
            del sys.modules[_BLAS]
