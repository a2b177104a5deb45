import random
import re
from contextlib import closing

import pytest
from playwright.sync_api import expect

from retinue.store.database import Database
from tests.retinue.web.browser import press, said

pytestmark = pytest.mark.hermes


def room_with(server, name, texts):
    """An empty text stands for the use of a tool."""
    room = server.post("/rooms", name=name, members=["alice", "bob"])["id"]
    with closing(Database(server.home / "retinue/retinue.db")) as db, db.transaction():
        for number, text in enumerate(texts):
            entry = {"chat": room, "role": "assistant", "author": "@bob", "text": text, "data": "{}"}
            if not text:
                entry |= {"role": "tool", "data": '{"name": "terminal", "arguments": "{}"}'}
            db.insert("entries", entry | {"at": 1e9 + number})
    return room


@pytest.fixture(scope="module")
def long_chat(web_server):
    notes = (f"note {number}." + " The octopus escaped." * (number == 70) for number in range(400))
    return room_with(web_server, "Archive", notes)


def test_pages_of_long_messages_are_short_and_join_without_a_gap(server):
    chance = random.Random(5)
    texts = [f"{number} " + "x" * chance.choice([1, 1, 1, 9000, 40_000]) for number in range(60)]
    room = room_with(server, "Essays", texts)

    def read(edge, place, goes_on, query=""):
        pages = [server.get(f"/web/chat?id={room}{query}")]
        while pages[-1][goes_on]:
            pages.append(server.get(f"/web/chat?id={room}&{edge}={pages[-1]['entries'][place]['id']}"))
        return [page["entries"] for page in pages]

    pages = read("before", 0, "more")
    entries = [entry for page in reversed(pages) for entry in page]
    assert [entry["text"] for entry in entries] == texts
    assert max(sum(len(entry["text"]) for entry in page) for page in pages) < 70_100
    for wanted in entries[::7]:
        first, *later = read("after", -1, "newer", f"&at={wanted['id']}")
        assert wanted in first
        assert [entry for page in (first, *later) for entry in page] == entries[entries.index(first[0]) :]


def scroll_until(page, edge, text):
    """Returns the numbers of the notes that are then on the page."""
    scroller = page.get_by_role("region", name="Messages")
    while not said(page, text).count():
        scroller.evaluate(f"(element) => element.scrollTo(0, {edge})")
    return [int(number) for number in re.findall(r"note (\d+)\.", scroller.inner_text())]


def test_older_history_loads_on_scrolling_without_moving_the_view(visit, long_chat):
    page = visit(f"chat/{long_chat}")
    expect(said(page, "note 399.")).to_be_in_viewport()
    expect(said(page, "note 359.")).to_have_count(0)
    for oldest in range(360, 0, -40):
        older = f"note {oldest - 1}."
        scroll_until(page, f"element.textContent.includes('{older}') ? element.scrollTop : 0", older)
        expect(said(page, f"note {oldest}.")).to_be_in_viewport()
    assert scroll_until(page, 0, "note 0.") == list(range(300))
    press(page, "Go to the newest message")
    expect(said(page, "note 399.")).to_be_in_viewport()


def test_search_opens_an_old_message_from_which_the_chat_reads_on(visit, long_chat):
    page = visit("chat/alice")
    page.get_by_role("searchbox").fill("OCTOP escaped")
    page.locator("a.hit").click()
    expect(said(page, "The octopus escaped")).to_be_in_viewport()
    assert scroll_until(page, 1e9, "note 399.") == list(range(100, 400))


def test_search_lands_on_the_word_in_a_long_reply(server, visit):
    server.model.script = lambda _: "\n\n".join(["Filler."] * 20 + ["A crème brûlée."] + ["More."] * 150)
    server.ask("carol", "go on")
    page = visit("")
    page.get_by_role("searchbox").fill('"creme brulee"')
    page.locator(".hit mark", has_text="crème brûlée").click()
    expect(page.locator(".found p", has_text="brûlée")).to_be_in_viewport()


def test_hundreds_of_tools_in_a_row_fold_into_one_line_between_their_messages(server, visit):
    page = visit(f"chat/{room_with(server, 'Workshop', ['Starting.', *[''] * 400, 'Finished.'])}")
    expect(page.locator(".message")).to_contain_text(["Starting.", "Used 400 tools", "Finished."])
