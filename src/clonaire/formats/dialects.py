"""AIRR columns for the tables of other tools. docs/inputs.md says where each comes from."""

from collections.abc import Callable, Iterable, Iterator

import polars as pl

from clonaire.errors import InputError
from clonaire.formats.header_counts import counts_in, header_counts, molecules
from clonaire.formats.headers import AIRR, NEVER_NA, check_names, find_column, is_plain, key
from clonaire.formats.row import spell
from clonaire.nomenclature.call_text import joined_alleles
from clonaire.nomenclature.loci import any_of, in_words

# MiXCR's cloneId names a row, not a lineage, and people's Quality is a grade.
_FALSE_FRIENDS = ("cloneId", "Quality")
_CHAINS = ("heavy", "light")
_MIXCR = ("nSeqCDR3", "aaSeqCDR3", "targetSequences")
_CHANGEO = {
    "sequence": "SEQUENCE_INPUT",
    "sequence_alignment": "SEQUENCE_IMGT",
    "germline_alignment": "GERMLINE_IMGT",
    "germline_alignment_d_mask": "GERMLINE_IMGT_D_MASK",
    "productive": "FUNCTIONAL",
    "vj_in_frame": "IN_FRAME",
    "stop_codon": "STOP",
    "duplicate_count": "DUPCOUNT",
    "consensus_count": "CONSCOUNT",
    "umi_count": "UMICOUNT",
    "clone_id": "CLONE",
    "cell_id": "CELL",
}


class _Table:
    """A frame whose columns are found by any spelling of their names."""

    def __init__(self, frame: pl.DataFrame, first_row: int = 1) -> None:
        self.frame, self.first_row = frame, first_row

    def has(self, *names: str) -> bool:
        return find_column(self.frame.columns, *names) is not None

    def text(self, *names: str, blank: tuple[str, ...] = ()) -> pl.Series | None:
        """The first of these columns that is there."""
        column = find_column(self.frame.columns, *names)
        if column is None:
            return None
        return self.frame[column].cast(pl.String).str.strip_chars().replace(["NA", *blank], None)

    def adding(self, **columns: pl.Series | None) -> pl.DataFrame:
        """The frame, with those of these columns in front that it does not have yet."""
        new = {name: cells for name, cells in columns.items() if cells is not None and name not in self.frame}
        return self.frame.with_columns(**new).select([*new, *self.frame.columns]) if new else self.frame


def to_airr(frame: pl.DataFrame, name: str, first_row: int = 1) -> pl.DataFrame:
    """Rows of a table, with AIRR's names, flags and nulls. Messages call the table `name`."""
    check_names(frame.columns, name)
    frame = _respell(_unpair(frame), name)
    for column, dtype in frame.schema.items():
        if column in (*AIRR, "original_id") and not is_plain(dtype):
            raise InputError(f"{name}: {column} is a {dtype}. Give it as text, with commas between names.")
    for dialect in (_changeo, _imgt, _mixcr, _contigs, _cell_ranger_airr, _oas, _tagged_ids):
        frame = dialect(_Table(frame, first_row))
    return spell(frame)


def row_numbers(frame: pl.DataFrame, first_row: int = 1) -> pl.Series:
    """Ids for rows that have none."""
    return pl.int_range(first_row, first_row + frame.height, eager=True).cast(pl.String)


def is_paired(columns: list[str]) -> bool:
    """Whether each row holds the two chains of a cell, as in paired OAS."""
    return find_column(columns, "sequence", "v_call") is None and all(
        find_column(columns, f"{name}_{chain}") for name in ("sequence", "v_call") for chain in _CHAINS
    )


def paired_cells(frame: pl.DataFrame) -> pl.Series:
    """A cell for each row of a whole paired table: its barcode, or its number if barcodes repeat."""
    ids = _Table(frame).text("sequence_id_heavy")
    cells = row_numbers(frame) if ids is None else ids.str.extract(r"^(.+)_contig_\d+$")
    return (cells if cells.drop_nulls().n_unique() == frame.height else row_numbers(frame)).alias("cell_id")


def _respell(frame: pl.DataFrame, name: str) -> pl.DataFrame:
    absent = {key(column): column for column in AIRR if column not in frame}
    given: dict[str, str] = {}
    for column in frame.columns:
        if column in _FALSE_FRIENDS or (key(column) == "cloneid" and _Table(frame).has(*_MIXCR)):
            continue
        if (airr := absent.get(key(column))) and given.setdefault(airr, column) != column:
            raise InputError(
                f"{name}: both {given[airr]} and {column} could be {airr}. Rename or remove one."
            )
    return frame.rename({column: airr for airr, column in given.items()})


