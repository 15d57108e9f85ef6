"""Methods that group reads into clonal lineages."""
