"""How kernels are compiled, and the kernels that every stage shares: packed bases, alignment and sets."""
