import io
import os
import re
import threading
import time
from pathlib import Path

import pytest
from PIL import Image
from playwright.sync_api import expect

from retinue.scripted.model import Refusal, Reply
from tests.retinue.web.browser import PHONE, composer, press, row, said, say
from tests.support.faults import locked
from tests.support.hermes import wait_for
from tests.support.server import bot_of, call, dm, echo, question

pytestmark = pytest.mark.hermes


def test_typing_wakes_the_bot_and_the_draft_survives_a_reload(server, visit):
    server.add_profile("sleeper")
    page = visit("chat/sleeper")
    expect(page.get_by_text("Write below to begin")).to_be_visible()
    assert "sleeper" not in server.workers()
    page.keyboard.type("half a thought")
    wait_for(lambda: "sleeper" in server.workers())
    page.reload()
    expect(composer(page)).to_have_value("half a thought")
    row(page, "Bob").click()
    expect(composer(page)).to_have_value("")
    expect(row(page, "sleeper")).to_contain_text("Draft: half a thought")


OTHER_TRY = """async () => {
  const { state, announce } = await import(new URL("state.js", document.querySelector("script").src));
  for (const live of state.live.values()) live.parts[0].text = "Another try.";
  announce("live");
}"""


def test_a_reply_streams_as_markdown_and_its_code_can_be_copied(server, visit):
    go_on = threading.Event()

    def pieces():
        yield from ["One.\n\nTwo 🙂.\n\nThree.\n\nA **bold**", " start"]
        go_on.wait(90)
        yield "\n\n```python\nprint('hi')\n```"

    server.model.script = lambda _: Reply(pieces())
    page = visit("chat/alice", permissions=["clipboard-read", "clipboard-write"])
    composer(page).fill("write code")
    page.keyboard.press("Enter")
    expect(page.locator(".live strong")).to_have_text("bold")
    expect(page.locator(".live p")).to_have_text(["One.", "Two 🙂.", "Three.", "A bold start"])
    expect(row(page, "Alice")).to_contain_text("Working…")
    page.route("**/web/growing?*", lambda route: route.abort())  # The server knows of no other try.
    page.evaluate(OTHER_TRY)
    expect(page.locator(".live p")).to_have_text(["Another try."])
    page.unroute("**/web/growing?*")
    page.reload()
    expect(page.locator(".live")).to_contain_text("A bold start")
    slow = []
    page.route("**/web/dress", lambda route: slow.append(route))
    go_on.set()
    expect(said(page, "A **bold** start")).to_be_visible()
    for route in slow:
        route.continue_()
    reply = said(page, "A bold start")
    expect(reply.locator("pre .nb")).to_have_text("print")
    expect(page.locator(".live")).to_have_count(0)
    expect(page.locator(".message", has_text="write code")).to_have_count(1)
    press(reply, "Copy")
    expect(reply.get_by_text("Copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()") == "print('hi')"


def test_stop_ends_a_turn_and_a_failed_one_can_be_retried(server, visit):
    ended = threading.Event()

    def endless():
        while not ended.wait(0.05):
            yield "more "

    server.model.script = lambda _: Reply(endless())
    page = visit("chat/alice")
    say(page, "go on for ever")
    expect(page.locator(".live")).to_contain_text("more")
    say(page, "and then this")
    expect(page.locator(".message", has_text="and then this")).to_contain_text("Queued")
    press(page, "Stop")
    expect(page.get_by_role("button", name="Stop", exact=True)).to_be_hidden()
    expect(page.locator(".notice").last).to_contain_text("Stopped.")
    assert (server.get("/status")["turns"], len(server.model.requests)) == ([], 1)
    ended.set()
    server.model.script = lambda _: Refusal(401, "Incorrect API key")
    say(page, "try this")
    failure = page.locator(".notice", has_text="refused the key")
    expect(failure).to_be_visible()
    server.model.script = echo
    press(failure, "Retry")
    expect(said(page, "echo: try this")).to_be_visible()
    expect(failure.get_by_role("button")).to_have_count(0)


def test_one_tap_on_a_phone_denies_a_command_and_the_card_clears_elsewhere(server, visit, tmp_path):
    (victim := tmp_path / "drafts").mkdir()
    phone, laptop = visit("chat/alice", **PHONE), visit("inbox")
    say(phone, f"run rm -rf {victim}")
    expect(laptop.locator(".ask pre")).to_have_text(f"rm -rf {victim}")
    expect(row(laptop, "Alice")).to_contain_text("Needs you")
    phone.get_by_role("button", name="Deny").tap()
    expect(laptop.get_by_text("Nothing needs you")).to_be_visible()
    server.settle()
    assert victim.exists()
    say(phone, f"run rm -rf {victim}")
    press(laptop, "Approve")
    wait_for(lambda: not victim.exists())
    expect(phone.locator(".ask")).to_have_count(0)
    expect(phone.locator(".tool-group .pill")).to_contain_text(["1 denied", "1 approved"])


def test_a_question_is_answered_with_one_of_its_choices(server, visit):
    server.model.script = lambda r: (
        echo(r) if r.tool_result else question(r, "Which tone?", ["Formal", "Warm"])
    )
    page = visit("chat/alice")
    say(page, "write a letter")
    press(page.get_by_role("group", name="Alice has a question"), "Warm")
    expect(said(page, re.compile(r'user_response": "Warm'))).to_be_visible()
    expect(page.locator(".sent", has_text="Which tone?")).to_contain_text("You: Warm")

    say(page, "and another")
    page.get_by_label("Which tone?").fill("half an ans")
    page.reload()
    expect(page.get_by_label("Which tone?")).to_have_value("half an ans")
    say(page, "Brisk")
    expect(page.locator(".sent", has_text="You: Brisk")).to_be_visible()


def test_the_context_panel_follows_each_turn(server, visit):
    usage = {"prompt_tokens": 50_000, "completion_tokens": 10, "total_tokens": 50_010}
    server.model.script = lambda _: Reply("Noted.", usage=usage)
    page = visit("chat/carol")
    press(page, "Context")
    say(page, "remember this")
    panel = page.get_by_role("complementary", name="Context")
    expect(panel).to_contain_text("25% full")
    expect(panel).to_contain_text("Tool definitions")


def test_tools_are_folded_and_a_file_that_the_bot_made_downloads(server, visit):
    command = "echo 'a,b' > 'my table.csv'"
    server.model.script = lambda r: (
        "See `my table.csv`." if r.tool_result else call("terminal", command=command)
    )
    page = visit("chat/bob")
    say(page, "make a table")
    with page.expect_download() as download:
        said(page, "See my table.csv").get_by_role("link", name="my table.csv").click()
    assert download.value.path().read_text() == "a,b\n"
    expect(page.get_by_text(command)).to_have_count(0)
    page.get_by_text("Used 1 tool").last.click()
    expect(page.get_by_text(command, exact=True)).to_be_visible()
    os.utime(server.profile("bob") / "workspace/my table.csv", (later := time.time() + 60, later))
    page.set_viewport_size({"width": 900, "height": 700})
    page.reload()
    expect(said(page, "See my table.csv")).to_contain_text("was changed after this message")
    press(page, "Files")
    expect(page.get_by_role("complementary", name="Files")).to_contain_text("my table.csv")
    page.go_back()
    expect(page.get_by_role("complementary", name="Files")).to_be_hidden()
    expect(composer(page)).to_be_visible()


def test_a_message_to_a_teammate_shows_its_delivery_and_leads_to_the_trace(server, visit):
    go_on = threading.Event()

    def script(request):
        if bot_of(request) == "bob":
            return "It is 42." if go_on.wait(90) else ""
        asking = "mentions" in request.prompt and not request.tool_result
        return dm("bob", "What is 6 x 7?") if asking else "noted"

    server.model.script = script
    page = visit("chat/alice")
    composer(page).press_sequentially("ask @B")
    page.keyboard.press("Enter")
    expect(composer(page)).to_have_value("ask @bob ")
    page.keyboard.press("Enter")
    sent = page.locator(".sent", has_text="What is 6 x 7?")
    expect(sent).to_contain_text("Delivered, working")
    expect(page.locator(".notice", has_text="Waiting for Bob")).to_be_visible()
    expect(page.get_by_role("button", name="Stop", exact=True)).to_be_visible()
    go_on.set()
    expect(sent).to_contain_text("Answered")
    expect(said(page, "It is 42.").locator(".byline")).to_contain_text("BobReply to Alice")
    expect(page.locator(".notice", has_text="Waiting for Bob")).to_have_count(0)
    expect(row(page, "Bob")).to_contain_text("It is 42.")
    expect(row(page, "Bob")).not_to_contain_text("unread")
    sent.get_by_role("link", name="Trace").click()
    nodes = [
        r"You →Alice\s*Done",
        r"Alice →Bob\s*Done.*It is 42.*110 tokens · cost unknown",
        r"Bob →Alice\s*Done",
    ]
    expect(page.locator(".node")).to_have_text([re.compile(node) for node in nodes])


GIVE_FILE = """(field, [how, name, content]) => {
  const files = new DataTransfer();
  files.items.add(new File([new Uint8Array(content)], name));
  const options = { bubbles: true, clipboardData: files, dataTransfer: files };
  field.dispatchEvent(new (how === "paste" ? ClipboardEvent : DragEvent)(how, options));
}"""


def test_pasted_and_dropped_files_reach_the_bot_and_a_large_one_is_refused(server, visit):
    Image.new("RGB", (30, 20), "red").save(png := io.BytesIO(), "PNG")
    page = visit("chat/alice")
    composer(page).evaluate(GIVE_FILE, ["drop", "film.mov", 21 << 20])
    expect(page.get_by_role("alert")).to_contain_text("film.mov is 21.0 MB, and the limit is 20 MB")
    composer(page).evaluate(GIVE_FILE, ["paste", "shot.png", list(png.getvalue())])
    composer(page).evaluate(GIVE_FILE, ["drop", "notes.txt", 5])
    say(page, "look at these")
    expect(said(page, "echo: look at these")).to_be_visible()
    expect(page.locator(".thread").get_by_alt_text("shot.png")).to_have_js_property("naturalWidth", 30)
    sent = str(server.model.requests[-1].messages[-1])
    assert "data:image/png" in sent
    assert "notes.txt" in sent


PASTE = """(field, length) => {
  const clipboardData = new DataTransfer();
  clipboardData.setData("text/plain", "x".repeat(length));
  field.dispatchEvent(new ClipboardEvent("paste", { clipboardData }));
}"""
FILL_STORAGE = """() => {
  for (let size = 1 << 22; size; size >>= 1) {
    try { localStorage.setItem(size, "x".repeat(size)); } catch {}
  }
}"""


def test_slow_uploads_and_full_storage_lose_nothing(server, visit):
    page, held = visit("chat/alice"), []
    page.route("**/api/uploads?*", lambda route: held.append(route))

    def attach(name):
        with page.expect_request("**/api/uploads?*"):
            composer(page).evaluate(GIVE_FILE, ["drop", name, 5])
        expect(page.locator(".attachments .spinner")).to_be_visible()

    attach("early.txt")
    for title in ("Bob", "Alice"):
        row(page, title).click()
        expect(page.get_by_role("heading", level=1)).to_have_text(title)
    composer(page).fill("typed meanwhile")
    held.pop().continue_()
    expect(page.get_by_role("button", name="Remove early.txt")).to_be_visible()
    page.reload()
    attach("broken.txt")
    press(page, "Send")
    expect(page.locator(".message", has_text="typed meanwhile")).to_contain_text("Uploading…")
    held.pop().abort()
    expect(row(page, "Alice")).to_contain_text("A message was not sent")
    press(page, "Edit")
    attach("late.txt")
    press(page, "Send")
    say(page, "sent second")
    held.pop().continue_()
    expect(said(page, "echo: sent second")).to_be_visible()
    assert re.findall(r"\w+\.txt", server.model.requests[-2].prompt) == ["early.txt", "late.txt"]

    page.unroute("**/api/uploads?*")
    page.evaluate(FILL_STORAGE)
    composer(page).evaluate(PASTE, 200_001)
    say(page, "a long paste")
    expect(said(page, "echo: a long paste")).to_be_visible()
    assert Path(re.search(r"/\S+pasted.txt", server.model.requests[-1].prompt)[0]).stat().st_size == 200_001


def test_text_stays_text_and_no_image_loads_by_itself(server, visit):
    markup = "<img src=/x onerror=\"document.title='ran'\">"
    server.model.script = lambda _: f"{markup} [go](javascript:alert(1)) ![pixel]({server.model.url}/p.png)"
    page, fetched = visit("chat/alice"), []
    page.on("request", lambda request: fetched.append(request.url))
    say(page, f"<b>mine</b> {markup}")
    reply = said(page, "pixel")
    expect(reply).to_contain_text(markup)
    expect(reply.locator(".markdown a")).to_have_text(["pixel (open the image at 127.0.0.1)"])
    expect(said(page, f"<b>mine</b> {markup}")).to_be_visible()
    expect(row(page, "Alice")).to_contain_text("<img")
    assert not [url for url in fetched if url.endswith(("/x", "p.png"))]


def test_another_session_is_started_found_again_and_continued(server, visit):
    page = visit("chat/bob")
    composer(page).press_sequentially("/ses")
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    press(page, "New session")
    expect(page.get_by_text("separate from the Bot Chat")).to_be_visible()
    say(page, "a side topic")
    expect(said(page, "echo: a side topic")).to_be_visible()
    page.get_by_role("link", name="Back to the Bot Chat").click()
    expect(said(page, "a side topic")).to_have_count(0)
    page.get_by_role("button", name="a side topic").click()
    expect(said(page, "echo: a side topic")).to_be_visible()
    say(page, "more on it")
    expect(said(page, "echo: more on it")).to_be_visible()
    assert "a side topic" in str(server.model.requests[-1].messages)
    say(page, "run rm -rf ./aside")
    expect(page.locator(".ask")).to_be_visible()
    row(page, "Bob").click()
    page.get_by_role("link", name="Open the inbox").click()
    expect(page.locator(".ask pre")).to_have_text("rm -rf ./aside")


def test_a_draft_follows_a_renamed_bot_and_a_namesake_of_a_deleted_one_gets_none(server, visit):
    server.add_profile("first")
    server.ask("first", "hello")
    page = visit("chat/first")
    composer(page).fill("half a thought")
    server.profile("first").rename(server.profile("second"))
    expect(page).to_have_url(re.compile("#/chat/second$"))
    expect(composer(page)).to_have_value("half a thought")
    address = page.url
    page.goto("about:blank")
    server.request("DELETE", "/bots/second")
    server.hermes("profile", "create", "second", "--no-alias", "--no-skills")
    page.goto(address)
    expect(page.get_by_text("Write below to begin")).to_be_visible()
    expect(composer(page)).to_have_value("")


def test_a_banner_says_why_nothing_can_be_saved_and_the_message_goes_afterwards(server, visit):
    page = visit("chat/alice")
    with locked(server.home / "retinue/retinue.db"):
        composer(page).fill("patience")
        composer(page).press("Enter")
        expect(page.locator("#connection")).to_contain_text("Another program has locked")
    expect(page.get_by_text("echo: patience").last).to_be_visible()
    expect(page.locator("#connection")).to_be_empty()
