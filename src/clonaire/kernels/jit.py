"""How kernels are compiled, and the records that they share."""

import logging
import threading
from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, TypeAlias, TypeVar, cast

import numpy as np
from numba.core import event
from numba.extending import overload

from clonaire.kernels.cache import compile_cached
from clonaire.kernels.pipelines import ForKernels, ForPython

Function = TypeVar("Function", bound=Callable[..., Any])

# One element of a structured array, and the array. A kernel gets a record as a single pointer, and the
# sizes of its fields are constants; a tuple of arrays would be copied field by field at every call.
Record: TypeAlias = Any
Records: TypeAlias = Any

_CACHE_LINE = 64
_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"reassoc", "contract", "nsz"},  # Lets sums vectorise; infinities keep their meaning.
    "no_cfunc_wrapper": True,
    "_nrt": False,
}
_CACHED: dict[Callable[..., Any], Any] = {}
_SETTING_UP = threading.Lock()


def kernel(function: Function) -> Function:
    """Compile a function that allocates nothing: its caller passes the output and scratch arrays.

    Such code needs no reference counts, which are atomic and make threads that share a table wait.
    Python calls a cached copy. Kernels call a bare one, without the slow-to-compile glue for Python.
    """

    @wraps(function)
    def call(*arguments: Any) -> Any:
        return dispatcher_of(function)(*arguments)

    inlined: Any = _OPTIONS | {"forceinline": True, "pipeline_class": ForKernels}
    overload(call, jit_options=inlined, strict=False)(lambda *arguments: function)
    return cast(Function, call)


def dispatcher_of(function: Callable[..., Any]) -> Any:
    """The cached copy of the function that a kernel wraps."""
    with _SETTING_UP:
        if function not in _CACHED:
            _CACHED[function] = compile_cached(function, _OPTIONS | {"pipeline_class": ForPython})
        return _CACHED[function]


def record_type(**fields: Any) -> np.dtype[np.void]:
    """A structured type; each field is a scalar type or a (type, shape) pair.

    Long arrays start on a cache line, since vector instructions that straddle two are much slower.
    """
    formats, offsets, size, widest = [np.dtype(field) for field in fields.values()], [], 0, 1
    for field in formats:
        alignment = _CACHE_LINE if field.itemsize >= 32 * _CACHE_LINE else field.alignment
        offsets.append(size + -size % alignment)
        size, widest = offsets[-1] + field.itemsize, max(widest, alignment)
    layout: Any = {
        "names": list(fields),
        "formats": formats,
        "offsets": offsets,
        "itemsize": size + -size % widest,
    }
    return cast(np.dtype[np.void], np.dtype(layout, align=True))


def records(dtype: np.dtype[np.void], count: int) -> Records:
    """A zeroed structured array whose fields are attributes, in Python as they are in kernels."""
    memory = np.zeros(count * dtype.itemsize + _CACHE_LINE, np.uint8)
    return np.ndarray(count, dtype, memory.data, -memory.ctypes.data % _CACHE_LINE).view(np.recarray)


def join_records(parts: Sequence[Records]) -> Records:
    """One new array. NumPy would copy field by field, which is many times slower than copying the bytes."""
    joined = records(parts[0].dtype, sum(part.size for part in parts))
    np.concatenate([as_bytes(part) for part in parts], out=as_bytes(joined))
    return joined


def take_records(table: Records, rows: Any) -> Records:
    return as_bytes(table)[rows].view(table.dtype).view(np.recarray)


def as_bytes(table: Records) -> Any:
    return np.asarray(table).view(f"V{table.itemsize}")


class _CompileNotice(event.Listener):
    """Says once why a first run is slow."""

    said = False

    def say(self) -> None:
        if not self.said:
            self.said = True
            logging.getLogger("clonaire").warning(
                "Compiling this command for this machine, once. It takes up to a minute."
            )

    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("clonaire."):
            self.say()

    def on_end(self, ended: Any) -> None:
        pass


NOTICE = _CompileNotice()
event.register("numba:compile", NOTICE)  # type: ignore[no-untyped-call]
