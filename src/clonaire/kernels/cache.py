"""Where compiled kernels are kept. This builds on private parts of Numba, so its version is capped."""

import hashlib
import os
import re
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import CompileResultCacheImpl, FunctionCache, UserProvidedCacheLocator
from numba.core.registry import cpu_target

_SOURCE_ROOT = Path(__file__).parents[2]
_PATIENCE = 30  # Seconds. A kernel that cannot be saved by then is compiled again next time.
_OWN_IMPORT = re.compile(r"^from (clonaire[\w.]+) import", re.MULTILINE)


def compile_cached(function: Callable[..., Any], options: dict[str, Any]) -> Any:
    """Like `numba.njit(cache=True)`, but with our own folders, and without the host program's settings."""
    dispatcher: Any = numba.njit(nogil=True, **options)(function)
    dispatcher._cache = _Cache(function)  # type: ignore[no-untyped-call]
    return dispatcher


@cache
def cache_folder() -> Path:
    """One folder for each kind of processor, so that unlike nodes can share a home."""
    home = os.environ.get("NUMBA_CACHE_DIR") or os.environ.get("XDG_CACHE_HOME") or "~/.cache"
    target = cpu_target.target_context.codegen().magic_tuple()
    kind = f"{target[1]}-{_digest(repr((target, numba.__version__)))}"
    try:
        return Path(home, "clonaire", kind).expanduser()
    except RuntimeError:  # A user without a home compiles in every process.
        return Path(os.devnull)


class _Locator(UserProvidedCacheLocator):
    def get_cache_path(self) -> str:
        return str(cache_folder() / _fingerprint(self._module))

    @classmethod
    def from_function(cls, function: Callable[..., Any], file: str) -> "_Locator":
        locator = cls(function, file)
        locator._module = function.__module__
        return locator

    _module: str


class _Entries(CompileResultCacheImpl):
    _locator_classes = [_Locator]  # noqa: RUF012


class _Cache(FunctionCache):
    """A cache that cannot be read or written costs time, and stops no work."""

    _impl_class = _Entries

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(OSError):
            return super().load_overload(signature, context)  # type: ignore[no-untyped-call]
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
