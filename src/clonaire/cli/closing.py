"""The closing summary of where the reads went."""

import sys
from collections import Counter
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl

    from clonaire.api.run import Run


def print_fates(fates: "pl.DataFrame") -> None:
    total = int(fates["reads"].sum())
    width = len(f"{total:,}")
    lines = [_counted(total, "read")]
    lines += [f"  {reads:>{width},}  {reads / total:6.1%}  {fate}" for fate, reads in fates.rows() if reads]
    print(*lines, sep="\n", file=sys.stderr)


def print_run(result: "Run") -> None:
    print_fates(result.fates)
    if result.cll is not None:
        _print_cases(result.cll)
    new_alleles = result.genotype.filter("new")["allele"].n_unique()
    print(
        f"{_counted_groups(result)} in {_counted(result.samples.height, 'sample')}; "
        f"{_counted(new_alleles, 'new allele')}",
        f"Germlines: {_sets(result.germlines)}",
        f"Results are in {result.folder}; start with {result.folder / 'report.html'}",
        sep="\n",
        file=sys.stderr,
    )


def _counted_groups(result: "Run") -> str:
    if "clonotypes" not in result.samples:
        return _counted(result.lineage_count, "lineage")
    if (result.samples["clonotypes"] == result.samples["lineages"]).all():
        return _counted(result.lineage_count, "clonotype")
    return f"{result.lineage_count:,} lineages and clonotypes"


def _sets(germlines: dict[str, str]) -> str:
    """The set of most subjects comes last, without their names."""
    commonest, *others = (name for name, _ in Counter(germlines.values()).most_common())
    named = [f"{name} for {', '.join(one for one in germlines if germlines[one] == name)}" for name in others]
    return "; ".join([*named, f"{commonest} for the others" if others else commonest])


def _print_cases(cases: "pl.DataFrame") -> None:
    for case in cases.iter_rows(named=True):
        if case["control"]:
            findings = [f"{case['control']} control {'passed' if case['control_passed'] else 'FAILED'}"]
        else:
            findings = [case["clonality"], case["status"], case["flags"]]
        print(f"{case['sample_id']}: {'; '.join(dict.fromkeys(filter(None, findings)))}", file=sys.stderr)


def _counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"
