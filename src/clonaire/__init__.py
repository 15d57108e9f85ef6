"""Antibody reads in; calibrated V(D)J calls and clonal lineages out."""

from importlib import import_module
from typing import TYPE_CHECKING

from clonaire.errors import InputError, UsageError

__version__ = "0.1.0"
__all__ = [
    "InputError",
    "UsageError",
]

# Functions load on first use, so that `clonaire --help` waits for neither Numba nor Polars.
_HOMES: dict[str, str] = {}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'clonaire' has no attribute {name!r}")
        return getattr(import_module(f"clonaire.api.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
