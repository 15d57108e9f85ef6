"""Published tables of 5-mer mutability and substitution, such as S5F."""

from itertools import product

import numpy as np
import polars as pl

from clonaire.errors import InputError
from clonaire.formats.files import Source
from clonaire.formats.headers import find_column
from clonaire.formats.tables import read_grid
from clonaire.formats.values import number_cells, text_cells
from clonaire.kernels.arrays import Floats
from clonaire.model.parameters import Mutation

_FIVEMERS = pl.DataFrame({"fivemer": ["".join(bases) for bases in product("ACGT", repeat=5)]})


def with_fivemers(default: Mutation, source: Source) -> Mutation:
    """A table has `Fivemer`, and `Mutability` or `A`, `C`, `G` and `T` or both."""
    given = read_grid(source).cells
    names = {name: find_column(given.columns, name) for name in ("fivemer", "mutability", *"acgt")}
    cells = given.select(pl.col(found).alias(name) for name, found in names.items() if found)
    has_bases = set("acgt") <= set(cells.columns)
    if "fivemer" not in cells or not (has_bases or "mutability" in cells):
        raise InputError(
            f"{source.name} is no model, nor a table of Fivemer and Mutability. See docs/model.md."
        )
    cells = cells.with_columns(
        text_cells(cells["fivemer"]).str.to_uppercase(),
        *(
            number_cells(cells[name], source.name, most=10**12)
            for name in ("mutability", *"acgt")
            if name in cells
        ),
    )
    table = _FIVEMERS.join(cells, "fivemer", "left", maintain_order="left")
    if table.height > _FIVEMERS.height:
        repeated = table.filter(pl.col("fivemer").is_duplicated())["fivemer"][0]
        raise InputError(f"{source.name} lists {repeated} twice. Keep one row for each 5-mer.")

    def column(name: str) -> Floats:
        # A base cannot change to itself, so S5F leaves that cell empty.
        values = table[name].set(table["fivemer"].str.slice(2, 1) == name.upper(), 0)
        if values.has_nulls():
            lacking = table["fivemer"].filter(values.is_null())[0]
            raise InputError(f"{source.name} has no {name} for {lacking}. Give all 1,024 5-mers.")
        return np.asarray(values.to_numpy() + 1e-9)

    mutation = default
    if "mutability" in table:
        mutability = column("mutability")
        mutation = Mutation(
            mutability / mutability.mean(), default.substitution, np.ones_like(default.places)
        )
    if has_bases:
        changes = np.column_stack([column(base) for base in "acgt"]) * (default.substitution > 0)
        mutation = Mutation(
            mutation.mutability, changes / changes.sum(axis=1, keepdims=True), mutation.places
        )
    return mutation
