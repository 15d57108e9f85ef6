"""Repertoires drawn from the model, with their truth."""
