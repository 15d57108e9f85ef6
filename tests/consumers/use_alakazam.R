# Write what Alakazam makes of each lineage of heavy chains in rearrangements.tsv.
suppressMessages(library(alakazam))

rows <- airr::read_rearrangement("rearrangements.tsv")
stopifnot(nrow(readr::problems(rows)) == 0, nrow(readChangeoDb("rearrangements.tsv")) == nrow(rows))
heavy <- rows[!is.na(rows$clone_id) & !is.na(rows$junction) & rows$locus == "IGH", ]
stopifnot(sum(countGenes(heavy, "v_call", mode = "family")$seq_count) == nrow(heavy))
stopifnot(!anyNA(aminoAcidProperties(heavy[heavy$productive, ], seq = "junction")$junction_aa_length))

lineages <- countClones(heavy)
clones <- lapply(lineages$clone_id, function(id) {
  makeChangeoClone(heavy[heavy$clone_id == id, ], germ = "germline_alignment_d_mask")
})
lineages$distinct <- sapply(clones, function(clone) nrow(clone@data))
lineages$fits <- sapply(clones, function(clone) all(nchar(clone@data$sequence) == nchar(clone@germline)))
readr::write_tsv(lineages, "alakazam.tsv")
