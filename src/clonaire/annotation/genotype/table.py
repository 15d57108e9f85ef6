"""The table of a subject's alleles, from counts that add up over batches of annotated reads."""

from collections.abc import Iterable

import polars as pl

from clonaire.annotation.annotator import Annotator
from clonaire.annotation.genotype.artefacts import is_chimera
from clonaire.annotation.genotype.pileup import WIDTH
from clonaire.formats.flags import CHIMERA, OTHER_SPECIES, flagged

_SCALE = 10_000  # Probabilities are added as integers, so that the order of the reads cannot matter.
_LEAST_SHARE = 1 / 8  # Of its gene, as in TIgGER.
_SURE, _LIKELY = 0.9, 0.1  # Mean probabilities. The reads of a missing gene give far less to its stand-in.
_COMMON = 0.005  # Of a locus's rearrangements.
_FAR_FEWER = 0.1
_WORTH_NAMING = 0.02  # The share that a look-alike needs of its group.
_LEAST_DOUBTFUL = 10  # Reads' worth of probability, for an allele whose calls are not sure.
_SEVERAL_LENGTHS, _MANY_LENGTHS = 3, 8


def count_alleles(table: pl.DataFrame) -> pl.DataFrame:
    """What `genotype_table` needs of one batch: a row for each distinct V, D and J call."""
    table = table.filter(~flagged(table, CHIMERA), ~flagged(table, OTHER_SPECIES))
    length_bit = pl.lit(2, pl.UInt64).pow((pl.col("junction_length") // 3 % 64).cast(pl.UInt32))
    return pl.concat(
        table.group_by(call=f"{segment}_call")
        .agg(
            reads=pl.len().cast(pl.Int64),
            unmutated=(pl.col(f"{segment}_identity") == 1).sum().cast(pl.Int64),
            probability=(pl.col(f"{segment}_probability") * _SCALE).round().cast(pl.Int64).sum(),
            lengths=length_bit.fill_null(0).bitwise_or(),
        )
        .drop_nulls("call")
        for segment in "vdj"
    )


def genotype_table(counts: Iterable[pl.DataFrame], annotator: Annotator) -> pl.DataFrame:
    """A row for each allele that the subject carries. docs/genotype.md describes the columns."""
    alleles = _describe_alleles(annotator)
    table = (
        _add_up(pl.concat(counts), alleles)
        .join(alleles, "allele")
        .with_columns(
            read_share=pl.col("reads") / pl.col("reads").sum().over("gene"),
            # An allele has only its share of the probability that goes to it and its look-alikes.
            probability=pl.max_horizontal("probability", pl.col("alone") / pl.col("share_alike")).clip(0, 1),
            tied_with=pl.concat_list(pl.col("tied_with").str.split(",").fill_null([]), "look_alikes")
            .list.unique(maintain_order=True)
            .list.join(",")
            .replace("", None),
        )
    )
    is_sure, lengths = pl.col("probability") >= _SURE, pl.col("junction_lengths")
    # The learned share counts a lineage once, but says little of a gene that the sample hardly had.
    has_fair_share = (pl.col("gene_share") >= _LEAST_SHARE) | (
        (pl.col("read_share") >= _LEAST_SHARE) & (lengths >= _SEVERAL_LENGTHS)
    )
    is_supported = (
        # Now and then an N region spells out a D by chance.
        is_sure & ((pl.col("segment") != "D") | (lengths >= _SEVERAL_LENGTHS) | (pl.col("usage") >= _COMMON))
        | (pl.col("probability") * pl.col("reads") >= _LEAST_DOUBTFUL) & (pl.col("probability") >= _LIKELY)
        # A short D is seldom the best call for any one read, but shows in the sample as a whole.
        | ((pl.col("segment") == "D") | (pl.col("probability") >= _LIKELY))
        & (pl.col("rearrangements") >= _LEAST_DOUBTFUL)
        & (pl.col("gene_share") >= 2 * _LEAST_SHARE)
    )
    # Mutation can mimic an allele, but rarely leaves the rest of the gene untouched.
    is_plain = is_sure & (lengths >= _MANY_LENGTHS) & (pl.col("unmutated") >= pl.col("reads") / 4)
    # If a gene's other reads are often unmutated and these never are, they only resemble the allele.
    expected = pl.col("reads") * (pl.sum("unmutated") / pl.sum("reads")).over("gene")
    is_stand_in = (expected >= _LEAST_DOUBTFUL) & (pl.col("unmutated") < _FAR_FEWER * expected)
    minor = table.filter(is_plain, ~has_fair_share, segment="V")["order"]
    is_blend = pl.col("order").is_in(_blends(minor.to_list(), annotator))
    return (
        table.filter(pl.col("new") | has_fair_share & is_supported & ~is_stand_in | is_plain & ~is_blend)
        .sort("order")
        .select(
            *("locus", "segment", "gene", "allele", "tied_with", "reads", "unmutated", "junction_lengths"),
            pl.col("probability", "gene_share").round(4),
            *("new", "log_bayes_factor", "sequence"),
        )
    )


def _blends(numbers: list[int], annotator: Annotator) -> list[int]:
    """Return those of the V alleles that PCR could have made from two far commoner ones."""
    bases, usage = annotator.index.v.bases[:, :WIDTH], annotator.index.v.prior
    return [number for number in numbers if is_chimera(bases[number], usage[number], bases, usage)]


def _add_up(counts: pl.DataFrame, alleles: pl.DataFrame) -> pl.DataFrame:
    """Add up the counts by the first name of each call. Alleles that tie pool their probability."""
    names = pl.col("call").str.split(",")
    tied = names.list.set_intersection(pl.lit(alleles["allele"].implode()))
    calls = counts.group_by("call").agg(
        pl.sum("reads", "unmutated", "probability"), pl.col("lengths").bitwise_or()
    )
    return (
        calls.with_columns(allele=names.list.first(), pooled=pl.col("probability") * tied.list.len())
        .sort("reads", "call", descending=[True, False])
        .group_by("allele")
        .agg(
            pl.sum("reads", "unmutated"),
            tied_with=pl.col("call").first().str.extract(",(.*)"),
            junction_lengths=pl.col("lengths").bitwise_or().bitwise_count_ones().cast(pl.Int64),
            probability=pl.sum("pooled") / pl.sum("reads") / _SCALE,
            alone=pl.sum("probability") / pl.sum("reads") / _SCALE,
        )
    )


def _describe_alleles(annotator: Annotator) -> pl.DataFrame:
    reference = annotator.reference
    evidence = {new.variant.allele.name: round(new.log_bayes_factor, 1) for new in annotator.new_alleles}
    rows = [
        (
            allele.name,
            allele.locus,
            allele.segment,
            allele.gene,
            usage,
            evidence.get(allele.name),
            allele.gapped,
        )
        for alleles in (reference.v, reference.d, reference.j)
        for allele, usage in zip(alleles, annotator.model.usage(alleles).tolist(), strict=True)
    ]
    schema = dict.fromkeys(("allele", "locus", "segment", "gene"), pl.String())
    table = pl.DataFrame(
        rows,
        {**schema, "usage": pl.Float64, "log_bayes_factor": pl.Float64, "sequence": pl.String},
        orient="row",
    )
    is_new = pl.col("log_bayes_factor").is_not_null()
    groups = {name: names[0] for names in annotator.model.look_alikes for name in names}
    group = pl.col("allele").replace(groups)
    table = table.with_columns(share_alike=pl.col("usage") / pl.col("usage").sum().over(group))
    named = pl.col("allele").filter(pl.col("share_alike") >= _WORTH_NAMING)
    return table.with_row_index("order").with_columns(
        look_alikes=named.over(group, mapping_strategy="join").list.set_difference(pl.concat_list("allele")),
        gene_share=pl.col("usage") / pl.col("usage").sum().over("gene"),
        rearrangements=pl.col("usage") * pl.col("locus").replace_strict(annotator.rearrangements, default=0),
        new=is_new,
        sequence=pl.when(is_new).then("sequence"),
    )
