"""A page in a real browser, driven as a user would."""

import re
import shutil
from xml.etree import ElementTree

import polars as pl
import pytest

LAPTOP, PHONE = 1280, 390
HOSTILE = "=1+1<img src=x onerror=alert(1)></script>&amp;'{0}#?%"


def tsv(path, **options):
    return pl.read_csv(path, separator="\t", quote_char=None, infer_schema_length=None, **options)


def installed(*names):
    """The path of a browser. Without it the pages would go untested, so that is a failure and no skip."""
    found = next(filter(None, map(shutil.which, names)), None)
    return found or pytest.fail(f"The tests of the pages need {names[0]}. Install it.", pytrace=False)


class Reader:
    """Notes every complaint of the browser and every request but the one for the page itself."""

    def __init__(self, browser, path, width, **options):
        self.page = browser.new_page(viewport={"width": width, "height": 800}, **options)
        self.faults, address = [], path.as_uri()
        self.page.on("console", lambda message: self.faults.append(message.text))
        self.page.on("pageerror", lambda error: self.faults.append(error.stack))
        self.page.on("dialog", lambda dialog: (self.faults.append(dialog.message), dialog.dismiss()))
        self.page.on(
            "request", lambda one: one.url.partition("#")[0] == address or self.faults.append(one.url)
        )
        self.page.goto(address)
        self.settle()

    def settle(self):
        """Wait for the view in the address, and check what holds for every view."""
        address = self.page.evaluate("location.hash")
        self.page.wait_for_selector(f'body[data-address="{address}"]', state="attached")
        shown = self.page.inner_html("main")
        assert not re.search(r"NaN|undefined|null|Infinity|\[object|>false<", shown)
        assert self.page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        assert self.page.locator("img, main script, .drawing:empty").count() == 0
        assert self.texts(".card:has(.drawing):not(:has(.counts)) h2") == []
        assert self.faults == []

    def go(self, address):
        self.page.evaluate("(address) => { location.hash = address; }", address)
        self.settle()

    def click(self, selector):
        self.page.locator(selector).first.dispatch_event("click")
        self.settle()

    def views(self):
        return self.texts("nav a")

    def view(self, title):
        self.page.locator("nav").get_by_role("link", name=title).click()
        self.settle()

    def tour(self):
        """Every view, and the first thing that its table leads to. Gives the titles of all cards."""
        titles = self.texts("h2")
        for title in self.views():
            self.view(title)
            titles += self.texts("h2")
            if title in ("Lineages", "Reads"):
                self.click("td a")
                titles += self.texts("h2")
        return titles

    def pick(self, name, label):
        self.page.select_option(f"#pick-{name}", label=label)
        self.settle()

    def texts(self, selector):
        return self.page.locator(selector).all_text_contents()

    def facts(self, selector=".tiles"):
        return dict(zip(self.texts(f"{selector} dt"), self.texts(f"{selector} dd"), strict=True))

    def rows(self, card):
        cells = "rows => rows.map((row) => [...row.cells].map((cell) => cell.textContent))"
        head, *body = self.page.eval_on_selector_all(f"#{card} tr", cells)
        return [dict(zip(head, row, strict=True)) for row in body]

    def marks(self, card, *attributes):
        """The tip of each mark, and some of its attributes."""
        values = "(marks, names) => marks.map((mark) => names.map((name) => mark.getAttribute(name)))"
        return self.page.eval_on_selector_all(f"#{card} .mark", values, ["aria-label", *attributes])

    def download(self, card, kind):
        self.page.wait_for_timeout(110)  # Chromium drops the eleventh download of a second.
        with self.page.expect_download() as download:
            self.click(f"#{card} .tools button:text-is('{kind}')")
        return download.value

    def save(self, card, kind):
        return self.download(card, kind).path().read_bytes()

    def data(self, card):
        """The saved table without its caption. Molecules get their name in `stats` back."""
        saved = tsv(self.save(card, "TSV")).drop("caption")
        return saved.rename(lambda name: re.sub("^molecules", "copies", name))

    def drawing(self, card):
        return ElementTree.fromstring(self.save(card, "SVG"))
