"""From reads to V(D)J calls: locate the genes, weigh the alleles and the junction, write the columns."""
