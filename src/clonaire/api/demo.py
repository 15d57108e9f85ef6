"""`demo`: a small simulated study, run from start to end."""

from pathlib import Path

from clonaire.api.run import Run, run
from clonaire.api.simulate import simulate
from clonaire.formats.files import PathLike
from clonaire.study.folder import check_run_folder

_READS = 6000


def demo(out: PathLike, *, threads: int | None = None, force: bool = False, progress: bool = False) -> Run:
    """Simulate a small study, and run the whole job on it.

    The results go to the folder `out`. The reads, their sheet and their truth go to `input` inside it.
    """
    check_run_folder(Path(out), force=force, inputs=[])
    prefix = Path(out, "input", "study")
    simulate(prefix, protocol="study", layout="bulk", reads=_READS, force=force)
    return run(f"{prefix}.samples.tsv", out, threads=threads, force=force, progress=progress)
