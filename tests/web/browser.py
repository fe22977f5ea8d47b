"""A real Chromium, and what tests and benchmarks ask of a page in it."""

import contextlib
import shutil

from playwright.sync_api import sync_playwright

from tests.components import missing

MARKUP = """</script><!--<img src=x onerror="alert(1)"><b class='x'>&amp;\\"""
"""Text that would break out of an element, an attribute, a script's data or a selector."""
PHONE = {"width": 375, "height": 700}

_QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
DRAWN = """() => document.querySelector("h1") && !document.querySelector("[aria-busy=true]")
    && [...document.querySelectorAll(".plot")].every((box) => box.chart?.status)"""


@contextlib.contextmanager
def chromium():
    path = shutil.which("chromium") or shutil.which("chromium-browser") or missing("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=_QUIET)
        yield browser
        browser.close()


def drawn(page):
    page.wait_for_function(DRAWN)
    return page


def visit(page, url):
    page.goto(str(url))
    return drawn(page)


def chart_data(page, lane=0):
    """What the lane's chart was given: the times, and then each series. A value's are upper, lower, expected, value."""
    return page.locator(".plot").nth(lane).evaluate("(box) => box.chart.data")


def assert_plain_and_fitting(page):
    """`MARKUP` shows as it was typed and made no element, and nothing is wider than the window."""
    assert MARKUP in page.locator("main").inner_text()
    assert page.locator("img, b.x").count() == 0
    assert page.evaluate("() => document.documentElement.scrollWidth <= innerWidth")
