"""Tables that sum up annotated and grouped reads."""
