"""Write docs/python.md from the docstrings of the public names: python scripts/write_python_page.py

It reads the source and imports nothing, so signatures appear as they were written.
"""

import ast
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "src" / "clonaire"
PAGE = ROOT / "docs" / "python.md"
WIDTH = 110

INTRODUCTION = """\
# Python reference

<!-- This page is made by scripts/write_python_page.py. Edit the docstrings, and run it again. -->

Each command has a function of the same name, and tables come back as [Polars](https://pola.rs) frames.

```python
import clonaire

calls = clonaire.annotate("reads.fasta")
rows = clonaire.lineages(calls)
rows.group_by("clone_id").len()
```

These arguments mean the same wherever they appear.

| Argument | Meaning |
|---|---|
| `out` | Where to write the result. If it is optional and you leave it out, nothing is written |
| `germlines` | The name of a [bundled set](germlines.md), the folder of a reference, or a `Reference` |
| `model` | `"default"`, a [model file](model.md#other-models), a `Model`, or for calls `"igscueal"` |
| `threads` | How many cores to use. None stands for all that this process may use |
| `scheduler` | The address of a [Dask scheduler](cluster.md), whose workers then do the work |
| `force` | Whether to replace earlier results |
| `progress` | Whether to show progress bars |

If `germlines` or `model` is None and the input is a run, the run's own are used. Otherwise you get the
bundled set that fits, and the default model.

The signatures use a few short names for types.

| Type | What you may give |
|---|---|
| `PathLike` | A path, as a string or a `Path` |
| `Paths`, `Files` | One path, or a list of them |
| `TableLike` | The path of a table, or a Polars frame |
| `Sequences` | The path of reads or of a table, a frame, one sequence, or a list or a dict of sequences |
| `Germlines`, `ModelLike` | What `germlines` and `model` take, as above |

Warnings go to the logger named `clonaire`.
"""

Definition = ast.FunctionDef | ast.ClassDef


def public_definitions() -> Iterator[Definition]:
    for line in parse(PACKAGE / "__init__.pyi"):
        if isinstance(line, ast.ImportFrom) and line.module:
            module = parse(PACKAGE.joinpath(*line.module.split(".")).with_suffix(".py"))
            by_name = {node.name: node for node in module if isinstance(node, Definition)}
            yield from (by_name[alias.name] for alias in line.names)


def parse(path: Path) -> list[ast.stmt]:
    return ast.parse(path.read_text(encoding="utf-8")).body


def signature(function: ast.FunctionDef) -> str:
    """Return it on one line if it fits, and otherwise with a line for each argument."""
    written = re.sub(r"(?<=[\w\]])=", " = ", ast.unparse(function.args)).replace("'", '"')
    result = ast.unparse(function.returns) if function.returns else "None"
    line = f"def {function.name}({written}) -> {result}: ..."
    if len(line) <= WIDTH:
        return line
    arguments = "".join(f"    {one},\n" for one in re.split(r", (?=\*|\w+:)", written))
    return f"def {function.name}(\n{arguments}) -> {result}: ..."


def attributes(definition: ast.ClassDef) -> Iterator[str]:
    """Yield the names of its public fields and properties."""
    for node in definition.body:
        if isinstance(node, ast.AnnAssign):
            name = ast.unparse(node.target)
        elif isinstance(node, ast.FunctionDef) and "property" in str(
            [*map(ast.unparse, node.decorator_list)]
        ):
            name = node.name
        else:
            continue
        if not name.startswith("_"):
            yield name


def section(definition: Definition) -> str:
    text = ast.get_docstring(definition)
    if not text:
        raise ValueError(f"The public name {definition.name} has no docstring.")
    paragraphs = [f"### `{definition.name}`", re.sub(r"docs/([\w-]+\.md)", r"[\1](\1)", text)]
    if isinstance(definition, ast.FunctionDef):
        paragraphs.append(f"```python\n{signature(definition)}\n```")
    elif names := [f"`{name}`" for name in attributes(definition)]:
        paragraphs.append(textwrap.fill(f"Fields: {', '.join(names)}.", WIDTH))
    return "\n\n".join(paragraphs)


def heading_of(definition: Definition) -> str:
    if isinstance(definition, ast.FunctionDef):
        return "Functions"
    return "Errors" if definition.name.endswith("Error") else "Results and settings"


def page() -> str:
    definitions = sorted(public_definitions(), key=lambda definition: definition.name)
    blocks = [INTRODUCTION.rstrip()]
    for heading in ("Functions", "Results and settings", "Errors"):
        blocks += [f"## {heading}", *(section(one) for one in definitions if heading_of(one) == heading)]
    return "\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
