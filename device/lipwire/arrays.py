"""Array types, and the decorators that turn loops over them into machine code."""

from collections.abc import Callable
from typing import TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Flags = NDArray[np.bool_]
Int8s = NDArray[np.int8]
Int16s = NDArray[np.int16]
Int32s = NDArray[np.int32]
Int64s = NDArray[np.int64]

Function = TypeVar("Function", bound=Callable[..., object])


# A kernel's caller makes its output: each kind of array that a kernel makes takes time to compile.
# numba's cache notices changes to a kernel's own file only, so a kernel calls no kernel of another file.
def exact_kernel(function: Function) -> Function:
    """Compile `function` so that it gives the same bits on every platform."""
    return _kernel(function, fastmath=False)


def image_kernel(function: Function) -> Function:
    """Compile `function` for speed: sums may be reordered, so the last bits vary between processors."""
    return _kernel(function, fastmath=True)


def ordered_kernel(function: Function) -> Function:
    """As `image_kernel`, for short sums, which are faster in their written order."""
    return _kernel(function, fastmath={"contract"})


def inner_kernel(function: Function) -> Function:
    """For what only other kernels call, and so needs no wrapper. Floating point is as in `image_kernel`."""
    from numba.extending import register_jitable

    return cast(Function, register_jitable(error_model="numpy", fastmath=True)(function))


def _kernel(function: Function, *, fastmath: bool | set[str]) -> Function:
    # Here, because numba takes half a second to import, and many modules want only the types above.
    from numba import njit

    from lipwire.kernel_cache import KernelCache

    kernel = njit(cache=True, nogil=True, error_model="numpy", fastmath=fastmath, no_cfunc_wrapper=True)(
        function
    )
    kernel._cache = KernelCache(function)
    return cast(Function, kernel)
