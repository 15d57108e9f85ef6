"""Compiling kernels before they are needed. Numba uses one core, so several processes share the list."""

import gc
import os
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from pkgutil import resolve_name
from tempfile import TemporaryDirectory

from clonaire.kernels.cache import PORTABLE_SETTINGS, can_save, is_cached
from clonaire.kernels.jit import NOTICE, dispatcher_of
from clonaire.kernels.signatures import Need, listed_signatures, restored

_MOST_PROCESSES = 8  # The longest kernel takes a sixth of the time, so more would gain nothing.
_WORTH_SHARING = 8  # Signatures. Fewer are compiled as they are met.


def compile_ahead(need: Need, cores: int) -> None:
    """Before a command's first use, compile on all cores what it would compile on one."""
    missing = [one for one in listed_signatures(need) if not is_cached(one.kernel.partition(":")[0])]
    if cores > 1 and len(missing) >= _WORTH_SHARING and can_save(portable=False):
        NOTICE.say()
        with suppress(OSError, subprocess.CalledProcessError):  # What is left is compiled when it is met.
            compile_listed(need, cores, portable=False)


def compile_listed(need: Need, cores: int, *, portable: bool) -> None:
    settings = (
        os.environ | (PORTABLE_SETTINGS if portable else {}) | {"PYTHONPATH": os.pathsep.join(sys.path)}
    )
    with TemporaryDirectory() as claims, ExitStack() as running:
        command, children = [sys.executable, "-P", "-m", __name__, need, claims], []
        for _ in range(min(cores, _MOST_PROCESSES)):
            children.append(running.enter_context(subprocess.Popen(command, env=settings)))
            running.callback(children[-1].kill)
        if code := max(abs(child.wait()) for child in children):
            raise subprocess.CalledProcessError(code, command)


def _compile_unclaimed(need: Need, claims: Path) -> None:
    gc.disable()  # Compiling makes millions of objects, and next to no garbage.
    NOTICE.said = True
    for number, (_, kernel, arguments) in enumerate(listed_signatures(need)):
        try:
            (claims / str(number)).mkdir()
        except FileExistsError:
            continue
        dispatcher_of(resolve_name(kernel).__wrapped__).compile(tuple(map(restored, arguments)))


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        _compile_unclaimed(sys.argv[1], Path(sys.argv[2]))  # type: ignore[arg-type]
    os._exit(0)  # Spares the freeing of those objects.
