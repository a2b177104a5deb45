import sys
import zipfile

import pytest
from playwright.sync_api import expect

from tests.retinue.web.browser import choose, press, row
from tests.support.mcp_server import HAS_MCP, MCP_SERVER
from tests.support.server import serving

pytestmark = pytest.mark.hermes


def give(page, button, path):
    with page.expect_file_chooser() as chooser:
        press(page, button)
    chooser.value.set_files(path)


def download(page, button):
    with page.expect_download() as started:
        press(page, button)
    return started.value.path()


def test_an_empty_roster_offers_starter_teams_which_can_be_exported_and_backed_up(visit, tmp_path):
    with serving(tmp_path) as server:
        page = visit("", at=server)
        page.get_by_role("link", name="See the starter teams").click()
        press(page.get_by_role("group", name="Research desk"), "Preview")
        expect(page.get_by_role("dialog")).to_contain_text("Weekly digest: every Monday at 8:30, paused")
        press(page, "Add the team")
        expect(row(page, "Newsroom")).to_be_visible()
        expect(page.get_by_role("alert").filter(has_text="The team is ready")).to_be_visible()

        page.goto("/#/teams")
        give(page, "Choose a team file", download(page, "Download the team file"))
        expect(page.get_by_role("dialog")).to_contain_text("You already have everything")
        page.goto("/#/settings")
        with zipfile.ZipFile(download(page, "Download a backup")) as backup:
            assert b"research desk" in backup.read("profiles/editor/SOUL.md")


def test_a_skill_and_an_mcp_server_are_added_tested_and_removed(visit, tmp_path):
    page = visit("bot/carol")
    page.get_by_role("link", name="Add, test or remove them").click()
    (tmp_path / "SKILL.md").write_text("---\nname: stew\ndescription: Stews\n---\nStir\u200b <b>it</b>.\n")
    give(page, "Add a folder", tmp_path)
    press(page, "Add anyway")
    choose(page, "More for stew", "Read")
    expect(page.get_by_role("dialog")).to_contain_text("<b>it</b>")
    press(page, "Close")
    choose(page, "More for stew", "Delete")
    press(page, "Delete")
    expect(page.get_by_text("It has no skills yet.")).to_be_visible()

    if HAS_MCP:
        (tmp_path / "server.py").write_text(MCP_SERVER)
        press(page, "Add an MCP server")
        page.get_by_label("Command, URL or JSON").fill(f"{sys.executable} {tmp_path}/server.py")
        page.get_by_label("Name", exact=True).fill("notes")
        page.get_by_label("Keys").fill("OWNER=carol")
        press(page, "Add")
        choose(page, "More for notes", "Test")
        expect(page.get_by_role("dialog")).to_contain_text("It works, and has 1 tool")
        press(page, "Close")
        choose(page, "More for notes", "Remove")
        press(page, "Remove")
        expect(page.get_by_text("It has no MCP servers yet.")).to_be_visible()
