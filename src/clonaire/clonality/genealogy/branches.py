"""The changes on each branch, in IMGT's numbering."""

import numpy as np
import polars as pl

from clonaire.annotation.layout import ANCHOR, FRAME_WIDTH
from clonaire.kernels.alphabet import RESIDUES
from clonaire.kernels.arrays import Bytes, Ints

_CYS, _TRP = 104, 118  # The codons of the two anchors.


def cdr3_codons(count: int) -> list[str]:
    """IMGT leaves out numbers at the top of a short loop, and adds 112.1, 111.1, 112.2... to a long one."""
    extra = max(count - 13, 0)
    rising = [str(codon) for codon in range(105, 112)][: (count + 1) // 2]
    falling = [str(codon) for codon in range(117, 111, -1)][: count // 2]
    rising += [f"111.{step + 1}" for step in range(extra // 2)]
    falling += [f"112.{step + 1}" for step in range((extra + 1) // 2)]
    return rising + falling[::-1]


def imgt_places(v_columns: Ints, j_anchor: int) -> pl.DataFrame:
    """`codon` and `place`, from 1 to 3, for each position of a frame. J keeps its own reading frame."""
    loop = cdr3_codons(-(-(j_anchor - ANCHOR - 3) // 3))
    junction, after = np.arange(j_anchor - ANCHOR), np.arange(FRAME_WIDTH - j_anchor)
    codons = [
        *map(str, (v_columns[:ANCHOR] // 3 + 1).tolist()),
        *np.array([str(_CYS), *loop])[junction // 3].tolist(),
        *map(str, (_TRP + after // 3).tolist()),
    ]
    return pl.DataFrame(
        {"codon": codons, "place": np.concatenate([v_columns[:ANCHOR], junction, after]) % 3 + 1}
    )


def branch_mutations(states: Bytes, parents: Ints, places: pl.DataFrame) -> pl.DataFrame:
    """For each node, `mutations` such as G36(2)A and `replacements` such as S36N. A place for each column."""
    above = states[np.maximum(parents, 0)]
    nodes, columns = np.nonzero(states != above)
    codon = (columns - places["place"].to_numpy()[columns] + 1)[:, None] + np.arange(3)
    is_whole = (codon[:, 0] >= 0) & (codon[:, 2] < states.shape[1])
    old, new = (
        RESIDUES[tuple(bases[nodes[:, None], codon.clip(0, states.shape[1] - 1)].T)]
        for bases in (above, states)
    )
    bases, letters = pl.Series(list("ACGT")), pl.Series([chr(code) for code in range(128)])
    number, place = places["codon"].gather(columns), places["place"].gather(columns).cast(pl.String)
    changes = pl.DataFrame(
        {
            "node": nodes,
            "mutations": bases.gather(above[nodes, columns])
            + number
            + "("
            + place
            + ")"
            + bases.gather(states[nodes, columns]),
            "replacements": (letters.gather(old) + number + letters.gather(new)).set(
                pl.Series((old == new) | ~is_whole), None
            ),
        }
    )
    lists = changes.group_by("node").agg(pl.all().unique(maintain_order=True).str.join(",").replace("", None))
    return (
        pl.DataFrame({"node": np.arange(len(states))})
        .join(lists, "node", "left", maintain_order="left")
        .drop("node")
    )
