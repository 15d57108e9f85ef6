# Write the mutations that SHazaM counts in each row of rearrangements.tsv, and its consensus of each lineage.
suppressMessages(library(shazam))

rows <- airr::read_rearrangement("rearrangements.tsv")
rows <- rows[!is.na(rows$clone_id), ]
counted <- observedMutations(rows, combine = TRUE)
readr::write_tsv(counted[, c("sequence_id", "mu_count")], "shazam.tsv")

collapsed <- collapseClones(rows[rows$locus == "IGH", ], regionDefinition = IMGT_V)
readr::write_tsv(collapsed[, c("clone_id", "clonal_sequence", "clonal_germline")], "collapsed.tsv")
