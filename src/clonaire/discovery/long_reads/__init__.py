"""Noisy long reads to one consensus for each rearrangement."""
