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
    package = Path(__file__).parents[1]
    sources = b"".join(path.read_bytes() for path in sorted(package.rglob("*.py")))
    # The bundled sets and the default model are too large to read for this.
    sources += repr([path.stat().st_size for path in sorted(package.rglob("*.json"))]).encode()
    return hashlib.sha256(sources + repr(versions() | {"python": ""}).encode()).hexdigest()
