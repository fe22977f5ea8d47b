import re
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.components import wait_for
from tests.web.browser import MARKUP, PHONE, assert_plain_and_fitting, chart_data, drawn, visit
from tests.web.scene import ADMIN, READER, scene, shifted


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with scene(tmp_path_factory.mktemp("page")) as running:
        yield running


def sign_in(page, token):
    page.get_by_label("Token").fill(token)
    page.keyboard.press("Enter")


@pytest.fixture
def show(page, server):
    page.add_init_script(f"localStorage.setItem('henka token /', '{ADMIN}')")
    return lambda query="": visit(page, f"{server.url}/{query}")


def test_a_notifications_link_survives_the_sign_in_and_leads_to_the_picture(page, server):
    incident = server.incident("a")
    visit(page, incident["url"])
    sign_in(page, "wrong")
    expect(page.get_by_text("does not know that token")).to_be_visible()
    sign_in(page, READER)
    expect(page.locator("h1")).to_have_text(incident["first"]["summary"])
    expect(page.locator("canvas").first).to_be_visible()
    expect(page.get_by_text("Read only")).to_be_visible()
    expect(page.get_by_role("button", name="Mute")).to_have_count(0)

    other = page.locator(".entry a:not([aria-current])")
    summary = other.inner_text()
    other.click()
    expect(page.locator("h1")).to_have_text(summary)
    page.reload()
    expect(page.locator("h1")).to_have_text(summary)
    page.go_back()
    expect(page.locator("h1")).to_have_text(incident["first"]["summary"])
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_label("Token")).to_be_focused()


def test_markup_stays_text_and_every_view_fits_a_phone(page, server, show):
    page.set_viewport_size(PHONE)
    page.emulate_media(color_scheme="dark")
    views = ["", *(f"?view={it}" for it in ("alerts", "streams", "noise", "ingest"))]
    for name in MARKUP, "pump":
        views += [f"?alert={server.alert(name)['id']}", f"?stream={server.stream(name)['id']}"]
    for view in [*views, f"?incident={server.incident('a')['id']}"]:
        assert_plain_and_fitting(show(view))


def test_a_mute_from_the_page_matches_a_stream_with_awkward_labels(page, server, show):
    show(f"?alert={server.alert(MARKUP)['id']}")
    page.get_by_role("button", name="Mute").click()
    selector = page.get_by_label("Selector")
    exact = selector.input_value()
    selector.fill("{")
    page.keyboard.press("Enter")
    expect(page.locator("dialog .problem")).to_contain_text("Expected a selector")
    selector.fill(exact)
    page.get_by_label("Comment").fill(MARKUP)
    page.keyboard.press("Enter")
    expect(page.locator(".banner")).to_contain_text(MARKUP)
    assert server.get(f"/v1/alerts/{server.alert('orders_total')['id']}")["mutes"] == []
    page.get_by_role("button", name="End the mute").click()
    expect(page.locator(".banner")).to_have_count(0)


def test_marking_and_accepting(page, server, show):
    alert = server.alert("unrouted")
    show(f"?alert={alert['id']}")
    noise = page.get_by_role("button", name="Noise")
    for pressed, mark in ("true", "noise"), ("false", None):
        noise.click()
        expect(noise).to_have_attribute("aria-pressed", pressed)
        expect(noise).to_be_focused()
        assert server.get(f"/v1/alerts/{alert['id']}")["mark"] == mark
    page.get_by_role("button", name="Accept as normal").click()
    page.get_by_role("button", name="Accept", exact=True).click()
    expect(page.locator(".crumbs")).to_contain_text("Resolved")
    assert server.alert("unrouted")["status"] == "resolved"


def test_a_counter_is_drawn_as_its_rate_and_read_by_keyboard_in_local_time(page, server, show):
    alert = server.alert("orders_total")
    show(f"?alert={alert['id']}")
    times, *_, value = chart_data(page)
    assert len(times) > 256
    np.testing.assert_allclose(value, shifted(2)[-len(value) :], rtol=1e-6)

    page.locator(".lanes").focus()
    page.keyboard.press("ArrowRight")
    at = times.index(datetime.fromisoformat(alert["fired_at"]).timestamp()) + 1
    expect(page.locator(".clock")).to_contain_text(f"{datetime.fromtimestamp(times[at], ZoneInfo('Asia/Tokyo')):%T}")
    assert float(page.locator(".readout b").first.inner_text()) == pytest.approx(value[at], abs=0.1)
    page.keyboard.press("0")
    assert page.locator(".plot").last.evaluate("(box) => box.chart.scales.x.min") == times[0]


