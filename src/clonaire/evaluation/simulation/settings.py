"""What can be asked of the simulator, and what each protocol does unless asked."""

from dataclasses import dataclass
from typing import Any, Literal, TypeAlias, get_args

from clonaire.errors import UsageError
from clonaire.nomenclature.loci import ANTIBODY_HEAVY, ANTIBODY_LOCI, HEAVY, T_CELL_LOCI, in_words

Protocol: TypeAlias = Literal[
    "repertoire",
    "unrelated",
    "lineage",
    "study",
    "igscueal-plain",
    "igscueal",
    "igscueal-clones",
    "monoclonal",
    "biallelic",
    "oligoclonal",
    "polyclonal",
    "spike",
]
Layout: TypeAlias = Literal["bulk", "cells", "pairs", "umi-pairs", "race-umi"]

MOBILLE = ("monoclonal", "biallelic", "oligoclonal", "polyclonal")
IGSCUEAL = ("igscueal-plain", "igscueal", "igscueal-clones")
_MUTATING = ("mutation_rate", "mutations", "lambda0", "indel_rate", "junction_indel_rate")
_RAW = ("pairs", "umi-pairs", "race-umi")


@dataclass(frozen=True)
class Settings:
    protocol: Protocol
    seed: int
    reads: int | None = 10_000  # None: as many as the protocol has.
    locus: str = ANTIBODY_HEAVY
    layout: Layout = "bulk"
    mutation_rate: float | None = None  # None: each lineage has its own.
    mutations: int | None = None
    lambda0: float = 0.26
    indel_rate: float = 0
    junction_indel_rate: float = 0
    trunk: float | None = None  # None: each lineage has its own.
    selection: float = 0
    error_rate: float = 0
    nonproductive: float = 0
    subjects: int = 1
    timepoints: int = 1

    @property
    def loci(self) -> list[str]:
        return sorted({name.strip().upper() for name in self.locus.split(",")})

    @property
    def kindred_loci(self) -> tuple[str, ...]:
        """All loci of the kinds of cell that were asked for."""
        kinds = (kind for kind in (ANTIBODY_LOCI, T_CELL_LOCI) if set(kind) & set(self.loci))
        return sum(kinds, ()) or ANTIBODY_LOCI

    @property
    def raw(self) -> bool:
        return self.layout in _RAW

    @property
    def has_umis(self) -> bool:
        return "umi" in self.layout


_DEFAULTS: dict[str, dict[str, Any]] = {
    "lineage": {"mutation_rate": 0.05},
    "study": {"layout": "cells", "subjects": 2, "timepoints": 2, "indel_rate": 0.02, "error_rate": 0.001},
    "igscueal-plain": {"reads": None, "mutation_rate": 0},
    "igscueal": {"mutation_rate": 0},
    "igscueal-clones": {"mutations": 40},
    "spike": {"reads": None},
    **{shape: {"reads": 1000} for shape in MOBILLE},
}
_RANGES = {
    "seed": (0, 2**63),
    "reads": (1, 10**8),
    "mutation_rate": (0, 0.4),
    "mutations": (0, 140),
    "lambda0": (0, 5),
    "indel_rate": (0, 3),
    "junction_indel_rate": (0, 3),
    "trunk": (0, 1),
    "selection": (0, 2),
    "error_rate": (0, 0.1),
    "nonproductive": (0, 1),
    "subjects": (1, 1000),
    "timepoints": (1, 100),
}


def settle(protocol: Protocol, **options: Any) -> Settings:
    """Check the options that are not None, and give the others the protocol's defaults."""
    given = {name: value for name, value in options.items() if value is not None}
    for name, value, kind in (("protocol", protocol, Protocol), ("layout", given.get("layout"), Layout)):
        if value is not None and value not in get_args(kind):
            raise UsageError(f"There is no {name} {value!r}. Choose from {', '.join(get_args(kind))}.")
    for name, (low, high) in _RANGES.items():
        if not low <= given.get(name, low) <= high:
            raise UsageError(f"{_flag(name)} is {given[name]}. Give a value from {low} to {high:,}.")
    if unused := [name for name in given if not _applies(name, protocol)]:
        raise UsageError(f"{_flag(unused[0])} does not apply to the {protocol} protocol. Leave it out.")
    if "mutations" in given and "mutation_rate" in given:
        raise UsageError("Give --mutations or --mutation-rate, not both.")
    defaults = dict(_DEFAULTS.get(protocol, {}))
    if "mutation_rate" in given:
        defaults.pop("mutations", None)
    if "locus" in given:
        defaults.pop("layout", None)
    if given.get("layout") in _RAW:
        defaults["error_rate"] = 0.005
    settings = Settings(protocol, **(defaults | given))
    if settings.layout == "cells" and not set(settings.loci) <= set(HEAVY):
        raise UsageError(
            f"Every cell has two chains, and --locus names the one with a D. Give {in_words(HEAVY)}, "
            "or leave out --layout cells."
        )
    if settings.kindred_loci == T_CELL_LOCI and (asked := [name for name in _MUTATING if given.get(name)]):
        raise UsageError(
            f"T cells do not hypermutate. Leave out {_flag(asked[0])}; --error-rate adds sequencing errors."
        )
    return settings


def _applies(option: str, protocol: Protocol) -> bool:
    if protocol == "spike":
        return option in ("seed", "reads")
    if option in ("subjects", "timepoints"):
        return protocol == "study"
    if option in ("trunk", "selection"):
        return protocol in ("repertoire", "lineage", "study")
    if option == "lambda0":
        return protocol in MOBILLE
    if option in ("mutation_rate", "mutations"):
        return protocol not in MOBILLE
    return protocol != "igscueal-plain" or option not in ("reads", "nonproductive", "layout")


def _flag(option: str) -> str:
    return "--" + option.replace("_", "-")
