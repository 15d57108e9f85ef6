"""Judging a method: repertoires whose truth is known, and scores against it."""
