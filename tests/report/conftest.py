import pytest
from pages import LAPTOP, Reader, installed
from playwright.sync_api import sync_playwright

import clonaire


# Playwright keeps an event loop running, which the tests of other folders must not meet.
@pytest.fixture(scope="package")
def playwright():
    with sync_playwright() as started:
        yield started


@pytest.fixture(scope="package")
def browser(playwright):
    """Playwright starts it with background networking, metrics and updates turned off."""
    return playwright.chromium.launch(executable_path=installed("chromium", "chromium-browser"))


@pytest.fixture
def read(browser):
    """Opens a page. It must end the test without a console message or a request."""
    readers = []

    def open_page(path, width=LAPTOP, **options):
        readers.append(Reader(browser, path, width, **options))
        return readers[-1]

    yield open_page
    for reader in readers:
        reader.page.close()
    assert [fault for reader in readers for fault in reader.faults] == []


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    """The folder of a run of two subjects at two time points."""
    return clonaire.demo(tmp_path_factory.mktemp("study")).folder


@pytest.fixture(scope="package")
def opened(browser, study):
    return Reader(browser, study / "report.html", LAPTOP)


@pytest.fixture
def reader(opened):
    """The report of the study, which stays open from test to test."""
    opened.go("overview")
    yield opened
    assert opened.faults == []