def test_dragging_zooms_every_lane_and_holds_the_view_still(page, server, show):
    page.clock.install()
    show(f"?stream={server.stream('calm')['id']}")
    spans = "(boxes) => boxes.map(({chart}) => chart.scales.x.max - chart.scales.x.min)"
    before, box = page.locator(".lane .plot").evaluate_all(spans), page.locator(".u-over").first.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 4, box["y"] + 20)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + 20, steps=3)
    page.mouse.up()
    assert page.locator(".lane .plot").evaluate_all(spans) == pytest.approx([it / 4 for it in before], rel=0.02)
    page.clock.fast_forward(20_000)
    page.get_by_role("button", name="Updates are paused").click()
    expect(page.get_by_role("button", name="Updates are paused")).to_be_hidden()
    assert drawn(page).locator(".lane .plot").evaluate_all(spans) == before


def test_charts_are_drawn_however_late_the_rest_of_the_view_comes(page, server, show):
    def late(route):
        page.wait_for_timeout(500)
        route.continue_()

    page.route("**/v1/access", late)
    assert show(f"?stream={server.stream('calm')['id']}").locator("canvas").count() == 6


def test_held_incidents_are_a_click_away(page, server, show):
    wait_for(lambda: server.incident("c")["held"], 120)  # It first waits for related alerts.
    expect(show().get_by_text("unrouted rose")).to_have_count(0)
    page.get_by_role("link", name="Held back").click()
    expect(page.locator(".entry")).to_contain_text([re.compile("unrouted rose.*no route matches it")])


def test_the_filter_takes_words_pairs_and_selectors(page, show):
    show("?view=streams")
    for typed, names in ("ORDER", ["orders_total"]), ("host=b", ["pump"]), ('{host=~"c|z"}', ["unrouted"]), ("(x", []):
        page.keyboard.press("/")
        page.keyboard.type(typed)
        page.keyboard.press("Enter")
        expect(drawn(page).locator("td a")).to_have_text(names)
    expect(page.get_by_text("No stream matches")).to_be_visible()
    expect(show("?view=streams&match={").locator("h1")).to_have_text("That filter cannot be read")
    expect(show("?alert=..").locator("h1")).to_have_text("Not found")


def test_a_stream_says_why_it_did_not_fire(page, server, show):
    show(f"?stream={server.stream('falling')['id']}")
    expect(page.get_by_text("direction in rules[1] (falling) held it back")).to_be_visible()
    expect(page.locator("pre")).to_have_text("rules[1]: falling direction: up")
    expect(page.get_by_text("Still learning")).to_have_count(2)
    page.get_by_label("The time to ask about").fill("2020-01-01T09:00")
    page.get_by_role("button", name="Ask").click()
    expect(page.get_by_text("no longer held")).to_be_visible()
    assert "time=2020-01-01T00%3A00" in page.url

    young = server.stream("young")
    expect(
        show(f"?stream={young['id']}").get_by_text(f"{young['points_needed']} more points before its first score, ")
    ).to_be_visible()


def test_it_works_under_a_proxys_prefix(page, server):
    def proxy(route):
        behind = route.request.url.partition("/henka/")
        route.fulfill(response=route.fetch(url=f"{server.url}/{behind[2] if behind[1] else 'nothing'}"))

    page.route("**", proxy)
    visit(page, f"{server.url}/henka/?view=streams")
    sign_in(page, READER)
    page.get_by_role("link", name="calm").click()
    expect(page.locator("canvas").first).to_be_visible()
    assert page.url.startswith(f"{server.url}/henka/?stream=")


def test_the_reference_needs_no_token_and_has_every_route(page, server):
    visit(page, f"{server.url}/docs")
    paths = server.get("/openapi.json")["paths"]
    assert page.locator(".route").count() == sum(map(len, paths.values()))
    points = page.locator(".route", has_text="/v1/points").first
    points.locator("summary").first.click()
    expect(points).to_contain_text(re.compile(r"curl http.*accepted integer", re.DOTALL))