def _unpair(frame: pl.DataFrame) -> pl.DataFrame:
    """A row for each chain, where a row holds a cell's two chains as in paired OAS."""
    if not is_paired(frame.columns):
        return frame
    frame = _Table(frame).adding(cell_id=paired_cells(frame))
    shared = [column for column in frame.columns if not column.lower().endswith(("_heavy", "_light"))]
    chains = []
    for end in ("_heavy", "_light"):
        own = {column: column[: -len(end)] for column in frame.columns if column.lower().endswith(end)}
        chain = frame.select(*(column for column in shared if column not in own.values()), *own)
        chain = (
            chain.with_row_index("\0").filter(pl.any_horizontal(pl.col(list(own)).is_not_null())).rename(own)
        )
        names = chain["cell_id"].cast(pl.String) + end
        chains.append(chain if _Table(chain).has("sequence_id") else _Table(chain).adding(sequence_id=names))
    return pl.concat(chains, how="diagonal_relaxed").sort("\0", maintain_order=True).drop("\0")


def _changeo(table: _Table) -> pl.DataFrame:
    """Change-O before it took up AIRR's names."""
    if (
        not table.has("SEQUENCE_INPUT", "SEQUENCE_IMGT", "DUPCOUNT", "CONSCOUNT")
        and "CLONE" not in table.frame
    ):
        return table.frame
    return table.adding(**{airr: table.text(old) for airr, old in _CHANGEO.items()})


def _imgt(table: _Table) -> pl.DataFrame:
    """HighV-QUEST's summary, alone or with what `archives` joins to it."""
    if not table.has("V-GENE and allele"):
        return table.frame

    def read(convert: Callable[[pl.Series], pl.Series], *names: str) -> pl.Series | None:
        cells = table.text(*names)
        return None if cells is None else convert(cells)

    def flag(true: str, false: str, *names: str) -> pl.Series | None:
        words = read(lambda cells: cells.str.extract(r"^(\S+)"), *names)
        return None if words is None else words.replace_strict({true: "T", false: "F"}, default=None)

    if (headers := table.text("sequence_id")) is not None:
        # As from FASTA, so that the two can be joined.
        ids, rest = headers.str.replace(r"\s", " ").str.splitn(" ", 2).struct.unnest()
        described = {"sequence_description": rest} if rest.count() else {}
        table = _Table(
            table.frame.with_columns(sequence_id=ids.fill_null(table.frame["sequence_id"]), **described)
        )
    with_d, without_d = table.text("V-D-J-REGION"), table.text("V-J-REGION")
    return table.adding(
        **{f"{segment}_call": read(joined_alleles, f"{segment}-GENE and allele") for segment in "vdj"},
        productive=flag("productive", "unproductive", "V-DOMAIN Functionality", "Functionality"),
        vj_in_frame=flag("in-frame", "out-of-frame", "JUNCTION frame"),
        rev_comp=flag("-", "+", "Orientation"),
        junction_aa=read(lambda cells: cells.str.extract(r"^([A-Z*#.]+)"), "AA JUNCTION"),
        sequence_alignment=None if with_d is None or without_d is None else with_d.fill_null(without_d),
        v_sequence_alignment=table.text("V-REGION"),
        j_sequence_alignment=table.text("J-REGION"),
    )


def _mixcr(table: _Table) -> pl.DataFrame:
    """exportClones and exportAlignments, whose CDR3 is the junction."""
    if not table.has(*_MIXCR):
        return table.frame

    def text(*names: str) -> pl.Series | None:
        return table.text(*names, blank=("region_not_covered",))

    def best_hit(segment: str) -> pl.Series | None:
        hits = text(
            *(form.format(segment) for form in ("best{}Hit", "all{}HitsWithScore", "all{}Hits", "best{}Gene"))
        )
        return None if hits is None else hits.str.replace(r"(\([\d.,]+\))?(,.*)?$", "")

    def count(*names: str) -> pl.Series | None:
        """A clone that was split shares out its reads, and so counts come as 12.0 or 11.5."""
        if (cells := text(*names)) is None:
            return None
        if cells.filter(cells.str.contains(".", literal=True)).str.contains(r"^\d{1,3}\.\d{3}$").all():
            return cells  # Any points may mark thousands, and are refused as in other tables.
        return (
            cells.cast(pl.Float64, strict=False)
            .ceil()
            .cast(pl.Int64, strict=False)
            .cast(pl.String)
            .fill_null(cells)
        )

    reads, clones, junction = text("descrR1", "descrsR1", "readId"), text("cloneId"), text("nSeqCDR3")
    ids = row_numbers(table.frame, table.first_row) if clones is None else "clone." + clones
    targets = text("targetSequences", "clonalSequence", "readSequence", "nSeqVDJRegion")
    return table.adding(
        sequence_id=ids if reads is None else reads.str.extract(r"^(\S+)"),
        sequence=None if targets is None else _target_with_junction(targets, junction),
        **{f"{segment}_call": best_hit(segment) for segment in "vdjc"},
        junction=junction,
        junction_aa=text("aaSeqCDR3"),
        duplicate_count=count("readCount", "cloneCount"),
        umi_count=count("uniqueMoleculeCount", "uniqueUMICount"),
        cell_id=text("cellId", "tagValueCELL"),
    )


