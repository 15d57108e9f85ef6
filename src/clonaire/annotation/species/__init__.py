"""Which bundled set a subject or a single read fits best."""
