import sys

CLONAIRE = (sys.executable, "-m", "clonaire")


def results(folder):
    """The content of a run's files, but for the two that say when it ran, and its store."""
    files = (
        path for path in folder.rglob("*") if path.is_file() and path.name not in ("run.json", "report.html")
    )
    return {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in files
        if "store" not in path.relative_to(folder).parts
    }
