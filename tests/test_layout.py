import ast
import re
from pathlib import Path

import pytest

import clonaire
from clonaire.nomenclature.loci import any_of

SOURCE = Path(clonaire.__file__).parent
MODULES = sorted(path for path in SOURCE.rglob("*.py") if path.parent != SOURCE)

# A package imports only those that come before it.
ORDER = (
    *("errors", "kernels", "phylo", "runtime", "nomenclature", "formats", "germlines", "model"),
    *("preparation", "annotation", "clonality", "repertoire", "discovery", "export", "cll", "evaluation"),
    *("store", "reporting", "study", "api", "cli"),
)


def imported_packages(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("clonaire."):
            yield node.module.split(".")[1]


def test_imports_point_up_the_list_only():
    wrong = [
        f"{path.relative_to(SOURCE)} imports {package}"
        for path in MODULES
        for package in imported_packages(path)
        if ORDER.index(package) > ORDER.index(path.relative_to(SOURCE).parts[0])
    ]
    assert wrong == []


def test_only_the_table_of_loci_names_a_locus():
    quoted = re.compile(rf"""["']{any_of()}["']|IG\[H?KL\]""")
    assert [path.name for path in MODULES if quoted.search(path.read_text(encoding="utf-8"))] == ["loci.py"]


@pytest.mark.parametrize("name", ["cells", "calls", "genotype", "build", "selection", "pipeline"])
def test_a_name_means_one_thing(name):
    assert len([path for path in SOURCE.rglob(f"{name}*") if path.name in (name, f"{name}.py")]) <= 1
