import pytest
from playwright.sync_api import expect

from retinue.hermes.documents import read_yaml
from tests.retinue.web.browser import choose, press, row, said
from tests.support.hermes import wait_for
from tests.telegram_stickers.fake_telegram import OWNER, TOKEN, FakeTelegram

pytestmark = pytest.mark.hermes


def test_one_form_makes_a_bot_and_edits_it_and_deleting_asks_first(server, visit):
    page, home = visit("inbox"), server.profile("research-buddy")
    choose(page, "New", "New Agent")
    page.get_by_label("Name", exact=True).fill("Research Buddy")
    page.get_by_label("Description").fill("Finds things out.")
    expect(page.get_by_label("SOUL.md")).to_be_hidden()
    page.get_by_text("Advanced").click()
    page.get_by_label("Start from").select_option(label="An empty profile, without bundled skills")
    page.get_by_label("SOUL.md").fill("You cite sources.")
    page.get_by_label("Model", exact=True).fill("other-model")
    page.get_by_text("Toolsets", exact=False).first.click()
    page.get_by_role("switch", name="terminal", exact=True).uncheck()
    press(page, "Create")
    expect(said(page, "Hello, I am research-buddy.")).to_be_visible()
    introduction = server.model.requests[-1]
    assert (introduction.body["model"], "terminal" in introduction.tools) == ("other-model", False)
    assert "You cite sources." in introduction.system

    choose(page, "Chat options", "Bot settings")
    page.get_by_label("Title").fill("Scholar")
    page.get_by_text("Advanced").click()
    expect(page.get_by_label("SOUL.md")).to_have_value("You cite sources.\n")
    page.get_by_label("Model", exact=True).fill("")
    press(page, "Save")
    expect(page.get_by_role("heading", name="Scholar", exact=True)).to_be_visible()
    assert read_yaml(home / "config.yaml")["model"]["default"] == "scripted"
    assert (home / "SOUL.md").read_text() == "You cite sources.\n"

    choose(page, "Chat options", "Delete")
    assert home.exists()
    press(page.get_by_role("dialog"), "Delete")
    expect(row(page, "Scholar")).to_have_count(0)
    wait_for(lambda: not (home / "config.yaml").exists())


def test_a_refused_form_says_why_and_keeps_what_was_typed(visit):
    page = visit("bot")
    page.get_by_label("Name", exact=True).fill("Newcomer")
    page.get_by_text("Advanced").click()
    page.get_by_label("Provider").select_option("custom")
    press(page, "Create")
    expect(page.get_by_role("alert")).to_contain_text("Name the model")
    expect(page.get_by_label("Name", exact=True)).to_have_value("Newcomer")


def test_a_bots_settings_connect_telegram_and_switch_plugins(server, visit):
    with FakeTelegram() as telegram:
        # 0.19.0 looks Telegram's addresses up unless it is given one, which tests keep undialled.
        extra = {"base_url": f"{telegram.url}/bot", "fallback_ips": ["100.64.0.1"]}
        server.add_profile("courier", {"platforms": {"telegram": {"extra": extra}}})
        page = visit("bot/courier")
        page.get_by_role("switch", name="Web research").check()
        wait_for(lambda: server.get("/bots/courier/channels")["research"])
        page.get_by_label("Bot token").fill(TOKEN[:-1] + "X")
        page.get_by_label("Your user id").fill(str(OWNER))
        press(page, "Turn on")
        expect(page.get_by_text("does not know that token")).to_be_visible()
        page.get_by_label("Bot token").fill(TOKEN)
        press(page, "Turn on")
        expect(page.get_by_role("link", name="@test_bot")).to_be_visible()
        expect(page.get_by_label("Bot token")).to_have_value("")
        press(page, "Forget the token")
        expect(page.get_by_text("Off", exact=True)).to_be_visible()
