"""Where compiled kernels are kept. This builds on private parts of Numba, so its version is capped."""

import hashlib
import os
import platform
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import numba
from numba.core.caching import CompileResultCacheImpl, FunctionCache, UserProvidedCacheLocator
from numba.core.registry import cpu_target

_SOURCE_ROOT = Path(__file__).parents[2]
_PATIENCE = 30  # Seconds. A kernel that cannot be saved by then is compiled again next time.
# Portable code is for any processor with AVX2, which Intel and AMD have had since 2015, or for any Arm.
_IS_X86 = platform.machine().lower() in ("x86_64", "amd64")
_BASELINE = "x86-64-v3" if _IS_X86 else "generic"
_BASELINE_FEATURES = {"+avx2", "+bmi", "+bmi2", "+f16c", "+fma", "+lzcnt", "+movbe"} if _IS_X86 else set()
PORTABLE_SETTINGS = {"NUMBA_CPU_NAME": _BASELINE, "NUMBA_CPU_FEATURES": ""}
_OWN_IMPORT = re.compile(r"^from (clonaire[\w.]+) import", re.MULTILINE)


def compile_cached(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    """Like `numba.njit(cache=True)`, but with our own folders, and without the host program's settings."""
    dispatcher: Any = numba.njit(nogil=True, **options)(function)
    dispatcher._cache = _Cache(function)  # type: ignore[no-untyped-call]
    return dispatcher


@cache
def cache_folder(*, portable: bool = False) -> Path:
    """One folder for each kind of processor, so that unlike nodes can share a home."""
    home = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    target = _target(portable=portable)
    kind = f"{target[1]}-{_digest(repr((target, numba.__version__)))}"
    try:
        return Path(home, "clonaire", kind).expanduser()
    except RuntimeError:  # A user without a home compiles in every process.
        return Path(os.devnull)


def can_save(*, portable: bool) -> bool:
    try:
        cache_folder(portable=portable).mkdir(parents=True, exist_ok=True)
        TemporaryFile(dir=cache_folder(portable=portable)).close()
    except OSError:
        return False
    return True


def is_cached(module: str) -> bool:
    """Whether some kernel of a module is."""
    return any(os.path.isdir(cache_folder(portable=kind) / _fingerprint(module)) for kind in _usable_kinds())  # noqa: PTH112


def _target(*, portable: bool) -> tuple[str, str, str]:
    """The system, the processor and its features."""
    system, processor, features = cpu_target.target_context.codegen().magic_tuple()
    return (system, _BASELINE, "") if portable else (system, processor, features)


@cache
def _usable_kinds() -> tuple[bool, ...]:
    """The values of `portable` whose code this processor can run, in the order in which they are tried."""
    features = set(_target(portable=False)[2].split(","))
    return (True, False) if features >= _BASELINE_FEATURES else (False,)


class _Locator(UserProvidedCacheLocator):
    is_portable = False
    _module: str

    def get_cache_path(self) -> str:
        return str(cache_folder(portable=self.is_portable) / _fingerprint(self._module))

    @classmethod
    def from_function(cls, function: Callable[..., Any], file: str) -> "_Locator":
        locator = cls(function, file)
        locator._module = function.__module__
        return locator


class _PortableLocator(_Locator):
    is_portable = True


class _Entries(CompileResultCacheImpl):
    _locator_classes: Any = (_Locator,)


class _PortableEntries(_Entries):
    _locator_classes = (_PortableLocator,)


class _PortableCache(FunctionCache):
    """What `compile --portable` saved. It is only read, since this process compiles for its own processor."""

    _impl_class = _PortableEntries

    def _index_key(self, signature: Any, codegen: Any) -> Any:
        signature, _, code = super()._index_key(signature, codegen)  # type: ignore[no-untyped-call]
        return signature, _target(portable=True), code


class _Cache(FunctionCache):
    """A cache that cannot be read or written costs time, and stops no work."""

    _impl_class = _Entries

    def load_overload(self, signature: Any, context: Any) -> Any:
        for is_portable in _usable_kinds():
            source: Any = _PortableCache(self._py_func) if is_portable else super()  # type: ignore[no-untyped-call]
            with suppress(OSError):
                if compiled := source.load_overload(signature, context):
                    return compiled
        return None

    def save_overload(self, signature: Any, compiled: Any) -> None:
        """Processes that share the cache take turns, or two could give one file name to different code."""
        from filelock import FileLock  # Only a process that has just compiled needs it.

        with suppress(OSError), FileLock(cache_folder() / ".lock", timeout=_PATIENCE):
            super().save_overload(signature, compiled)  # type: ignore[no-untyped-call]


@cache
def _fingerprint(module: str) -> str:
    """A hash of a module and all of ours that it imports: Numba misses edits to callees in other files."""
    source = (_SOURCE_ROOT / module.replace(".", "/")).with_suffix(".py").read_text(encoding="utf-8")
    imported = "".join(_fingerprint(name) for name in _OWN_IMPORT.findall(source))
    return _digest(source + imported + os.environ.get("NUMBA_BOUNDSCHECK", ""))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]
