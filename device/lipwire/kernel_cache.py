"""numba's cache of compiled kernels, without the imports that only compiling needs."""

from typing import Any

from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys


class KernelCache(FunctionCache):  # type: ignore[misc]
    """Before it loads a kernel, numba imports all that it could compile, which takes 10 MB.

    A loaded kernel needs only numba's allocator. The compiler makes those imports again for itself.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        target_context.refresh = lambda: rtsys.initialize(target_context)  # under numba's compiler lock
        try:
            return super().load_overload(sig, target_context)
        finally:
            del target_context.refresh
