"""What the inputs of `run` are: samples, each with its subject and its records."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import polars as pl

from clonaire.errors import InputError, UsageError
from clonaire.formats.files import PathLike, Source
from clonaire.formats.grids import Grid
from clonaire.formats.reads import Batches, Input, open_input, open_source, table_in
from clonaire.formats.sample_names import distinct_names, mate_of, pair_name, sample_name
from clonaire.formats.sheets import Fault, Row, is_sheet, parse_sheet
from clonaire.formats.values import text_cells
from clonaire.nomenclature.loci import HEAVY, LIGHT, any_of


class RawReads(NamedTuple):
    """Files for `prepare`."""

    r1: Path
    r2: Path | None


@dataclass(frozen=True)
class SampleInput:
    sample_id: str
    subject_id: str
    sources: tuple[Input, ...] = ()
    raw: tuple[RawReads, ...] = ()
    timepoint: str | None = None
    extra: dict[str, str | None] = field(default_factory=dict)
    sheet: Source | None = None
    is_empty: bool = False  # Neither its sources nor its raw files hold a record.

    @property
    def has_sequences(self) -> bool:
        """False for calls and junctions alone, which can be grouped but not annotated."""
        return all(source.kind != "calls" for source in self.sources)

    @property
    def paths(self) -> list[Path]:
        """Every file that its records come from."""
        groups = [*(source.paths for source in self.sources), *self.raw]
        return [path for group in groups for path in group if path]

    def batches(self, prepared: Sequence[Batches] = ()) -> Batches:
        """The records of all sources under one schema, then those that were `prepared` from `raw`."""
        passes = share_schema([*_cells_apart(self.sources), *prepared])

        def start() -> Iterator[pl.DataFrame]:
            batches = (batch for one in passes for batch in one() if batch.height)
            first = next(batches, None)
            yield _empty_frame(passes) if first is None else first
            yield from batches

        return start


def resolve_inputs(inputs: Iterable[PathLike]) -> list[SampleInput]:
    """The samples of reads, tables, Cell Ranger's files and sample sheets, in the order given."""
    found: list[SampleInput | Input] = []
    for path in inputs:
        source = open_source(path)
        table = table_in(source)
        if table and is_sheet(table.names):
            found += _read_sheet(source, table.grid())
        else:
            found.append(open_input(source, table))
    if not found:
        raise UsageError("There is no input. Name reads, a table, a Cell Ranger folder or a sample sheet.")
    samples = _name_apart(list(_own_samples(found)))
    for path, count in Counter(path.resolve() for sample in samples for path in sample.paths).items():
        if count > 1:
            raise UsageError(f"{path} is given twice. Name each file once.")
    return samples


def share_schema(passes: Sequence[Batches]) -> list[Batches]:
    """The same records, with the columns of all: null where they had none."""
    if len(passes) < 2:
        return list(passes)
    empty = _empty_frame(passes)

    def start(batches: Batches) -> Iterator[pl.DataFrame]:
        for batch in batches():
            yield batch if batch.schema == empty.schema else pl.concat([empty, batch], how="diagonal_relaxed")

    return [partial(start, batches) for batches in passes]


def _empty_frame(passes: Sequence[Batches]) -> pl.DataFrame:
    least = pl.DataFrame(schema={"sequence_id": pl.String, "sequence": pl.String})
    return pl.concat([least, *(next(batches(), least).clear() for batches in passes)], how="diagonal_relaxed")


def _cells_apart(sources: Sequence[Input]) -> list[Batches]:
    """Two lanes use the same barcodes for different cells. Heavy and light files share theirs."""

    def start(source: Input, number: int) -> Iterator[pl.DataFrame]:
        for batch in source.batches():
            yield batch.with_columns(cell_id=f"{number}_" + text_cells(batch["cell_id"]))

    lanes = [number for number, source in enumerate(sources, 1) if len(sources) > 1 and _is_lane(source)]
    return [
        partial(start, source, number) if number in lanes and len(lanes) > 1 else source.batches
        for number, source in enumerate(sources, 1)
    ]


def _is_lane(source: Input) -> bool:
    """Whether a file holds whole cells: heavy chains and light ones."""
    lacking = [any_of(HEAVY), any_of(LIGHT)]
    for batch in source.batches():
        if not lacking or not {"cell_id", "v_call"} <= set(batch.columns):
            break
        lacking = [loci for loci in lacking if not batch["v_call"].cast(pl.String).str.contains(loci).any()]
    return source.kind == "contigs" or not lacking


