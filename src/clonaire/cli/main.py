"""The `clonaire` program: its commands, and the exit code for each kind of failure."""

import gc
import os
import sys
from collections.abc import Sequence
from typing import NoReturn

from cyclopts import App

from clonaire import __version__
from clonaire.cli.annotate import annotate
from clonaire.cli.compare import compare
from clonaire.cli.germlines import germlines
from clonaire.cli.lineages import lineages
from clonaire.cli.prepare import prepare
from clonaire.cli.run import demo, run
from clonaire.cli.simulate import simulate
from clonaire.errors import InputError, UsageError

app = App(
    name="clonaire",
    help="Antibody reads in; calibrated V(D)J calls and clonal lineages out.",
    version=__version__,
    result_action="return_value",
)
for command in (run, demo, annotate, lineages, prepare, germlines, simulate, compare):
    app.command(command)


def main(arguments: Sequence[str] | None = None) -> None:
    # We use no matrix routine big enough for threads, and idle BLAS threads spin.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    gc.set_threshold(200_000)  # Importing and compiling make millions of objects, and next to no garbage.
    try:
        app(arguments)
    except UsageError as error:
        _fail(str(error), 2)
    except InputError as error:
        _fail(str(error), 1)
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
