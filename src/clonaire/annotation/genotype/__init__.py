"""The alleles that a subject carries, those that the reference lacks included."""
