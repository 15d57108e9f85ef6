import subprocess
import sys
from typing import get_args, get_type_hints

import clonaire


def test_every_exported_name_is_there():
    assert all(callable(getattr(clonaire, name)) for name in clonaire.__all__)


def test_help_loads_neither_numba_nor_polars():
    code = "import sys, clonaire.cli.main as cli; cli.main(['--help'])"
    code += "; print({'numba', 'polars'} & set(sys.modules))"
    assert subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.endswith("set()\n")


def classes_in(hint):
    if isinstance(hint, type):
        yield hint
    for inner in get_args(hint):
        yield from classes_in(inner)


def test_the_types_in_the_signatures_are_exported():
    functions = [getattr(clonaire, name) for name in clonaire.__all__ if name.islower()]
    used = {
        one
        for function in functions
        for hint in get_type_hints(function).values()
        for one in classes_in(hint)
    }
    ours = {one.__name__ for one in used if one.__module__.startswith("clonaire")}
    assert "Reference" in ours
    assert ours <= set(clonaire.__all__)
