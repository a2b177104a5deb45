from contextlib import closing

import pytest
from playwright.sync_api import expect

from retinue.store.database import Database
from tests.retinue.web.browser import press
from tests.support.hermes import wait_for

pytestmark = pytest.mark.hermes


def test_a_crowded_inbox_puts_approvals_first_and_a_double_click_gives_only_one(server, visit, tmp_path):
    with closing(Database(server.home / "retinue/retinue.db")) as db, db.transaction():
        for number in range(100):
            item = {"id": f"old{number}", "key": f"old{number}", "kind": "routine_missed", "open": 1}
            about = {"bot": "carol", "chat": "carol", "text": f"Report {number}.", "data": "{}"}
            db.insert("inbox", item | about | {"created": number})
    for bot in ("alice", "bob"):
        (tmp_path / bot).mkdir()
        server.until(server.send(bot, f"run rm -rf {tmp_path / bot}"), "waiting")
    page = visit("inbox")
    cards = page.locator(".ask")
    expect(cards.first).to_contain_text("Alice wants to run a command")
    assert cards.count() < 100
    page.get_by_role("button", name="Approve").first.click()
    expect(cards.first).to_contain_text("Bob wants to run a command")
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)
    wait_for(lambda: not (tmp_path / "alice").exists())
    while not page.get_by_text("Report 99.").count():
        cards.last.scroll_into_view_if_needed()
    expect(cards).to_have_count(101)
    press(page, "Dismiss the reports…")
    press(page.get_by_role("dialog"), "Dismiss")
    expect(cards).to_have_count(1)
    [waiting] = server.get("/inbox")["items"]
    server.http.post("/web/dismiss", json=[waiting["id"]]).raise_for_status()
    assert (server.get("/inbox")["items"], (tmp_path / "bob").exists()) == ([waiting], True)
