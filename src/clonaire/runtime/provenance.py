"""What tells one installed copy of clonaire from another, even of the same version number."""

import hashlib
import platform
from functools import cache
from importlib.metadata import version
from pathlib import Path

from clonaire import __version__


def versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("numba", "numpy", "polars")}
    return {"clonaire": __version__, "python": platform.python_version(), **libraries}


@cache
def build_id() -> str:
    """Copies with the same id give the same results."""
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parents[1].rglob("*.py")))
    return hashlib.sha256(sources + repr(versions() | {"python": ""}).encode()).hexdigest()
