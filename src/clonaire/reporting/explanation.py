"""The page of one read."""

import polars as pl

from clonaire.annotation.explanation.reasons import Explanation
from clonaire.formats.files import PathLike
from clonaire.reporting.alignments import with_protein
from clonaire.reporting.page import write_page
from clonaire.reporting.reads import READ


def write_explanation(explanation: Explanation, out: PathLike) -> None:
    row = explanation.row
    data = {
        "reads": with_protein(READ.typed(pl.DataFrame({name: [row.get(name)] for name in READ.names}))),
        "candidates": explanation.candidates,
        "sites": explanation.sites,
        "notes": explanation.notes,
    }
    write_page("explanation.js", f"Read {row['sequence_id']}", data, out)
