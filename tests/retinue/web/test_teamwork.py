import re
import threading

import pytest
from playwright.sync_api import expect

from retinue.scripted.model import Refusal
from tests.retinue.web.browser import choose, composer, press, row, said, say
from tests.support.server import bot_of, call

pytestmark = pytest.mark.hermes


def test_a_room_shows_why_each_member_speaks_or_is_silent(server, visit):
    parts = {"alice": "Ship it.", "bob": "[SILENT]", "carol": Refusal(401, "Incorrect API key")}
    server.model.script = lambda request: parts[bot_of(request)]
    page = visit("room")
    page.get_by_label("Name").fill("Launch")
    page.get_by_role("checkbox", name="Alice").check()
    press(page, "Create")
    expect(page.get_by_role("alert")).to_contain_text("2 to 6 bots")
    for name in ("Bob", "Carol", "Hermes"):
        page.get_by_role("checkbox", name=name).check()
    press(page, "Create")
    say(page, "@alice @bob @carol are we ready?")
    members = page.locator(".member")
    expect(members).to_have_text(["AliceReplied", "BobPassed", "CarolFailed", "HermesNot addressed"])
    expect(said(page, "Ship it.")).to_contain_text("Alice")
    expect(page.locator(".notice")).to_contain_text("refused the key")
    members.first.click()
    page.get_by_role("menuitem", name="Hold").click()
    expect(members.first).to_have_text("AliceHeld")
    server.model.script = lambda r: "Denied." if r.tool_result else call("terminal", command="rm -rf ./old")
    say(page, "@bob tidy up")
    expect(page.get_by_role("group", name="Bob wants to run a command")).to_be_visible()
    press(page, "Stop")
    expect(members.nth(1)).to_have_text("BobHeld")
    page.reload()
    expect(members.locator(".pill")).to_have_text(["Held"] * 4)
    server.model.script = lambda _: "[SILENT]"
    say(page, "@all next task")
    expect(members.locator(".pill")).to_have_text(["Passed"] * 4)
    choose(page, "Chat options", "Disband")
    press(page.get_by_role("dialog"), "Disband")
    expect(row(page, "Launch")).to_have_count(0)


def test_a_rooms_settings_leave_alone_what_another_device_has_changed(server, visit):
    room = server.post("/rooms", name="Two", members=["alice", "bob"])["id"]
    page = visit(f"room/{room}")
    page.get_by_label("Name").fill("Three")
    server.request("PATCH", f"/rooms/{room}", add=["carol"], max_rounds=5)
    page.get_by_role("checkbox", name="Alice").uncheck()
    press(page, "Save")
    expect(page.locator(".member b")).to_have_text(["Bob", "Carol"])
    assert server.get("/rooms/Three")["max_rounds"] == 5
    server.request("DELETE", f"/rooms/{room}")


def test_a_capped_room_goes_on_and_a_refused_message_is_not_lost(server, visit):
    server.model.script = lambda request: "Over to @bob" if bot_of(request) == "alice" else "Bob here."
    room = server.post("/rooms", name="Duet", members=["alice", "bob"], max_messages=1)
    page = visit(f"chat/{room['id']}")
    say(page, "@carol begin")
    expect(page.get_by_role("alert")).to_contain_text("carol is not in this room")
    press(page, "Edit")
    expect(composer(page)).to_have_value("@carol begin")
    say(page, "@alice begin")
    expect(page.locator(".member").last).to_have_text("BobCapped")
    press(page.locator(".ask"), "Continue")
    expect(said(page, "Bob here.")).to_be_visible()
    assert {hit["chat"] for hit in server.get("/web/search?q=Bob here")["hits"]} == {room["id"]}


