"""`simulate`: repertoires whose truth is known."""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

import polars as pl

from clonaire.errors import UsageError
from clonaire.evaluation.simulation.experiment import run_experiment, sample_sheet
from clonaire.evaluation.simulation.results import Simulation
from clonaire.evaluation.simulation.settings import Layout, Protocol, Settings, settle
from clonaire.evaluation.simulation.spike import spike
from clonaire.formats.files import PathLike, Source, check_output, finished_file
from clonaire.formats.mates import fastq_text
from clonaire.formats.reads import fasta_text, read_batches
from clonaire.formats.tables import TableLike, compress, encode_part, read_table, write_parts, write_table
from clonaire.germlines.reference import Reference
from clonaire.germlines.store import load_reference
from clonaire.model.parameters import Model
from clonaire.model.store import load_model


def simulate(
    out: PathLike | None = None,
    *,
    protocol: Protocol = "repertoire",
    reads: int | None = None,
    seed: int = 1,
    germlines: PathLike | Reference = "human",
    model: PathLike | Model = "default",
    locus: str | None = None,
    layout: Layout | None = None,
    mutation_rate: float | None = None,
    mutations: int | None = None,
    lambda0: float | None = None,
    indel_rate: float | None = None,
    junction_indel_rate: float | None = None,
    trunk: float | None = None,
    selection: float | None = None,
    error_rate: float | None = None,
    nonproductive: float | None = None,
    subjects: int | None = None,
    timepoints: int | None = None,
    lineage: TableLike | None = None,
    background: TableLike | None = None,
    force: bool = False,
) -> Simulation:
    """Draw reads and their truth, and write them to files whose names start with `out`.

    An option left at None has the protocol's default; docs/simulate.md lists them. The result holds the
    frames `reads`, `truth`, `genealogy`, `genotypes`, `samples` and `primers`.
    """
    settings = settle(
        protocol,
        reads=reads,
        seed=seed,
        locus=locus,
        layout=layout,
        mutation_rate=mutation_rate,
        mutations=mutations,
        lambda0=lambda0,
        indel_rate=indel_rate,
        junction_indel_rate=junction_indel_rate,
        trunk=trunk,
        selection=selection,
        error_rate=error_rate,
        nonproductive=nonproductive,
        subjects=subjects,
        timepoints=timepoints,
    )
    if not (protocol == "spike") == (lineage is not None) == (background is not None):
        raise UsageError("--protocol spike, --lineage and --background go together. Give all three or none.")
    files = None if out is None else _Files(out, settings)
    for path in files.paths() if files else ():
        check_output(path, force=force, inputs=(lineage, background, model))
    if lineage is not None and background is not None:
        simulation = spike(_given_reads(lineage), _given_reads(background), settings.reads, seed)
    else:
        simulation = run_experiment(settings, load_reference(germlines), load_model(model))
    if files:
        files.write(simulation)
        return replace(simulation, samples=files.sheet)
    return simulation


def _given_reads(reads: TableLike) -> pl.DataFrame:
    if isinstance(reads, pl.DataFrame):
        return read_table(reads, ["sequence_id", "sequence"])
    return pl.concat(read_batches(Source(reads)))


class _Files:
    """The files of one simulation. The sample sheet names the reads relative to itself."""

    def __init__(self, prefix: PathLike, settings: Settings) -> None:
        if os.path.basename(prefix) in ("", "-", ".", ".."):  # noqa: PTH119, Path would drop a final slash.
            raise UsageError(f"{prefix} is no prefix for file names. Give one such as out/sim.")
        self._prefix, self._raw = Path(prefix), settings.raw
        is_study = settings.protocol == "study"
        stem = pl.lit(self._prefix.name) + ("." + pl.col("sample") if is_study else "")
        endings = {"r1": "_R1.fastq.gz", "r2": "_R2.fastq.gz"} if self._raw else {"file": ".fasta"}
        self.sheet = sample_sheet(settings).with_columns(
            **{name: stem + end for name, end in endings.items()}
        )
        self._reads = [
            [self._prefix.with_name(name) for name in row] for row in self.sheet[[*endings]].rows()
        ]
        others = {
            "genealogy.tsv": settings.protocol != "spike",
            "genotype.tsv": settings.protocol != "spike",
            "primers.fasta": self._raw,
            "truth.tsv": True,
            "samples.tsv": is_study,
        }
        self._others = {name: Path(f"{prefix}.{name}") for name, wanted in others.items() if wanted}

    def paths(self) -> list[Path]:
        return [*(path for sample in self._reads for path in sample), *self._others.values()]

    def write(self, simulation: Simulation) -> None:
        """The truth and the sheet come last, so they never stand beside the reads of another run."""
        for path in self.paths():
            if path.is_file():
                path.unlink()
        if simulation.genealogy_batches:
            _write_batches(simulation.genealogy_batches(), self._others["genealogy.tsv"])
        if simulation.genotypes is not None:
            write_table(simulation.genotypes, self._others["genotype.tsv"])
        if simulation.primers is not None:
            with finished_file(self._others["primers.fasta"]) as stream:
                stream.write(fasta_text(simulation.primers))
        _write_batches(self._write_reads(simulation), self._others["truth.tsv"])
        if "samples.tsv" in self._others:
            write_table(self.sheet, self._others["samples.tsv"])

    def _write_reads(self, simulation: Simulation) -> Iterator[pl.DataFrame]:
        """Write each batch of reads, and pass on its truth."""
        for sample, paths in enumerate(self._reads):
            with ExitStack() as stack:
                streams = [stack.enter_context(finished_file(path)) for path in paths]
                for reads, truth in simulation.batches(sample):
                    mates = (compress(fastq_text(reads, mate)) for mate in ("r1", "r2"))
                    parts = mates if self._raw else [fasta_text(reads)]
                    for stream, part in zip(streams, parts, strict=True):
                        stream.write(part)
                    yield truth


def _write_batches(batches: Iterable[pl.DataFrame], path: Path) -> None:
    write_parts((encode_part(batch, "tsv", header=not number) for number, batch in enumerate(batches)), path)
