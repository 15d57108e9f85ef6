import re
import runpy
from pathlib import Path

import clonaire

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs" / "python.md").read_text(encoding="utf-8")


def test_the_page_is_up_to_date():
    made = runpy.run_path(str(ROOT / "scripts" / "write_python_page.py"))["page"]()
    assert made == PAGE, "Run: python scripts/write_python_page.py"


def test_the_page_describes_every_public_name():
    assert sorted(re.findall(r"^### `(\w+)`", PAGE, re.MULTILINE)) == sorted(clonaire.__all__)
