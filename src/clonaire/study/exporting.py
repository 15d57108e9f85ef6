"""The last stage: lineages get the study's numbers, and the large tables are written for people."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import polars as pl

from clonaire.formats.row import REQUIRED
from clonaire.formats.tables import Encoded, TableFormat, encode_part, table_format, table_writer, write_parts
from clonaire.repertoire.lineages import with_samples
from clonaire.repertoire.tally import LEAST_PILE, Tally, facts_of, merge, sum_facts
from clonaire.runtime.executors import Workers
from clonaire.runtime.parts import Parts
from clonaire.runtime.progress import Advance
from clonaire.store.rows import ROW, Block, Rows, blocks, common_schema, save_parts, schema_of_rows
from clonaire.study.intake import Study
from clonaire.study.numbering import Numbering
from clonaire.study.shards import Shard

_LINEAGES_A_TASK = 1 << 15
_CELLS_A_TASK = 1 << 22  # The table of lineages can be wide, with two columns for each sample.


class Renumbering(NamedTuple):
    """Moves the `changes` of parts from the work to the store, with the study's numbers."""

    work: Parts
    waiting: Parts
    by_subject: Mapping[str, Numbering]

    @classmethod
    def of(cls, shards: Sequence[Shard], numberings: Sequence[Numbering]) -> "Renumbering":
        pairs = zip(shards, numberings, strict=True)
        return cls(
            shards[0].work,
            shards[0].changes,
            {subject: one for shard, one in pairs for subject in shard.subjects},
        )

    def changes(self, block: Block) -> list[pl.DataFrame]:
        return [
            self.by_subject[part.subject].applied(self.waiting.read(f"changes/{part.number}"))
            for part in block
        ]


def write_rearrangements(
    study: Study,
    renumbering: Renumbering,
    last: Sequence[str],
    path: Path,
    workers: Workers,
    advance: Advance,
) -> Tally:
    """Write the table, count it for the statistics, and finish the annotated parts if they are to last.

    The columns named in `last` come last.
    """
    rows, all_blocks = Rows(study.annotated, _schema(study, renumbering, last)), blocks(study.parts)
    kind, is_stored = table_format(path), not study.annotated.folder.is_relative_to(study.work.folder)

    def piles() -> Iterator[list[str]]:
        """Write the blocks, and yield the names of their facts whenever there are enough to sum."""
        names, height = list[str](), 0
        finished = workers.map(_finish_rows, all_blocks, rows, renumbering, kind, is_stored)
        for block, text in zip(all_blocks, finished, strict=True):
            write(text)
            advance(size := sum(part.height for part in block))
            names, height = [*names, _facts_name(block)], height + size
            if height >= LEAST_PILE or block is all_blocks[-1]:
                yield names
                names, height = [], 0

    with table_writer(path) as write:
        counted = merge(workers.map(_sum_pile, piles(), study.work))
    if is_stored:
        save_parts(study.parts, study.annotated)
        study.annotated.write("columns", rows.schema.to_frame())
    return counted


def _schema(study: Study, renumbering: Renumbering, last: Sequence[str]) -> pl.Schema:
    """Return the columns of the whole table, in an order that does not depend on the order of the inputs."""
    schemas = [schema_of_rows(study.annotated, f"rows/{part.number}") for part in study.parts]
    schema = common_schema(sorted(schemas, key=lambda own: "v_placement" not in own))
    added = renumbering.waiting.scan("changes/0").collect_schema()
    types = {**schema, "clone_id": added["clone_id"]} | {
        name: added[name] for name in added if "placement" in name
    }
    types |= {name: pl.String() for name in REQUIRED if name not in types}
    return pl.Schema({name: types[name] for name in sorted(types, key=last.__contains__) if name != ROW})


def _finish_rows(
    block: Block, rows: Rows, renumbering: Renumbering, kind: TableFormat, keeps_changes: bool
) -> Encoded:
    changes = renumbering.changes(block)
    for part, own in zip(block, changes, strict=True) if keeps_changes else ():
        rows.store.write(f"changes/{part.number}", own)
    table = rows.read(block, changes=changes)
    renumbering.work.write(_facts_name(block), facts_of(table.drop("timepoint", strict=False)))
    return encode_part(table, kind, header=block[0].number == 0)


def _facts_name(block: Block) -> str:
    return f"facts/{block[0].number}"


def _sum_pile(names: list[str], work: Parts) -> Tally:
    return sum_facts(pl.concat(map(work.read, names), rechunk=True))


class _Bucket(NamedTuple):
    """A part of a shard's table of lineages, and the study's numbers of its first and last."""

    name: str
    numbering: Numbering
    first: int
    last: int


def write_lineages(
    shards: Sequence[Shard],
    numberings: Sequence[Numbering],
    count: int,
    samples: list[str],
    store: Parts,
    path: Path,
    workers: Workers,
) -> None:
    """Each task gathers a range of numbers from the buckets that reach into it."""
    buckets = [
        _Bucket(shard.name(f"lineages/{number}"), numbering, first or 0, last or 0)
        for shard, numbering in zip(shards, numberings, strict=True)
        for number, (first, last) in enumerate(
            zip(*map(numbering.of, shard.work.read(shard.name("buckets"))), strict=True)
        )
    ]
    step = max(min(_LINEAGES_A_TASK, _CELLS_A_TASK // len(samples)), 1)
    tasks = (
        (
            number,
            range(first, first + step),
            [one for one in buckets if one.first < first + step and one.last >= first] or buckets[:1],
        )
        for number, first in enumerate(range(1, max(count, 1) + 1, step))
    )
    shared = shards[0].work, store, samples, table_format(path)
    write_parts(workers.ahead(workers.map(_finish_lineages, tasks, *shared)), path)


def _finish_lineages(
    task: tuple[int, range, list[_Bucket]], work: Parts, store: Parts, samples: list[str], kind: TableFormat
) -> Encoded:
    number, wanted, buckets = task
    tables = []
    for bucket in buckets:
        ids = bucket.numbering.of(work.read(bucket.name, ["clone_id"]).to_series())
        start, end = ids.search_sorted(wanted.start), ids.search_sorted(wanted.stop)
        tables.append(work.scan(bucket.name).slice(start, end - start).collect().with_columns(ids[start:end]))
    table = pl.concat(tables).sort("clone_id")
    store.write(f"lineages/{number}", table)
    return encode_part(with_samples(table, samples), kind, header=number == 0)
