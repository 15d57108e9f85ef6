"""The `clonaire` program: its commands, and the exit code for each kind of failure."""

import ctypes
import gc
import os
import platform
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from cyclopts import App

from clonaire import __version__
from clonaire.cli.annotate import annotate
from clonaire.cli.compare import compare
from clonaire.cli.compile import compile_kernels
from clonaire.cli.explain import explain
from clonaire.cli.germlines import germlines
from clonaire.cli.lineages import lineages
from clonaire.cli.number import number
from clonaire.cli.pick import pick
from clonaire.cli.prepare import prepare
from clonaire.cli.report import report
from clonaire.cli.run import demo, run
from clonaire.cli.search import search
from clonaire.cli.select import select
from clonaire.cli.simulate import simulate
from clonaire.cli.stats import stats
from clonaire.cli.trees import trees
from clonaire.errors import ClusterError, InputError, UsageError

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # From malloc.h.

app = App(
    name="clonaire",
    help="Antibody reads in; calibrated V(D)J calls and clonal lineages out.",
    version=__version__,
    result_action="return_value",
)
for command in (
    run,
    demo,
    annotate,
    lineages,
    trees,
    stats,
    report,
    search,
    select,
    pick,
    number,
    prepare,
    germlines,
    explain,
    simulate,
    compare,
):
    app.command(command)
app.command(compile_kernels, name="compile")


def program() -> None:
    """Run `main` in a process of our own, which we may tune."""
    # We use no matrix routine big enough for threads, and idle BLAS threads spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    sys.modules.setdefault("scipy", None)  # type: ignore[arg-type]  # Numba would spend 0.1 s on loading it.
    # Importing and compiling make millions of objects, and next to no garbage.
    gc.set_threshold(1_000_000)
    if platform.libc_ver()[0] == "glibc":
        # Each batch needs the memory that the last one freed. Handing it back costs a tenth of the time.
        for option, size in ((_MMAP_THRESHOLD, 32 << 20), (_TRIM_THRESHOLD, 256 << 20)):
            ctypes.CDLL(None).mallopt(option, size)
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))  # Clears up as Ctrl-C does.
    main()
    gc.freeze()  # Spares a last collection.


def main(arguments: Sequence[str] | None = None) -> None:
    try:
        app(arguments)
    except UsageError as error:
        _fail(str(error), 2)
    except (InputError, ClusterError) as error:
        _fail(str(error), 1)
    except MemoryError:
        _fail("The memory ran out. Give the job more, or fewer --threads. A run goes on where it stopped.", 1)
    except KeyboardInterrupt:
        sys.exit(130)
    except BrokenPipeError:
        # Python would flush the closed pipe at exit and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except OSError as error:
        _fail(f"{error}. Check the path, its permissions and the free space.", 1)


def _fail(message: str, code: int) -> NoReturn:
    print(f"error: {message}", file=sys.stderr)
    sys.exit(code)
