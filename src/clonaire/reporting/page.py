"""One HTML file that holds its data, style and script, and may load nothing else."""

import gzip
import hashlib
import html
import json
import os
import re
from base64 import b64encode
from collections.abc import Mapping
from pathlib import Path

import polars as pl
import polars.selectors as cs

from clonaire.errors import UsageError
from clonaire.formats.files import STANDARD_STREAM, PathLike, finished_file

WEB = Path(__file__).with_name("web")
_IMPORT = re.compile(r'^import \{[^}]*\} from "(.+)";\n', re.MULTILINE)
_PAGE = """<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{title}</title>
<style>{style}</style>
</head>
<body>
<p>Opening the page. If this line stays, save the file and open it in a current browser with JavaScript.</p>
<script id="data" type="text/plain">{data}</script>
<script type="module">{script}</script>
</body>
</html>
"""


def is_page(path: PathLike) -> bool:
    return Path(path).suffix.lower() in (".html", ".htm")


def check_page_name(path: PathLike) -> None:
    if not is_page(path) and Path(path) != STANDARD_STREAM:
        raise UsageError(f"{path}: the page is written as HTML. Give a name that ends in .html.")


def write_page(script: str, title: str, data: Mapping[str, object], out: PathLike) -> None:
    """`script` is a module in `web`. It gets `data`, with each frame as an array of rows."""
    style, code = (WEB / "page.css").read_text(encoding="utf-8"), "\n".join(_modules(WEB / script, set()))
    policy = (
        f"default-src 'none'; script-src {_fingerprint(code)}; style-src {_fingerprint(style)}; "
        "img-src data:; base-uri 'none'; form-action 'none'"
    )
    page = _PAGE.format(policy=policy, title=html.escape(title), style=style, data=_pack(data), script=code)
    with finished_file(out) as stream:
        stream.write(page.encode(errors="replace"))  # A file's name need not be UTF-8.


def _modules(path: Path, seen: set[Path]) -> list[str]:
    """A module after all that it imports. They come to share one scope, so their own names must differ."""
    if path in seen:
        return []
    seen.add(path)
    code = path.read_text(encoding="utf-8")
    before = [
        part
        for name in _IMPORT.findall(code)
        for part in _modules(Path(os.path.normpath(path.parent / name)), seen)
    ]
    return [*before, _IMPORT.sub("", code)]


def _fingerprint(text: str) -> str:
    return f"'sha256-{b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _pack(data: Mapping[str, object]) -> str:
    """Base 64 has no character that could end its element, whatever the users' text holds."""
    tables = {name: _columns(frame) for name, frame in data.items() if isinstance(frame, pl.DataFrame)}
    rest = {name: value for name, value in data.items() if name not in tables}
    text = json.dumps({"tables": tables, **rest}, separators=(",", ":"), allow_nan=False)
    return b64encode(gzip.compress(text.encode(), compresslevel=4, mtime=0)).decode()


def _columns(frame: pl.DataFrame) -> list[tuple[str, list[object]]]:
    finite = frame.with_columns(pl.when(cs.float().is_finite()).then(cs.float()))
    return [(column.name, column.to_list()) for column in finite]
