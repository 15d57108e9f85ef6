"""Options that several commands share."""

import os
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

Input = Annotated[Path, Parameter(allow_leading_hyphen=True)]
Out = Annotated[Path, Parameter(name=["--out", "-o"], allow_leading_hyphen=True)]
Germlines = Annotated[
    str, Parameter(help="A bundled set (`germlines list`), or a folder from `germlines build`.")
]
RunGermlines = Annotated[
    str | None,
    Parameter(
        help="A bundled set or a folder from `germlines build`. Default: the run's, or the set that fits."
    ),
]
RunModel = Annotated[
    str | None,
    Parameter(help="`default`, `igscueal` (the published method) or a model file. Default: the run's."),
]
ModelName = Annotated[str, Parameter(help="`default`, `igscueal` (the published method), or a model file.")]
Threads = Annotated[
    int | None, Parameter(help="Default: the cores that we may use.", validator=validators.Number(gte=1))
]
Scheduler = Annotated[
    str | None, Parameter(help="Share the work out through the Dask scheduler at this address.")
]
Force = Annotated[bool, Parameter(help="Replace earlier results.", negative="")]
Quiet = Annotated[bool, Parameter(help="Show no progress and no summary.", negative="")]


def limit_threads(threads: int | None) -> None:
    """Polars sizes its own pool once, when it is imported."""
    if threads is not None:
        os.environ["POLARS_MAX_THREADS"] = str(threads)
