"""Antibody reads in; calibrated V(D)J calls and clonal lineages out."""

from importlib import import_module
from typing import TYPE_CHECKING

from clonaire.errors import ClusterError, InputError, UsageError

if TYPE_CHECKING:
    from clonaire.api.annotate import annotate, annotate_file
    from clonaire.api.compare import compare
    from clonaire.api.demo import demo
    from clonaire.api.explain import explain
    from clonaire.api.germlines import build_germlines, list_germlines, show_germlines
    from clonaire.api.lineages import lineages
    from clonaire.api.prepare import prepare
    from clonaire.api.report import report
    from clonaire.api.run import run
    from clonaire.api.search import search
    from clonaire.api.select import select
    from clonaire.api.simulate import simulate
    from clonaire.api.stats import stats
    from clonaire.api.trees import trees

__version__ = "0.1.0"
__all__ = [
    "ClusterError",
    "InputError",
    "UsageError",
    "annotate",
    "annotate_file",
    "build_germlines",
    "compare",
    "demo",
    "explain",
    "lineages",
    "list_germlines",
    "prepare",
    "report",
    "run",
    "search",
    "select",
    "show_germlines",
    "simulate",
    "stats",
    "trees",
]

# Functions load on first use, so that `clonaire --help` waits for neither Numba nor Polars.
_HOMES = {
    **{
        name: name
        for name in ("annotate", "compare", "demo", "explain", "lineages", "prepare", "run", "simulate")
    },
    **{name: name for name in ("report", "search", "select", "stats", "trees")},
    **dict.fromkeys(("build_germlines", "list_germlines", "show_germlines"), "germlines"),
    "annotate_file": "annotate",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'clonaire' has no attribute {name!r}")
        from clonaire.api.arguments import checked

        globals()[name] = checked(getattr(import_module(f"clonaire.api.{_HOMES[name]}"), name))
        return globals()[name]

    def __dir__() -> list[str]:
        return __all__
