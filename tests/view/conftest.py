"""One headless Chromium, with one tab, for all the tests that drive a page."""

import os
import shutil

import pytest

from tests.view.reader import WINDOW, Reader

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="session")
def tab():
    from playwright.sync_api import sync_playwright

    found = os.environ.get("CHROMIUM") or next(
        filter(None, map(shutil.which, BROWSERS)), None
    )
    assert found, "install Chromium, or set CHROMIUM to its path"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=found, args=FLAGS)
        page = browser.new_page(viewport=WINDOW, reduced_motion="reduce", offline=True)
        page.set_default_timeout(20_000)
        yield page
        browser.close()


@pytest.fixture
def show(tab, tmp_path):
    """Opens a page. An error in it, or a request for another file, fails the test."""
    paths, problems = [], []
    listeners = {
        "pageerror": lambda error: problems.append(error),
        "console": lambda message: problems.append(message.text),
        "request": lambda r: r.url in paths or problems.append(r.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)

    def opened(html):
        path = tmp_path / f"page{len(paths)}.html"
        path.write_text(html, "utf-8")
        paths.append(path.as_uri())
        tab.goto(path.as_uri())
        return Reader(tab)

    yield opened
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    tab.set_viewport_size(WINDOW)
    assert problems == []
