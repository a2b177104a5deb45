import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.retinue.web.browser import LAPTOP, PHONE, press
from tests.support.server import bot_of, call, dm, question

pytestmark = pytest.mark.hermes

RICH = (
    "# Plan\n\n| a | b |\n|-|-:|\n| 1 | 2 |\n\n```python\n# why\ndef f(): return 'x', 1\n```\n\nhttps://a.org"
)


def script(request):
    if bot_of(request) == "bob":
        return question(request, "Which tone?", ["Formal", "Warm"])
    if request.prompt == "risky":
        return call("terminal", command="rm -rf ./old")
    return RICH if request.tool_result else dm("bob", "Help me.")


def findings(page):
    expect(page.locator(".loading")).to_have_count(0)
    assert page.evaluate(
        "[...document.querySelectorAll('html, .scroll')].every((e) => e.scrollWidth <= e.clientWidth)"
    )
    violations = Axe().run(page).response["violations"]
    serious = [found for found in violations if found["impact"] in ("serious", "critical")]
    return [
        (found["id"], node["html"], node["failureSummary"]) for found in serious for node in found["nodes"]
    ]


@pytest.mark.parametrize("device", [LAPTOP, PHONE | {"color_scheme": "dark"}], ids=["laptop", "dark phone"])
def test_no_screen_overflows_or_has_a_serious_finding(server, visit, device):
    server.model.script = script
    first = server.until(server.send("alice", "plan it"))
    server.until(server.send("alice", "risky"), "waiting")
    room = server.post("/rooms", name=f"Room {first['id']}", members=["alice", "carol"])["id"]
    screens = {
        "": "a.row",
        "inbox": ".ask form",
        "chat/alice": ".ask",
        f"chat/{room}": ".member",
        f"room/{room}": ".choice",
        f"trace/{first['id']}": ".node",
        "activity": ".page .row",
        "routines": ".page .symbol",
        "usage": ".chart",
        "connect": ".segments",
        "machines": ".symbol",
        "bot/alice": ".switch:visible",
        "settings": ".page .switch-row",
    }
    page = visit("", **device)
    for screen, sign in screens.items():
        page.goto(f"/#/{screen}")
        expect(page.locator(sign).first).to_be_visible()
        assert not findings(page), screen
    press(page, "Add a phone")
    expect(page.locator(".qr")).to_be_visible()
    assert not findings(page)
    page.keyboard.press("Escape")
    page.keyboard.press("Control+k")
    expect(page.get_by_role("listbox", name="Places")).to_be_visible()
    assert not findings(page)
    page.context.clear_cookies()
    page.goto("/signin")
    expect(page.get_by_label("Password")).to_be_visible()
    assert not findings(page)
