from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from tests.web.browser import chromium

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")  # Playwright keeps an event loop running, which other modules' tests cannot have.
def browser():
    with chromium() as running:
        yield running


@pytest.fixture
def page(browser):
    """In Tokyo. The test fails on a script error, a breach of the page's policy, or a request to another host."""
    context = browser.new_context(timezone_id="Asia/Tokyo", locale="en-GB")
    context.set_default_timeout(60_000)
    page, faults, hosts = context.new_page(), [], set()
    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("console", lambda it: it.type == "error" and "Failed to load" not in it.text and faults.append(it.text))
    page.on("request", lambda request: hosts.add(urlsplit(request.url).hostname))
    yield page
    context.close()
    assert faults == []
    assert hosts <= {"127.0.0.1", None}
