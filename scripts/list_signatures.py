"""Write the list that `clonaire compile` goes by: python scripts/list_signatures.py

Run it after changing what a kernel is called with. It runs the tests of the commands and notes every call, so
it takes as long as they do. With `--quick` it runs only `annotate` and `run`, and keeps the other lines.
"""

import json
import os
import subprocess
import sys
import tempfile
import traceback
from pathlib import Path

import numba

import clonaire
from clonaire.kernels import jit
from clonaire.kernels.signatures import LIST, NEEDS, listed_signatures, spelled

NOTES = "CLONAIRE_SIGNATURES"  # Names a folder, in which each process of the tests keeps its notes.
CALLERS = ("clonaire/api/", "clonaire/cli/", "clonaire/runtime/", "concurrent/futures/")
# These take far longest to compile. They go first, so that no process is left with one at the end.
SLOWEST = ("_locate_reads", "_call_reads", "_weigh_pairs")


def note_calls(note):
    """Tell `note` of each new way in which a command calls a kernel. A test's own calls do not count."""
    seen, dispatcher_of = set(), jit.dispatcher_of

    def noting(function):
        def call(*arguments):
            frames = (Path(frame.f_code.co_filename).as_posix() for frame, _ in traceback.walk_stack(None))
            if any(caller in name for name in frames for caller in CALLERS):
                key = function, tuple(map(numba.typeof, arguments))
                if key not in seen:
                    seen.add(key)
                    note(
                        json.dumps([f"{function.__module__}:{function.__name__}", list(map(spelled, key[1]))])
                    )
            return dispatcher_of(function)(*arguments)

        return call

    jit.dispatcher_of = noting


def pytest_configure():
    def note(line):
        with Path(os.environ[NOTES], str(os.getpid())).open("a") as notes:
            notes.write(line + "\n")

    note_calls(note)


def of_main_commands(folder):
    reads, lines, needs = clonaire.simulate(reads=3000, seed=1, indel_rate=0.1).reads, [], {}
    (folder / "reads.fasta").write_text(
        "".join(f">{a}\n{b}\n" for a, b in reads["sequence_id", "sequence"].rows())
    )
    note_calls(lines.append)
    for need, command, out in (("annotate", clonaire.annotate_file, "a.tsv"), ("run", clonaire.run, "run")):
        command(folder / "reads.fasta", folder / out, threads=1)
        needs = dict.fromkeys(lines, need) | needs
    return needs


def of_tests(folder):
    settings = os.environ | {NOTES: str(folder), "PYTHONPATH": str(Path(__file__).parent)}
    command = [sys.executable, "-m", "pytest", "-p", Path(__file__).stem, "-n", "auto", "--dist", "loadfile"]
    subprocess.run(command, env=settings, check=False)
    return [line for notes in folder.iterdir() for line in notes.read_text().splitlines()]


def order(entry):
    name = entry[1].partition(":")[2]
    return (
        SLOWEST.index(name) if name in SLOWEST else len(SLOWEST),
        entry[1],
        NEEDS.index(entry[0]),
        str(entry),
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as first, tempfile.TemporaryDirectory() as second:
        kept = [json.dumps(one[1:]) for one in listed_signatures("other") if one.need == "other"]
        others = kept if "--quick" in sys.argv else of_tests(Path(first))
        needs = dict.fromkeys(others, "other") | of_main_commands(Path(second))
    entries = sorted(([need, *json.loads(line)] for line, need in needs.items()), key=order)
    LIST.write_text("".join(json.dumps(entry, separators=(",", ":")) + "\n" for entry in entries))
