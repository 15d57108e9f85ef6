"""The run folder: its rows as Parquet parts, what was learned of each subject, and its small tables."""
