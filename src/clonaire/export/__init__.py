"""Choosing rows of a table, and making them ready for other uses."""
