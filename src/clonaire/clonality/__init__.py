"""Which reads descend from one cell, how their lineage grew, and the relatives of known antibodies."""
