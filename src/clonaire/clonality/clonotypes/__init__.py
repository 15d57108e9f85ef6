"""T-cell clonotypes: the reads or cells that carry one rearrangement."""
