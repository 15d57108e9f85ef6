"""The neutral model that selection is measured against.

The default model has learned from replacing mutations too, and so has learned selection. This one was
fitted to silent mutations alone, by scripts/fit_silent_model.py.
"""

from functools import cache
from pathlib import Path

from clonaire.formats.files import Source
from clonaire.model.fivemers import with_fivemers
from clonaire.model.neutral import neutral_model
from clonaire.model.parameters import Mutation

SILENT_MODEL = Path(__file__).with_name("silent.tsv")


@cache
def silent_model() -> Mutation:
    return with_fivemers(neutral_model().mutation, Source(SILENT_MODEL))
