"""Lets ``@njit`` functions call `fastiris.kernels`. `register` runs by itself, once both are imported.

A call goes through the kernel's own argument checks, which take the GIL for a few microseconds; the kernel then runs
without it.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

from fastiris import kernels


@cache
def register() -> None:
    """Teach Numba each kernel's result type."""
    import numba
    from numba import types
    from numba.extending import overload

    def bridge(kernel: Callable[..., Any], result: Callable[..., Any]) -> Callable[..., Any]:
        def typed(*arguments: Any) -> Any:
            returned = result(*arguments)

            def call(*arguments: Any) -> Any:
                with numba.objmode(out=returned):
                    out = kernel(*arguments)
                return out

            return call

        return typed

    def array(dtype: Any, ndim: int) -> Any:
        return types.Array(dtype, ndim, "C")

    results = {
        kernels.gabor_responses: lambda *_: array(types.float32, 3),
        kernels.nearest_texton: lambda vectors, _: array(types.int32, vectors.ndim - 1),
        kernels.texton_map: lambda *_: array(types.int32, 2),
        kernels.texton_histogram: lambda *_: array(types.int64, 1),
        kernels.box_dimension: lambda *_: array(types.float64, 1),
        kernels.chi_square: lambda *_: array(types.float32, 2),
        kernels.masked_hamming: lambda *_: types.Tuple([array(types.float64, 1), array(types.int32, 1)]),
    }
    for kernel, result in results.items():
        overload(kernel, strict=False)(bridge(kernel, result))  # type: ignore[arg-type]
