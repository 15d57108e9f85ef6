"""A read that is laid again from its landmarks has the frame that finding it gives."""

import numpy as np
import polars as pl

import clonaire
from clonaire.annotation.index import index_reference
from clonaire.annotation.landmarks import landmarks_of, locate_again
from clonaire.annotation.layout import FRAME
from clonaire.annotation.locate import locate
from clonaire.germlines.store import load_reference
from clonaire.kernels.packed import pack


def test_frames_are_those_of_locate():
    reads = clonaire.simulate(reads=1500, seed=2, indel_rate=0.3, error_rate=0.01).reads["sequence"]
    reads = pl.concat(
        [reads, reads.str.slice(150), "ACGTT" * 9 + reads + "GATTACA" * 60, pl.Series([None, "AC"])]
    )
    index = index_reference(load_reference())
    expected = locate(pack(reads), index)
    marks = landmarks_of(expected)
    found = locate_again(pl.DataFrame([reads, marks]), index)
    assert 0.5 < (marks.arr.last() >= 0).mean() < 0.95
    for name in (name for name in FRAME.names if not name.startswith("c_")):
        assert np.array_equal(found[name], expected[name]), name
