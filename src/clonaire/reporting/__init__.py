"""Pages that open offline: a study's report, one read, and a comparison. Their scripts are in `web`."""
