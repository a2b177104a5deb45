"""Chromium, kept on loopback, and signed in to a test's server."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

LAPTOP = {"viewport": {"width": 1440, "height": 900}}
PHONE = {"viewport": {"width": 390, "height": 844}, "is_mobile": True, "has_touch": True}
# Stands for a reverse proxy's name. No other name resolves.
PUBLIC_HOST = "bots.test"
_FLAGS = [
    f"--host-resolver-rules=MAP {PUBLIC_HOST} 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
]


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=_FLAGS)


def signed_in(browser, server, **options):
    """A new browser context that has signed in with a one-use link."""
    context = browser.new_context(**{"base_url": server.url, "locale": "en-US"} | LAPTOP | options)
    code = server.post("/signin-links", owner=True)["link"].partition("#")[2]
    assert context.request.post("/api/signin", data={"code": code}).ok
    return context
