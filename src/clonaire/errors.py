"""Errors that are the user's to mend. Any other exception is a bug and keeps its traceback."""


class InputError(Exception):
    """A file or frame cannot be used. The message names it, the place and the cure."""


class UsageError(Exception):
    """The call itself is wrong: an option's value, or an output that would overwrite something."""


class ClusterError(Exception):
    """The Dask cluster cannot do the work. The message says what to check."""