def _target_with_junction(targets: pl.Series, junctions: pl.Series | None) -> pl.Series:
    """MiXCR lists stretches that it could not join, with commas and no word of the gaps between them."""
    cells = pl.lit(targets)
    at = pl.lit(0) if junctions is None else cells.str.find(pl.lit(junctions), literal=True).fill_null(0)
    before, after = cells.str.head(at).str.extract("([^,]*)$"), cells.str.slice(at).str.extract("^([^,]*)")
    return pl.select(before + after).to_series()


def _contigs(table: _Table) -> pl.DataFrame:
    """Cell Ranger's contig annotations. Its `cdr3` is a junction, and its `fwr1` and the like are protein."""
    if not (table.has("contig_id") and table.has("cdr3_nt")) or table.has("junction"):
        return table.frame
    names: dict[str, str] = {}
    for region in ("fwr1", "cdr1", "fwr2", "cdr2", "fwr3", "cdr3", "fwr4"):
        airr = "junction" if region == "cdr3" else region
        if (bases := find_column(table.frame.columns, f"{region}_nt")) and f"{airr}_aa" not in table.frame:
            names |= {region: f"{airr}_aa", bases: airr}
    table = _Table(table.frame.rename(names, strict=False))
    chain = table.text("chain")
    frame = table.adding(
        sequence_id=table.text("contig_id"),
        cell_id=table.text("barcode"),
        locus=None if chain is None else chain.str.extract(f"^({any_of()}|TR[ABGD])$"),
        **{f"{segment}_call": table.text(f"{segment}_gene") for segment in "vdjc"},
        consensus_count=table.text("reads"),
        umi_count=table.text("umis"),
    )
    # Before version 4 it wrote None for nothing.
    texts = [cells.name for cells in frame if cells.name in NEVER_NA and cells.dtype == pl.String]
    return frame.with_columns(pl.col(texts).replace("None", None))


def _cell_ranger_airr(table: _Table) -> pl.DataFrame:
    """Its duplicate_count holds UMIs."""
    is_cell_ranger = table.has("is_cell") and table.has("cell_id")
    return table.adding(umi_count=table.text("duplicate_count")) if is_cell_ranger else table.frame


def _oas(table: _Table) -> pl.DataFrame:
    if not table.has("Redundancy", "ANARCI_status"):
        return table.frame
    return table.adding(
        sequence_id=row_numbers(table.frame, table.first_row), duplicate_count=table.text("Redundancy")
    )


def _tagged_ids(table: _Table) -> pl.DataFrame:
    """Aligners pass on pRESTO's headers as ids."""
    if table.frame.schema.get("sequence_id") != pl.String:
        return table.frame
    ids = table.frame["sequence_id"]
    tagged = counts_in(ids)
    counts = header_counts(ids, tagged) + (
        molecules(ids, tagged) if "duplicate_count" not in table.frame else []
    )
    return table.frame.with_columns(
        count.cast(pl.String) for count in counts if count.name not in table.frame
    )


def refusing_t_cells(batches: Iterable[pl.DataFrame], name: str) -> Iterator[pl.DataFrame]:
    """The batches, and then an error if they held T-cell receptors and no antibody."""
    has_antibodies, gene = False, None
    for batch in batches:
        if not has_antibodies and batch.schema.get("v_call") == pl.String:
            has_antibodies = batch["v_call"].str.contains(any_of()).any()
            gene = gene or batch["v_call"].str.extract(r"(TR[ABGD]V[\w-]*)").drop_nulls().first()
        yield batch
    if gene and not has_antibodies:
        raise InputError(f"{name} holds T-cell receptors ({gene!s}). Give antibody ({in_words()}) data.")
