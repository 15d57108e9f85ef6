"""Antibody reads in; calibrated V(D)J calls and clonal lineages out."""

from inspect import isfunction

import lazy_loader

__version__ = "0.1.0"

# The names in __init__.pyi load on first use, so that `clonaire --help` waits for neither Numba nor Polars.
_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    found = _load(name)
    if isfunction(found):
        from clonaire.api.arguments import checked

        found = checked(found)
    globals()[name] = found
    return found
