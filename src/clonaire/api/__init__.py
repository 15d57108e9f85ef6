"""One typed function for each command; `clonaire` exports them."""
