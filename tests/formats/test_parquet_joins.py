"""Parquet files that are joined by their footers read as their frames would, one below the other."""

import io

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from clonaire.formats.parquet_joins import ParquetJoiner, ParquetPart
from clonaire.runtime.parts import parquet_bytes

KINDS = {"text": pl.String, "whole": pl.Int64, "flag": pl.Boolean, "list": pl.List(pl.Float64)}
ROWS = st.tuples(
    st.none() | st.text(),
    st.none() | st.integers(-(2**63), 2**63 - 1),
    st.none() | st.booleans(),
    st.none() | st.lists(st.floats(allow_nan=False), max_size=3),
)


def joined(frames):
    joiner = ParquetJoiner(stream := io.BytesIO())
    for frame in frames:
        joiner.add(ParquetPart.of(parquet_bytes(frame)))
    joiner.finish()
    return stream.getvalue()


@given(st.lists(st.lists(ROWS, max_size=4), min_size=1, max_size=20))
def test_any_parts_give_their_rows_in_order(parts):
    frames = [pl.DataFrame(rows, KINDS, orient="row") for rows in parts]
    assert pl.read_parquet(joined(frames)).equals(pl.concat(frames))


def test_a_wide_table_can_be_read_by_column_and_by_slice():
    frames = [pl.select(**{f"c{n}": pl.int_range(5000) * n + at for n in range(40)}) for at in range(17)]
    found = pl.scan_parquet(joined(frames)).select("c39").slice(44_000, 7000).collect()
    assert found.equals(pl.concat(frames).select("c39").slice(44_000, 7000))


def test_parts_with_other_columns_are_refused():
    with pytest.raises(ValueError, match="differ in their columns"):
        joined([pl.DataFrame({"a": [1]}), pl.DataFrame({"a": ["1"]})])
