"""Finding the reads that are related to known antibodies."""
