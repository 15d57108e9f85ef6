"""From lineages to antibodies that can be ordered."""
