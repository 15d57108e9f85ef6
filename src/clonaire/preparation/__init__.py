"""From raw reads to distinct sequences with counts: UMIs, consensus, pair merging and primers."""
