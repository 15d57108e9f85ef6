"""`compile`: every kernel now, so that no later command waits for one."""

import subprocess
from pathlib import Path

from clonaire.errors import UsageError
from clonaire.kernels.cache import cache_folder, can_save
from clonaire.runtime.compiling import compile_listed
from clonaire.runtime.executors import thread_count


def compile_kernels(*, portable: bool = False, threads: int | None = None) -> Path:
    """Fill the cache of compiled code for every command, and return its folder.

    With `portable`, the code runs on any common processor of this machine's family, as a container needs.
    """
    folder = cache_folder(portable=portable)
    if not can_save(portable=portable):
        raise UsageError(f"{folder} cannot be written. Set NUMBA_CACHE_DIR to a folder that can.")
    try:
        compile_listed("other", thread_count(threads), portable=portable)
    except subprocess.CalledProcessError as error:
        raise OSError(f"Compiling into {folder} stopped with code {error.returncode}") from error
    return folder
