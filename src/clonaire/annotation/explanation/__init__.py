"""One read: its alignment, its alternatives, and the evidence between them."""
