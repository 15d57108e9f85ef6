import shutil

import pytest
from pages import LAPTOP, Reader

import clonaire


@pytest.fixture(scope="module")  # Playwright keeps an event loop running, which other tests must not meet.
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def read(browser):
    """Opens a page. It must end the test without a console message or a request."""
    readers = []

    def open_page(path, width=LAPTOP):
        readers.append(Reader(browser, path, width))
        return readers[-1]

    yield open_page
    for reader in readers:
        reader.page.close()
    assert [fault for reader in readers for fault in reader.faults] == []


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    """The folder of a run of two subjects at two time points."""
    return clonaire.demo(tmp_path_factory.mktemp("study")).folder
