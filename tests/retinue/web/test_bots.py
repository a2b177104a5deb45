import sys

import pytest
from playwright.sync_api import expect

from retinue.hermes.documents import read_yaml
from tests.retinue.web.browser import choose, press, row, said, say
from tests.support.hermes import wait_for
from tests.support.mcp_server import HAS_MCP, MCP_SERVER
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


def test_a_form_that_is_refused_or_left_keeps_what_was_typed(visit):
    page = visit("bot")
    page.get_by_label("Name", exact=True).fill("Newcomer")
    page.get_by_text("Advanced").click()
    page.get_by_label("Provider").select_option("custom")
    press(page, "Create")
    expect(page.get_by_role("alert")).to_contain_text("Name the model")
    expect(page.get_by_label("Name", exact=True)).to_have_value("Newcomer")
    page.get_by_label("SOUL.md").fill("An hour's work.")
    row(page, "Bob").click()
    page.go_back()
    page.reload()
    expect(page.get_by_label("SOUL.md")).to_have_value("An hour's work.")
    press(page, "Discard it")
    expect(page.get_by_label("Name", exact=True)).to_have_value("")


def test_skills_and_mcp_servers_are_switched_and_the_rest_is_left_alone(server, visit):
    notes = {"command": sys.executable, "args": ["-c", MCP_SERVER], "enabled": False}
    server.add_profile("handy", {"mcp_servers": {"notes": notes}, "mcp_discovery_timeout": 90})
    (soul := server.profile("handy") / "SOUL.md").write_bytes(b"Saved\r\non Windows.\r\n")
    for name in ("knitting", "sailing"):
        (folder := server.profile("handy") / "skills" / name).mkdir(parents=True)
        (folder / "SKILL.md").write_text(f"---\nname: {name}\ndescription: All of {name}\n---\nDo it.")
    page = visit("bot/handy")
    page.get_by_text("Advanced").click()
    for group in ("Skills", "MCP servers"):
        page.locator("summary", has_text=group).click()
    page.get_by_role("switch", name="knitting").uncheck()
    page.get_by_role("switch", name="notes").check()
    expect(page.locator("summary", has_text="MCP servers")).to_contain_text("1 of 1 on")
    press(page, "Save")
    say(page, "what can you do?")
    expect(said(page, "echo: what can you do?")).to_be_visible()
    asked = server.model.requests[-1]
    assert ("sailing" in asked.system, "knitting" in asked.system) == (True, False)
    assert ("whose" in str(asked.body)) == HAS_MCP
    assert soul.read_bytes() == b"Saved\r\non Windows.\r\n"


def test_a_bots_settings_connect_telegram_and_switch_plugins(server, visit):
    with FakeTelegram() as telegram:
        # 0.19.0 looks Telegram's addresses up unless it is given one, which tests keep undialled.
        extra = {"base_url": f"{telegram.url}/bot", "fallback_ips": ["100.64.0.1"]}
        server.add_profile("courier", {"platforms": {"telegram": {"extra": extra}}})
        page = visit("bot/courier")
        page.get_by_role("switch", name="Web research").check()
        page.get_by_role("switch", name="Stickers").check()
        wait_for(lambda: all(map(server.get("/bots/courier/channels").get, ("research", "stickers"))))
        token = page.get_by_label("Bot token").first
        token.fill(TOKEN[:-1] + "X")
        page.get_by_label("Your user id").first.fill(str(OWNER))
        press(page, "Turn on")
        expect(page.get_by_text("does not know that token")).to_be_visible()
        token.fill(TOKEN)
        press(page, "Turn on")
        expect(page.get_by_role("link", name="@test_bot")).to_be_visible()
        expect(token).to_have_value("")
        telegram.receive(OWNER, "hello")
        asked = wait_for(lambda: server.model.requests, 120)[0]
        assert all(tool in str(asked.body) for tool in ("telegram_sticker_send", "telem_search"))
        press(page, "Turn off")
        expect(page.get_by_role("button", name="Turn on")).to_be_visible()
        expect(page.get_by_role("button", name="Turn off")).to_have_count(0)
        press(page, "Forget the token")
        press(page, "Forget")
        expect(page.get_by_role("button", name="Forget the token")).to_have_count(0)
        page.get_by_role("switch", name="Stickers").uncheck()
        wait_for(lambda: not server.get("/bots/courier/channels")["stickers"])


def test_the_delete_button_of_a_bot_that_was_deleted_elsewhere_does_not_crash(server, visit):
    server.add_profile("fleeting")
    page = visit("bot/fleeting")
    expect(page.get_by_label("Name", exact=True)).to_have_value("fleeting")
    server.request("DELETE", "/bots/fleeting")
    expect(row(page, "fleeting")).to_have_count(0)
    press(page, "Delete this bot…")
    expect(page.get_by_role("dialog")).to_contain_text("Delete fleeting?")


def test_a_memory_is_added_and_deleted_beside_the_chat(server, visit):
    page = visit("chat/carol")
    press(page, "Memory")
    press(page, "Add something about you")
    page.get_by_label("What it remembers").fill("Prefers tea")
    press(page, "Save")
    press(page, "Prefers tea")
    assert server.get("/bots/carol/memory")["user"] == ["Prefers tea"]
    press(page, "Delete")
    expect(page.get_by_role("button", name="Prefers tea")).to_have_count(0)