def test_a_routine_is_scheduled_run_beside_the_chat_and_paused_and_deleted_among_all(server, visit):
    go_on = threading.Event()
    server.model.script = lambda _: go_on.wait(90) and "All quiet today."
    server.configure(timezone=None)
    page = visit("chat/carol", timezone_id="Asia/Tokyo")
    press(page, "New routine")
    form = page.get_by_role("dialog")
    form.get_by_label("Name").fill("Brief")
    form.get_by_label("Task").fill("Report the news.")
    form.get_by_label("Repeat").select_option("hours")
    page.keyboard.press("Escape")
    press(page, "New routine")
    expect(form.get_by_label("Task")).to_have_value("Report the news.")
    expect(form.get_by_label("Schedule")).to_have_value("every 2h")
    form.get_by_label("Schedule").fill("whenever")
    expect(form).to_contain_text("Cannot read the schedule")
    form.get_by_label("Repeat").select_option("weekly")
    form.get_by_label("Day", exact=True).select_option("Friday")
    form.get_by_label("Time").fill("16:30")
    expect(form).to_contain_text(re.compile(r"Next: Fri, .*4:30\sPM"))
    press(form, "Create")
    routine = page.get_by_role("group", name="Brief")
    expect(routine).to_contain_text(re.compile(r"Every Friday at 16:30.*4:30\sPM"))
    press(routine, "Run now")
    expect(page.locator(".notice", has_text="Routine: Brief")).to_contain_text("Running")
    expect(routine.get_by_role("button", name="Run now")).to_be_disabled()
    go_on.set()
    expect(said(page, "All quiet today.")).to_be_visible()
    press(routine, "History")
    expect(page.locator(".run .pill")).to_have_text(["Done", "Delivered"])
    page.get_by_role("dialog").get_by_role("link", name="Trace").click()
    expect(page.locator(".node")).to_contain_text("All quiet today.")
    page.get_by_role("link", name="Routines").click()
    expect(routine).to_contain_text("CarolReport the news.")
    choose(page, "Options for Brief", "Pause")
    expect(routine).to_contain_text("Paused")
    choose(page, "Options for Brief", "Delete")
    press(page.get_by_role("dialog"), "Delete")
    expect(page.get_by_text("No routines yet")).to_be_visible()
    press(page, "New routine")
    press(form, "Next")
    expect(page.get_by_label("Task")).to_be_visible()
    server.configure(timezone=None)


def test_usage_shows_what_was_spent_and_work_past_a_budget_waits(server, visit):
    server.ask("bob", "spend something")
    calls = sum(day["calls"] for day in server.get("/usage")["usage"] if day["bot"] == "bob")
    page = visit("usage")
    expect(page.get_by_role("row", name="Bob").get_by_role("cell")).to_have_text(
        [str(calls), re.compile(r"\d"), "Unknown"]
    )
    page.locator("button.column:enabled").last.click()
    expect(page.locator("caption")).not_to_contain_text("All 30 days")
    page.get_by_role("row", name="Bob").get_by_role("link").click()
    page.get_by_label("Tokens a day").fill("100")
    press(page, "Save budget")
    expect(page.get_by_text("Saved.")).to_be_visible()
    row(page, "Bob").click()
    say(page, "one more")
    card = page.get_by_role("group", name="Bob has spent a budget")
    expect(card).to_be_visible()
    assert len(server.model.requests) == 1
    press(card, "Continue")
    expect(said(page, "echo: one more")).to_be_visible()
    server.request("PUT", "/bots/bob/budget", owner=True)


def test_settings_are_saved_and_a_bad_one_is_refused(server, visit):
    page = visit("settings")
    page.get_by_label("Tokens for each bot and day", exact=True).fill("900m")
    server.configure(daily_usd=500)  # On another device.
    page.keyboard.press("Enter")
    expect(page.get_by_label("Tokens for each bot and day", exact=True)).to_have_value("900000000")
    expect(page.get_by_label("Dollars for each bot and day")).to_have_value("500")
    server.configure(daily_tokens=None, daily_usd=None)
    page.get_by_label("Public URL").fill("https://bots.example.org/under/a/path")
    page.keyboard.press("Enter")
    expect(page.get_by_text("Give an address with no path")).to_be_visible()
