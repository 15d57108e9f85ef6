"""The only code that parses or writes users' files."""
