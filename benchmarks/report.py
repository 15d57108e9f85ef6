"""The report of a million simulated reads in twenty samples: its size, and the time to write and to open it.

python benchmarks/report.py [READS | FOLDER_OF_A_RUN]
"""

import shutil
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import CLONAIRE, print_table, timed
from playwright.sync_api import sync_playwright

SUBJECTS, TIMEPOINTS = 5, 4
PAINTED = "new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"


def simulated_run(reads, scratch):
    design = ("--protocol", "study", "--layout", "bulk", "--subjects", SUBJECTS, "--timepoints", TIMEPOINTS)
    timed(*CLONAIRE, "simulate", "-o", scratch / "study", "--reads", reads, *design, "--quiet")
    timed(*CLONAIRE, "run", scratch / "study.samples.tsv", "-o", scratch / "out", "--quiet")
    return scratch / "out"


def seconds_to_show(path):
    """To open the page, and then for each view, until it is painted."""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        start = time.perf_counter()
        page.goto(path.as_uri())
        page.wait_for_selector("main .card", state="attached")
        page.evaluate(PAINTED)
        opening, views = time.perf_counter() - start, {}
        for address in [
            *page.eval_on_selector_all("nav a", "tabs => tabs.map(tab => tab.hash)"),
            "#lineages?id=1",
        ]:
            start = time.perf_counter()
            page.evaluate("address => { location.hash = address }", address)
            page.wait_for_selector(f'body[data-address="{address}"]', state="attached")
            page.evaluate(PAINTED)
            views[address] = time.perf_counter() - start
    return opening, views


def main(source="1000000"):
    with TemporaryDirectory() as name:
        page = Path(name, "report.html")
        folder = simulated_run(int(source), Path(name)) if source.isdigit() else Path(source)
        cost = timed(*CLONAIRE, "report", folder, "-o", page, "--quiet")
        opening, views = seconds_to_show(page)
        slowest = max(views, key=views.get)
        rows = [
            ("Size", f"{page.stat().st_size / 1e6:.1f} MB"),
            ("Writing", f"{cost.wall:.1f} s ({cost.cpu:.1f} s of CPU, {cost.megabytes:.0f} MB)"),
            ("Opening", f"{opening:.2f} s"),
            ("Slowest view", f"{views[slowest]:.2f} s ({slowest[1:]})"),
        ]
    print_table(["The report", ""], rows)


if __name__ == "__main__":
    main(*sys.argv[1:])
