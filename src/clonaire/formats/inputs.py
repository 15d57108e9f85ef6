"""What the inputs of `run` are: samples, each with its subject and its records."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count
from pathlib import Path

import polars as pl

from clonaire.errors import InputError, UsageError
from clonaire.formats.exports import export
from clonaire.formats.files import PathLike, Source
from clonaire.formats.grids import Grid
from clonaire.formats.loose_files import LooseFiles
from clonaire.formats.loose_files import RawReads as RawReads
from clonaire.formats.mates import holds_pairs
from clonaire.formats.reads import Batches, Input, empty_frame, open_input, open_path, share_schema, table_in
from clonaire.formats.sample_names import distinct_names
from clonaire.formats.sheets import Fault, Row, is_sheet, parse_sheet
from clonaire.formats.tenx import main_files
from clonaire.formats.values import text_cells
from clonaire.nomenclature.loci import HEAVY, LIGHT, any_of

_MOST_LISTED = 4  # Files, in one line of the plan.
_SHARED_CELLS = 0.2  # Files of one locus each share more of their barcodes. Two lanes share about 1%.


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
    pipes: tuple[Source, ...] = field(default=(), compare=False)  # Their copies last as long as they do.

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
            yield empty_frame(passes) if first is None else first
            yield from batches

        return start


def resolve_inputs(
    inputs: Iterable[PathLike], *, draft: Path | None = None, say: Callable[[str], None] | None = None
) -> list[SampleInput]:
    """The samples of reads, tables, folders and sample sheets, in the order given.

    `say` is told what each file was taken to be. If that is in doubt, a sheet to correct is left at `draft`.
    """
    loose, given = LooseFiles(), list[SampleInput | Input]()
    for path in inputs:
        if Path(path).is_dir():
            given += [loose.add(open_path(path))] if main_files(Path(path)) else loose.add_folder(Path(path))
        elif (table := table_in(source := Source(path))) and is_sheet(table.names):
            given += _read_sheet(source, table.grid())
        else:
            given.append(loose.add(open_input(source, table)))
    if not given:
        raise UsageError("There is no input. Name reads, a table, a folder or a sample sheet.")
    _refuse_repeats(one.source.path for one in given if isinstance(one, Input) and one.kind != "contigs")
    pipes = tuple(
        one.source for one in given if isinstance(one, Input) and Path(one.source.name) not in one.paths
    )
    own = {
        first: SampleInput(name, name, sources, raw, is_empty=not raw and _are_empty(sources), pipes=pipes)
        for name, first, sources, raw in loose.samples()
    }
    found = (own.get(one) if isinstance(one, Input) else one for one in given)
    samples = _name_apart([sample for sample in found if sample])
    _refuse_repeats(path for sample in samples for path in sample.paths)
    if loose.doubts:
        raise InputError("\n".join([*loose.doubts, _leave_draft(samples, draft)]))
    if say and not all(sample.is_empty for sample in samples):
        say("\n".join(_plan(samples, loose.left_out)))
    return samples


def _refuse_repeats(paths: Iterable[Path]) -> None:
    for path, times in Counter(path.resolve() for path in paths).items():
        if times > 1:
            raise UsageError(f"{path} is given twice. Name each file once.")


def _are_empty(sources: Iterable[Input]) -> bool:
    return all(source.kind == "empty" for source in sources)


def _plan(samples: list[SampleInput], left_out: dict[str, str]) -> Iterator[str]:
    forms = {
        "sanger": "Sanger reads",
        "contigs": "single cells",
        "table": "a table",
        "calls": "a table of calls",
    }
    for sample in samples:
        tables = [] if sample.sheet else [one for one in sample.sources if one.kind != "reads"]
        if any("sample_id" in next(one.batches()) for one in tables):
            yield "The samples that are named in:"
        else:
            yield f"Sample {sample.sample_id}, of subject {sample.subject_id}:"
        for r1, r2 in sample.raw:
            yield f"  pairs: {r1} and {r2}" if r2 else f"  raw reads: {r1}"
        for source in sample.sources:
            names = [str(path) for path in source.paths] if source.paths[1:] else [source.source.name]
            yield f"  {forms.get(source.kind, source.kind)}: {_listed(names)}"
    for reason in dict.fromkeys(left_out.values()):
        yield f"Left out, since {reason}: {_listed([name for name in left_out if left_out[name] == reason])}"


def _listed(names: list[str]) -> str:
    more = len(names) - _MOST_LISTED
    return ", ".join(names[:_MOST_LISTED]) + f" and {more:,} more" * (more > 0)


def _leave_draft(samples: list[SampleInput], draft: Path | None) -> str:
    """Write our best guess as a sheet, and give the advice. An earlier draft may have been corrected."""
    if draft is None:
        return "Name the files in a sample sheet."
    rows: list[dict[str, str | None]] = []
    for sample in samples:
        owner = {"sample": sample.sample_id, "subject": sample.subject_id, "timepoint": sample.timepoint}
        for source in sample.sources:
            is_folder = source.kind in ("sanger", "contigs") and len(source.paths) > 1
            rows.append(
                owner | {"file": str((source.paths[0].parent if is_folder else source.paths[0]).absolute())}
            )
        rows += [
            owner | {"r1": str(r1.absolute()), "r2": str(r2.absolute()) if r2 else None}
            for r1, r2 in sample.raw
        ]
    names = (draft.with_stem(f"{draft.stem}{number}") if number > 1 else draft for number in count(1))
    path = next(name for name in names if not name.exists())
    export(
        pl.DataFrame(rows, dict.fromkeys(("sample", "subject", "timepoint", "r1", "r2", "file"), pl.String)),
        path,
    )
    return f"A draft of a sample sheet is in {path}. Correct it, and give it as the input."


def _cells_apart(sources: Sequence[Input]) -> list[Batches]:
    """Two lanes use the same barcodes for different cells. Heavy and light files share theirs."""

    def start(source: Input, number: int) -> Iterator[pl.DataFrame]:
        for batch in source.batches():
            yield batch.with_columns(cell_id=f"{number}_" + text_cells(batch["cell_id"]))

    lanes = [number for number, source in enumerate(sources, 1) if len(sources) > 1 and _is_lane(source)]
    if len(lanes) > 1 and _are_chains([sources[number - 1] for number in lanes]):
        lanes = []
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
    return source.kind == "contigs" or (source.kind == "sanger" and "cell_id" in batch) or not lacking


def _are_chains(sources: Sequence[Input]) -> bool:
    """Whether files of contigs hold different chains of the same cells."""
    if any(source.kind != "contigs" for source in sources):
        return False
    ids = [
        pl.concat(batch.select(pl.col("sequence_id", "cell_id").hash()) for batch in one.batches())
        for one in sources
    ]
    cells = [own["cell_id"].n_unique() for own in ids]
    both = pl.concat(ids)
    shared = sum(cells) - both["cell_id"].n_unique()
    return (
        shared >= _SHARED_CELLS * (sum(cells) - max(cells))
        and 2 * (both.height - both["sequence_id"].n_unique()) < shared
    )


def _read_sheet(sheet: Source, grid: Grid) -> list[SampleInput]:
    rows, faults = parse_sheet(grid, Path(sheet.name).parent if Path(sheet.name).is_file() else Path())
    opened: dict[Path, Input] = {}
    by_sample = defaultdict(list)
    for row in rows:
        by_sample[row.sample].append(row)
        for column, path in row.files.items():
            try:
                source = open_path(path)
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

    files = [opened[row.files["file"]] for row in rows if "file" in row.files]
    interleaved = [one for one in files if one.kind == "reads" and holds_pairs(one.source)]
    raw = [RawReads(row.files["r1"], row.files.get("r2")) for row in rows if "r1" in row.files]
    return SampleInput(
        sample_id=rows[0].sample,
        subject_id=distinct(row.subject for row in rows) or rows[0].sample,
        sources=tuple(one for one in files if one not in interleaved),
        raw=(*raw, *(RawReads(one.paths[0], None) for one in interleaved)),
        timepoint=distinct(row.timepoint for row in rows),
        extra={name: distinct(row.extra[name] for row in rows) for name in rows[0].extra},
        sheet=sheet,
        is_empty=_are_empty(opened[path] for row in rows for path in row.files.values()),
    )


def _name_apart(samples: list[SampleInput]) -> list[SampleInput]:
    listed = [sample for sample in samples if sample.sheet]
    for name, times in Counter(sample.sample_id for sample in listed).items():
        if times > 1:
            raise InputError(f"Two sheets have a sample {name!r}. Put its rows in one, or rename it.")
    # Outside a sheet the name is the subject's too, and must not make it one with a sheet's subject.
    taken = {name for sample in listed for name in (sample.sample_id, sample.subject_id)}
    names = iter(distinct_names([(one.sample_id, one.paths[0]) for one in samples if not one.sheet], taken))
    return [
        sample if sample.sheet else replace(sample, sample_id=(name := next(names)), subject_id=name)
        for sample in samples
    ]
