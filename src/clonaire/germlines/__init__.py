"""Reference sets of germline alleles."""
