"""Write what scirpy makes of each cell of rearrangements.tsv."""

import scirpy

cells = scirpy.io.read_airr("rearrangements.tsv")
scirpy.pp.index_chains(cells)
scirpy.tl.chain_qc(cells)
scirpy.pp.ir_dist(cells)
scirpy.tl.define_clonotypes(cells, key_added="clonotype", n_jobs=1)
scirpy.tl.mutational_load(cells, regions=["v"])
chains = scirpy.get.airr(cells, ["junction", "clone_id", "v_mutation_count"], ["VDJ_1", "VJ_1"])
cells.obs.join(chains).to_csv("scirpy.tsv", sep="\t", index_label="cell")
