"""The coordinates and records that the steps of annotation hand on.

A read is first laid in a *frame*: oriented, with insertions left out and deletions filled with N, and
shifted so that the V anchor is at ANCHOR. Every V allele is stored at the same place, so all later steps
compare position with position. J alleles are stored mirrored, last base first, with their anchor just
before ANCHOR. Both kinds of gene then run towards the junction, and one piece of code serves both.
"""

import numpy as np

from clonaire.germlines.reference import MAX_V_BEFORE_ANCHOR, MAX_V_FROM_ANCHOR
from clonaire.kernels.jit import record_type

ANCHOR = MAX_V_BEFORE_ANCHOR
GENE_WIDTH = ANCHOR + MAX_V_FROM_ANCHOR
GENE_WORDS = GENE_WIDTH // 64
MAX_JUNCTION = 256
FRAME_WIDTH = ANCHOR + MAX_JUNCTION + 64
MAX_READ_LENGTH = 30_000
MAX_LISTED = 100
TAIL = 15  # Bases of J that count with a junction: they tell the genes apart, and primers lie beyond them.
NAIVE_WIDTH = 128  # Of a junction, so many bases have their germline described.

V_SIDE, J_SIDE = 0, 1

# The last two depend on the calls, so a frame never has them.
FOUND, EMPTY, TOO_LONG, NO_V, NO_J, NO_V_ANCHOR, NO_J_ANCHOR = range(7)
FAILURES = (None, "empty sequence", "too long", "no V gene", "no J gene", "no V anchor", "no J anchor")

FRAME = record_type(
    failure=np.int64,
    reversed=np.bool_,  # Whether the read came as the reverse complement.
    is_partial=np.bool_,  # Whether a piece of V lies in the read, and outside the alignment.
    has_foreign_j=np.bool_,  # Whether the J that fits best is of a locus that V cannot join.
    has_doubts=np.bool_,
    locus=np.int64,
    template=np.int64,  # The V allele that the read was aligned to.
    mutated=np.float64,  # The share of bases that differ from it.
    least_rate=np.float64,  # Of mutation from the junction on. Only an inferred ancestor has one.
    v_start=np.int64,
    v_fit_end=np.int64,  # Where the best local alignment to V ends.
    v_gap_end=np.int64,  # V reaches at least this far, to hold its gaps.
    j_template=np.int64,
    j_gap_start=np.int64,  # J starts here at the latest, for the same reason.
    j_fit_start=np.int64,
    j_anchor=np.int64,
    j_end=np.int64,
    end=np.int64,  # Where the read, or the frame, ends.
    c_genes=np.uint64,  # One bit for each constant gene that fits best.
    c_start=np.int64,  # In the oriented read, as is c_end.
    c_end=np.int64,
    c_matches=np.int64,
    bases=(np.uint8, FRAME_WIDTH),
    origin=(np.int16, FRAME_WIDTH + 1),  # The position in the oriented read; for a deletion, the next one.
    # A base of low quality is N in `bases`, and stands here as `(quality + 1) << 2 | code`. Others are 0.
    doubts=(np.uint8, FRAME_WIDTH),
)

# The alleles of one segment, most probable first.
RANKING = record_type(listed=np.int64, alleles=(np.int16, MAX_LISTED), probabilities=(np.float32, MAX_LISTED))

# One way to explain a read, in frame positions. A missing gene is -1; a missing D starts and ends at j_start.
CALL = record_type(
    rate=np.float64,  # Of mutation, for a site of mutability 1.
    v=np.int64,
    d=np.int64,
    j=np.int64,
    d_inverted=np.bool_,
    d_lane=np.int64,  # Where the first base that is left of D lies in the D lanes.
    v_start=np.int64,
    v_end=np.int64,
    d_start=np.int64,
    d_end=np.int64,
    j_start=np.int64,
    j_end=np.int64,
)
