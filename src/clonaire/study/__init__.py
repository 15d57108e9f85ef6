"""The whole job for a study: every sample of every subject, and the folder of results."""
