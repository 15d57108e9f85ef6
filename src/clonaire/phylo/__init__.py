"""Phylogenetic trees: their likelihood, the search for the best one, and Newick."""
