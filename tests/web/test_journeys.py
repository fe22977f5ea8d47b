"""What a newcomer does, from a command to the page."""

import re
import subprocess

import httpx
import numpy as np
import pytest
from playwright.sync_api import expect

from tests.cli.demos import demo
from tests.components import find, free_port, wait_for
from tests.servers import henka_server
from tests.web.browser import chart_data, drawn, visit

_PLACES = "(dots) => dots.map((it) => [it.cx.baseVal.value, -it.cy.baseVal.value])"


def test_from_the_demo_to_an_incident_to_its_chart_to_a_mute(page, tmp_path):
    with demo(tmp_path, "--port", free_port()) as (_, printed):
        url = re.search(r"Open (\S+)", printed("Live, a point"))[1]
        wait_for(lambda: "checkout_seconds" in httpx.get(f"{url}v1/incidents").text)
        visit(page, url)
        assert len({it.get_attribute("title") for it in page.locator(".glyph").all()}) >= 4

        page.get_by_role("link", name=re.compile("checkout_seconds rose")).click()
        expect(page.locator("h1")).to_contain_text("checkout_seconds rose")
        lanes = drawn(page).locator(".lane bdi").all_inner_texts()
        assert lanes == ["checkout_seconds", "Score", "mixture", "cusum", "sst", "density ratio"]
        times, upper, _, _, value = chart_data(page)
        scores = chart_data(page, 1)[1]
        fired = next(at for at, score in enumerate(scores) if (score or 0) >= 1)
        assert value[fired] > upper[fired]
        assert all(chart_data(page, lane)[0] == times for lane in range(1, len(lanes)))

        page.get_by_role("button", name="Mute").click()
        page.get_by_label("Comment").fill("rolling back")
        page.keyboard.press("Enter")
        expect(page.locator(".banner")).to_contain_text(re.compile("Muted until .* rolling back"))
        (mute,) = httpx.get(f"{url}v1/mutes").json()["mutes"]
        assert mute["match"] == 'checkout_seconds{instance="api-1", job="henka-demo"}'

        page.get_by_role("link", name="Open the stream").click()
        expect(page.locator("h1")).to_have_text("checkout_seconds")
        assert np.interp([3, 15], *chart_data(drawn(page), -2)) == pytest.approx([0.30, 0.36], abs=0.015)

        page.get_by_role("link", name="Noise").click()
        page.get_by_role("row", name="rolling back").get_by_role("button", name="End the mute").click()
        expect(page.get_by_text("Nothing is muted")).to_be_visible()

        page.get_by_role("link", name="coolant_pump").click()
        page.get_by_role("link", name="stopped moving together").click()
        expect(page.locator(".scatter")).to_be_visible()
        for period, sign in ("before", 1), ("after", -1):
            dots = page.locator(f".scatter .{period}").evaluate_all(_PLACES)
            assert sign * np.corrcoef(np.transpose(dots))[0, 1] > 0.5


def test_an_empty_server_shows_a_command_that_works_and_an_outage_is_not_hidden(page, tmp_path):
    find("curl")
    with henka_server(tmp_path) as server:
        page.clock.install()
        visit(page, server.url)
        page.locator("pre").first.select_text()
        subprocess.run(page.locator("pre").first.inner_text(), shell=True, check=True, capture_output=True)
        page.clock.fast_forward(3000)
        expect(page.get_by_text("All quiet")).to_be_visible()
    page.clock.fast_forward(15_000)
    expect(page.get_by_role("alert")).to_contain_text("The server does not answer. This is how things stood at")
    expect(page.get_by_text("All quiet")).to_be_visible()
