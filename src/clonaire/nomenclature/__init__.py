"""The table of loci, and what the names of genes tell."""
