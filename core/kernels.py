"""How every Numba kernel is compiled. The first start waits for that, so it is kept short."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numba
from numba.core import cgutils, types
from numba.core.compiler_lock import global_compiler_lock
from numba.core.extending import intrinsic

from .kernel_cache import KernelCache

# Kernels check nothing: not even a division, which gives what NumPy gives. The rest only saves compiling.
_ALWAYS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "no_rewrites": True}


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """Compile on first use, without the GIL, and keep the machine code for the next run."""

    def compile_lazily(function: Callable[..., Any]) -> Any:
        compiled = numba.njit(function, **_ALWAYS | options)
        compiled._cache = KernelCache(function, options)
        compiled.compile = _seldom_collecting()(compiled.compile)
        return compiled

    return compile_lazily


@contextmanager
def _seldom_collecting() -> Iterator[None]:
    """Compiling makes millions of objects, and would spend an eighth of its time looking for garbage."""
    with global_compiler_lock:
        usual = gc.get_threshold()
        gc.set_threshold(max(usual[0], 100_000) if usual[0] else 0)
        try:
            yield
        finally:
            gc.set_threshold(*usual)


def _zeros(_: Any, shape: Any, dtype: Any) -> tuple[Any, Callable[..., Any]]:
    """`np.zeros(shape, dtype)` in a kernel. NumPy's own is compiled anew for each use, in 0.1 s."""
    kinds = [shape] if isinstance(shape, types.Integer) else list(shape)
    array_type = types.Array(dtype.dtype, len(kinds), "C")

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        given = arguments[:1] if kinds == [shape] else cgutils.unpack_tuple(builder, arguments[0])
        sizes = [
            context.cast(builder, size, kind, types.intp) for size, kind in zip(given, kinds, strict=True)
        ]
        item = context.get_data_type(array_type.dtype)
        strides = [context.get_constant(types.intp, context.get_abi_sizeof(item))]
        for size in reversed(sizes):
            strides.insert(0, builder.mul(strides[0], size))
        total, array = strides.pop(0), context.make_array(array_type)(context, builder)
        memory = context.nrt.meminfo_alloc_aligned(builder, total, 64)
        data = context.nrt.meminfo_data(builder, memory)
        cgutils.memset(builder, data, total, 0)
        data = builder.bitcast(data, item.as_pointer())
        context.populate_array(
            array, data=data, shape=sizes, strides=strides, itemsize=strides[-1], meminfo=memory
        )
        return array._getvalue()

    return array_type(shape, dtype), generate


zeros: Any = intrinsic(_zeros)
