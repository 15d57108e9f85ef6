"""Packed bases, translation and pairwise alignment: the kernels that every stage shares."""
