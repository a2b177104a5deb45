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
    "--use-fake-device-for-media-stream",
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


def composer(page):
    return page.locator(".composer textarea")


def say(page, text):
    composer(page).fill(text)
    page.get_by_role("button", name="Send", exact=True).click()


def said(page, text):
    """The finished messages that hold the text."""
    return page.locator(".message:not([data-entry=''])[data-entry]").filter(has_text=text)


def row(page, title):
    return page.locator("#sidebar a.row:not(.hit)").filter(has=page.get_by_text(title, exact=True))


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def choose(page, opener, item):
    press(page, opener)
    page.get_by_role("menuitem", name=item).click()
