import pytest
from playwright.sync_api import expect

from retinue.scripted.model import MODEL, Refusal
from tests.retinue.web.browser import press
from tests.support.hermes import wait_for
from tests.support.server import PASSWORD, echo

pytestmark = pytest.mark.hermes


def test_a_price_given_in_usage_prices_what_was_spent(server, visit):
    server.ask("bob", "spend something")
    page = visit("usage")
    row = page.get_by_role("row", name="Bob")
    expect(row).to_contain_text("0 cached")
    form = page.locator("form", has_text=MODEL)
    for label in ("Input", "Output"):
        form.get_by_label(label, exact=True).fill("1000")
    press(form, "Save price")
    try:
        expect(row.get_by_role("cell").last).to_contain_text("$")
    finally:
        server.http.delete("/prices", params={"model": MODEL}, headers={"X-Retinue-Password": PASSWORD})


def test_a_bots_own_key_is_set_in_its_form_and_all_that_failed_is_retried_at_once(server, visit):
    server.add_profile("keyed")
    server.model.script = lambda r: (
        echo(r) if r.key == "sk-own-0123456789" else Refusal(401, "Incorrect API key")
    )
    for text in ("one", "two"):
        assert server.until(server.send("keyed", text))["reason"] == "auth"
    page = visit("bot/keyed")
    page.get_by_text("Advanced").click()
    page.get_by_label("Key", exact=True).fill("sk-own-0123456789")
    press(page, "Save")
    page.wait_for_url("**/chat/keyed")
    assert "sk-own" in (server.profile("keyed") / "config.yaml").read_text()
    page.goto("/#/inbox")
    press(page, "Retry all")
    wait_for(
        lambda: (
            [text for _, text in server.said("keyed") if text.startswith("echo")]
            == ["echo: one", "echo: two"]
        )
    )
    server.request("DELETE", "/bots/keyed")
