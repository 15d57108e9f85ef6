"""Where a lineage began and how it developed: its unmutated ancestor and its tree."""
