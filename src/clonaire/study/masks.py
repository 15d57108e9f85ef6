"""The masked germline of each lineage, on its way back to the lineage's rows."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from clonaire.clonality.genealogy.chains import MASK
from clonaire.runtime.shuffle import Shuffle
from clonaire.study.annotating import Part, Study
from clonaire.study.buckets import blocks


class Masks:
    def __init__(self, study: Study, shuffle: Shuffle) -> None:
        self._blocks, self._shuffle = blocks(study), shuffle
        self._of_large = [pl.DataFrame(schema={"clone_id": pl.UInt32, MASK: pl.String})]

    def add(self, rows: pl.DataFrame, masks: pl.DataFrame) -> None:
        """`row`, `clone_id` and `chain` of a bucket, and the masks of its chains."""
        large = rows.filter(pl.col("row").is_null()).unique("chain")
        # A gathered string keeps its whole batch alive; a computed one does not.
        self._of_large.append(large.join(masks, "chain").select("clone_id", pl.col(MASK) + ""))
        rows, starts = rows.drop_nulls("row"), [block[0].start for block in self._blocks]
        rows = rows.with_columns(bucket=np.searchsorted(starts, rows["row"].to_numpy(), "right") - 1)
        self._shuffle.add(rows.group_by("bucket", "chain").agg("row").join(masks, "chain").drop("chain"))

    def of_parts(self, clones: pl.DataFrame) -> Iterator[tuple[Part, pl.DataFrame]]:
        """The `clone_id` and the mask of the rows of each part. The mask is null where a row's own stands."""
        of_large = pl.concat(self._of_large)
        for number, block in enumerate(self._blocks):
            start, end = block[0].start, block[-1].start + block[-1].height
            rows = clones[start:end].with_row_index("row", start)
            rows = rows.join(of_large, "clone_id", "left", maintain_order="left")
            if frames := self._shuffle.take(number):
                rows = rows.update(pl.concat(frames).explode("row"), on="row")
            rows = rows.select("clone_id", pl.when(~pl.col("is_bare")).then(MASK))
            for part in block:
                yield part, rows.slice(part.start - start, part.height)
