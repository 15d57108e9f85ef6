"""Placing reads on the germline trees: beside the known alleles by default, or as IgSCUEAL does."""
