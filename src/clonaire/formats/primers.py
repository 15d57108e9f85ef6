"""Primers from FASTA."""

from clonaire.errors import InputError
from clonaire.formats.files import PathLike
from clonaire.formats.reads import read_fasta
from clonaire.kernels.alphabet import IUPAC

SHORTEST_PRIMER = 12  # Anything shorter would be found by chance.


def read_primers(path: PathLike) -> list[str]:
    """The sequences in IUPAC codes, without alignment gaps. Inosine pairs with anything, so it is N."""
    primers = []
    for name, given in read_fasta(path):
        primer = given.replace(".", "").replace("I", "N")
        if strange := set(primer) - set(IUPAC.decode()):
            raise InputError(f"{path}, primer {name!r}: {min(strange)!r} is no IUPAC code. Correct it.")
        if len(primer.replace("N", "")) < SHORTEST_PRIMER:
            raise InputError(
                f"{path}, primer {name!r}: it has fewer than {SHORTEST_PRIMER} bases. "
                "Remove it; a short linker belongs in the --umi pattern."
            )
        primers.append(primer)
    return primers
