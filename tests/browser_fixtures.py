"""Headless Chromium, for the conftest.py of each package that tests a page."""

import shutil

import pytest

CHROMIUM_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
TIMEOUT_MILLISECONDS = 60_000


@pytest.fixture(scope="module")
def browser():
    api = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("chromium is not on PATH")
    api.expect.set_options(timeout=TIMEOUT_MILLISECONDS)
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)


@pytest.fixture(scope="module")
def context(browser):
    context = browser.new_context(viewport={"width": 1366, "height": 860})
    context.set_default_timeout(TIMEOUT_MILLISECONDS)
    return context


@pytest.fixture
def page(context):
    """A browser tab that fails the test on a script error, a dialog or a network request."""
    page, errors = context.new_page(), []
    page.on("pageerror", errors.append)
    page.on("dialog", lambda dialog: (errors.append(dialog.message), dialog.dismiss()))
    local_prefixes = ("file:", "blob:", "data:", "http://127.0.0.1:")
    page.route(
        lambda url: not url.startswith(local_prefixes), lambda route: (errors.append(route.request.url), route.abort())
    )
    yield page
    page.close()
    assert errors == []
