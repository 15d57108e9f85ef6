"""Scores of one result against another, or against the truth."""
