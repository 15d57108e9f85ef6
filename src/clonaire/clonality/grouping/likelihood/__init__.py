"""Lineages by likelihood, the default method."""
