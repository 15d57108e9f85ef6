import subprocess
import sys

import clonaire


def test_every_exported_name_is_there():
    assert all(callable(getattr(clonaire, name)) for name in clonaire.__all__)


def test_help_loads_neither_numba_nor_polars():
    code = "import sys, clonaire.cli.main as cli; cli.main(['--help'])"
    code += "; print({'numba', 'polars'} & set(sys.modules))"
    assert subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.endswith("set()\n")
