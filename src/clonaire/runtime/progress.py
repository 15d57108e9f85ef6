"""Word of what is being done, and progress bars for terminals."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

Advance: TypeAlias = Callable[[int], None]  # Takes the number of reads just done.


def say(line: str, *, shown: bool) -> None:
    """Tell the user what is being done. Unlike a bar, it also goes to a log file."""
    if shown:
        print(line, file=sys.stderr)


@contextmanager
def progress_bar(title: str, total: int | None = None, *, shown: bool) -> Iterator[Advance]:
    """Without a total the bar only pulses."""
    if not (shown and sys.stderr.isatty()):
        yield lambda done: None
        return
    from rich.console import Console  # Slow to import.
    from rich.progress import Progress, TimeElapsedColumn

    columns = (*Progress.get_default_columns(), TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(title, total=total)
        yield lambda done: bar.advance(task, done)
