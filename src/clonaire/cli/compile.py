"""The `compile` command."""

import sys
from typing import Annotated

from cyclopts import Parameter

from clonaire.cli.options import Quiet, Threads


def compile_kernels(
    *,
    portable: Annotated[bool, Parameter(negative="")] = False,
    threads: Threads = None,
    quiet: Quiet = False,
) -> None:
    """Compile the code of every command now, for a container or a shared install.

    Parameters
    ----------
    portable
        For any common processor of this family, and not just for this machine's.
    """
    from clonaire.api.compile import compile_kernels

    if not quiet:
        print("Compiling every command. It takes a few minutes on one core.", file=sys.stderr)
    folder = compile_kernels(portable=portable, threads=threads)
    if not quiet:
        print(f"The compiled code is in {folder}.", file=sys.stderr)
