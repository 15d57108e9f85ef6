"""Where work runs: threads or Dask, progress bars, scratch files and what identifies this copy."""