def _read_sheet(sheet: Source, grid: Grid) -> list[SampleInput]:
    rows, faults = parse_sheet(grid, Path(sheet.name).parent if Path(sheet.name).is_file() else Path())
    opened: dict[Path, Input] = {}
    by_sample = defaultdict(list)
    for row in rows:
        by_sample[row.sample].append(row)
        for column, path in row.files.items():
            try:
                source = open_input(open_source(path))
                if column != "file" and source.kind not in ("reads", "empty"):
                    raise InputError(f"{path} holds no raw reads. Name it under file, not {column}.")
                opened[path] = source
            except InputError as error:
                faults.append(Fault(row.number, str(error)))
    for name, own in by_sample.items():
        kinds = {opened[path].kind for row in own for path in row.files.values() if path in opened} - {
            "empty"
        }
        if "calls" in kinds and len(kinds) > 1:
            text = f"sample {name!r} has files with sequences and files without. Make them two samples."
            faults.append(Fault(own[-1].number, text))
    if faults:
        lines = [f"{sheet.name}{f', row {row}' if row else ''}: {text}" for row, text in sorted(faults)]
        raise InputError("\n".join([f"{sheet.name} has {len(lines)} faults."] * (len(lines) > 1) + lines))
    return [_merge_rows(own, opened, sheet) for own in by_sample.values()]


def _merge_rows(rows: list[Row], opened: dict[Path, Input], sheet: Source) -> SampleInput:
    def distinct(values: Iterable[str | None]) -> str | None:
        return ",".join(dict.fromkeys(filter(None, values))) or None

    return SampleInput(
        sample_id=rows[0].sample,
        subject_id=distinct(row.subject for row in rows) or rows[0].sample,
        sources=tuple(opened[row.files["file"]] for row in rows if "file" in row.files),
        raw=tuple(RawReads(row.files["r1"], row.files.get("r2")) for row in rows if "r1" in row.files),
        timepoint=distinct(row.timepoint for row in rows),
        extra={name: distinct(row.extra[name] for row in rows) for name in rows[0].extra},
        sheet=sheet,
        is_empty=all(opened[path].kind == "empty" for row in rows for path in row.files.values()),
    )


def _own_samples(found: list[SampleInput | Input]) -> Iterator[SampleInput]:
    """A sample for each input outside a sheet, or for two that belong together."""
    reads = {item.source.path: item for item in found if isinstance(item, Input) and item.kind == "reads"}
    named = [(item, reads[mate]) for path, item in reads.items() if (mate := mate_of(path)) in reads]
    mates = {first: second for first, second in named if _start_alike(first, second)}
    contigs = set()
    for item in found:
        if isinstance(item, SampleInput):
            yield item
        elif item in mates:
            name = pair_name(item.paths[0])
            yield SampleInput(name, name, raw=(RawReads(item.paths[0], mates[item].paths[0]),))
        elif item not in mates.values() and item.paths not in contigs:
            contigs |= {item.paths} if item.kind == "contigs" else set()
            name = (
                sample_name(item.paths[0]) if Path(item.source.name) in item.paths else "sample"
            )  # Or a pipe.
            yield SampleInput(name, name, sources=(item,), is_empty=item.kind == "empty")


def _start_alike(first: Input, second: Input) -> bool:
    """Whether two files are FASTQ and start with the same read: R1 and R2 may mean replicates too."""
    reads = pl.concat(
        next(mate.batches()).select("sequence_id", "quality").head(1) for mate in (first, second)
    )
    return reads["quality"].count() == 2 and reads["sequence_id"].str.replace("[/.][12]$", "").n_unique() == 1


def _name_apart(samples: list[SampleInput]) -> list[SampleInput]:
    listed = [sample for sample in samples if sample.sheet]
    for name, count in Counter(sample.sample_id for sample in listed).items():
        if count > 1:
            raise InputError(f"Two sheets have a sample {name!r}. Put its rows in one, or rename it.")
    # Outside a sheet the name is the subject's too, and must not make it one with a sheet's subject.
    taken = {name for sample in listed for name in (sample.sample_id, sample.subject_id)}
    names = iter(distinct_names([(one.sample_id, one.paths[0]) for one in samples if not one.sheet], taken))
    return [
        sample if sample.sheet else replace(sample, sample_id=(name := next(names)), subject_id=name)
        for sample in samples
    ]
