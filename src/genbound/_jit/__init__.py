"""numba with its types kept. Import kernels where they are used: numba takes a second to load."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.extending import intrinsic

from genbound._compiling import watched
from genbound._jit.cache import KernelCache

_Function = TypeVar("_Function", bound=Callable[..., Any])
_LEAN = {"_nrt": False, "no_cpython_wrapper": True}


def compiled(function: _Function, **options: Any) -> _Function:
    # No kernel is called through a C pointer, and that wrapper takes time to compile.
    options |= {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    kernel: Any = numba.njit(**options)(function)
    if kernel is not function:  # NUMBA_DISABLE_JIT leaves it as it is
        # If no cache folder is writable, each process compiles for itself.
        with suppress(RuntimeError, OSError):
            kernel._cache = KernelCache(kernel)
        kernel._compiler.compile = watched(kernel._compiler.compile)
    return cast(_Function, kernel)


def vectorised(function: _Function) -> _Function:
    """Like `compiled`, but sums may be reordered, which lets them use vector instructions."""
    return compiled(function, fastmath={"reassoc", "contract"})


def fused(function: _Function) -> _Function:
    """Like `compiled`, but a product and a sum may be one instruction. Their order is kept."""
    return compiled(function, fastmath={"contract"})


def unmanaged(function: _Function) -> _Function:
    """For one that makes no array. Counting references would cost it more than its own work."""
    return compiled(function, _nrt=False)


def lean(function: _Function) -> _Function:
    """An `unmanaged` one that Python never calls, which compiles sooner."""
    return compiled(function, **_LEAN)


def inlined(function: _Function) -> _Function:
    """A `lean` one for a hot path, where passing its arrays would cost as much."""
    return compiled(function, **_LEAN, forceinline=True)


def pasted(function: _Function) -> _Function:
    """For a large one with a single caller. LLVM would otherwise work through it twice."""
    return compiled(function, **_LEAN, inline="always")


def _popcount(_context: Any, word: Any) -> Any:
    def generate(_target: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        return builder.ctpop(arguments[0])

    return numba.int64(word), generate


def _add_triple(_context: Any, table: Any, row: Any, first: Any, second: Any) -> Any:
    """table[row] += (first, second, 1, 0), as one instruction. numba would take three."""

    def generate(target: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        four = ir.VectorType(ir.DoubleType(), 4)
        cells = target.make_array(signature.args[0])(target, builder, arguments[0]).data
        place = builder.gep(builder.bitcast(cells, four.as_pointer()), [arguments[1]])
        added = ir.Constant(four, [0.0, 0.0, 1.0, 0.0])
        for lane in range(2):
            added = builder.insert_element(added, arguments[2 + lane], ir.IntType(32)(lane))
        builder.store(builder.fadd(builder.load(place, align=8), added), place, align=8)
        return target.get_dummy_value()

    return numba.void(table, numba.int64, numba.float64, numba.float64), generate


def _prefer_wide_vectors(_context: Any) -> Any:
    """Lets the calling function use 512 bits where the processor has them. LLVM stops at 256."""

    def generate(target: Any, builder: Any, _signature: Any, _arguments: Any) -> Any:
        set.add(builder.function.attributes, '"prefer-vector-width"="512"')
        return target.get_dummy_value()

    return numba.void(), generate


prefer_wide_vectors: Callable[[], None] = intrinsic(_prefer_wide_vectors)
add_triple: Callable[[Any, int, float, float], None] = intrinsic(_add_triple)
popcount: Callable[[Any], int] = intrinsic(_popcount)
