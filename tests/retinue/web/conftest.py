from contextlib import ExitStack

import pytest
from playwright.sync_api import expect

from tests.retinue.web.browser import chromium, signed_in
from tests.support.server import serving

PATIENCE = 90_000
expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="module")
def browser():
    """Not for the session: Playwright keeps an event loop running, beside which no other can start."""
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="session")
def web_server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("web")) as server:
        for name in ("alice", "bob", "carol"):
            meta = f"ui_meta: {{hermes-bots: {{title: {name.title()}}}}}"
            server.add_profile(name, {"approvals": {"mode": "manual"}}, **{"profile.yaml": meta})
        server.configure(awake_bots=6)
        yield server


@pytest.fixture
def server(web_server):
    """With the bots Alice, Bob and Carol."""
    yield web_server
    web_server.reset()
    for item in web_server.get("/inbox")["items"]:
        web_server.http.post(f"/inbox/{item['id']}", json={"action": item["actions"][-1]})


@pytest.fixture
def visit(browser, server):
    """Opens a screen on a new device. A script error or a breach of the security policy fails the test."""
    faults = []

    def visit(screen, at=server, **options):
        context = stack.enter_context(signed_in(browser, at, **options))
        context.set_default_timeout(PATIENCE)
        page = context.new_page()
        page.on("pageerror", lambda error: error.name == "Error" or faults.append(error.stack))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.goto(f"/#/{screen}")
        return page

    with ExitStack() as stack:
        yield visit
    assert not faults
