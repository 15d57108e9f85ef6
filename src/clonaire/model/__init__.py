"""Parameters of mutation and recombination: defaults, learning and storage."""
