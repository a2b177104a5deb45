import re
import subprocess

import pytest
import qrcode
from playwright.sync_api import expect

from retinue.hermes.documents import read_env
from retinue.scripted.home import write_offline_home
from retinue.scripted.model import Refusal, ScriptedModel
from tests.retinue.web.browser import PHONE, composer, press, said, say
from tests.retinue.web.proxy import Proxy
from tests.support.hermes import BIN, wait_for
from tests.support.server import PASSWORD, Server, echo, quiet_config

pytestmark = pytest.mark.hermes
KEY = "nvapi-0123456789"


def set_password(page, link):
    page.goto(link)
    page.get_by_label("New password").fill(PASSWORD)
    page.get_by_label("Once more").fill(PASSWORD)
    press(page, "Continue")


@pytest.fixture
def page(browser):
    with browser.new_context(ignore_https_errors=True, **PHONE) as context:
        context.set_default_timeout(90_000)
        yield context.new_page()


def test_the_first_visit_sets_a_password_and_connects_a_model_by_url_or_by_key(page, tmp_path):
    with ScriptedModel(lambda _: Refusal(401, "Incorrect API key")) as model:
        server = Server(tmp_path / "hermes", model)
        write_offline_home(server.home, {k: v for k, v in quiet_config(model.url).items() if k != "model"})
        (server.home / ".env").write_text(f"NVIDIA_BASE_URL={model.url}\n")
        server.start()
        try:
            set_password(page, server.link)
            expect(page.get_by_text("Your bots need a model")).to_be_visible()
            page.get_by_text("Login", exact=True).click()
            expect(page.get_by_text("hermes auth add")).to_be_visible()
            page.get_by_text("Local URL").click()
            page.get_by_role("textbox", name="URL").fill(model.url)
            press(page, "Test and connect")
            expect(page.get_by_role("alert")).to_contain_text("refused the key")
            model.script = echo
            press(page, "Test and connect")
            expect(page.get_by_role("heading", name="scripted is connected")).to_be_visible()
            assert server.get("/model")["connected"]
            expect(page.locator(".demo")).to_have_count(0)

            page.reload()
            expect(page.get_by_role("radio", name="Local URL")).to_be_checked()
            page.get_by_text("API key").click()
            page.get_by_label("Provider").select_option("nvidia")
            page.get_by_label("Key", exact=True).fill(f" {KEY} ")
            page.get_by_label("Model").fill("chosen")
            page.get_by_text("Login", exact=True).click()
            page.get_by_text("API key").click()
            press(page, "Test and connect")
            expect(page.get_by_role("heading", name="chosen is connected")).to_be_visible()
            assert model.requests[-1].key == read_env(server.home / ".env")["NVIDIA_API_KEY"] == KEY
            page.reload()
            expect(page.get_by_label("Model")).to_have_value("chosen")
        finally:
            server.stop()


def test_the_demo_says_on_every_page_that_its_model_is_scripted(page, tmp_path):
    demo = Server(tmp_path / "hermes", None)
    command = [BIN / "retinue", "demo", "--port", "0"]
    with subprocess.Popen(command, env=demo.environment, stdout=subprocess.PIPE, text=True) as process:
        try:
            link = next(line.strip() for line in process.stdout if "/signin" in line)
            page.goto(link)
            expect(page.get_by_text("The model is scripted")).to_be_visible()
            set_password(page, link)
            page.get_by_role("link", name="Writer").click()
            expect(composer(page)).to_be_visible()
            expect(page.get_by_text("The model is scripted")).to_be_in_viewport()
        finally:
            process.terminate()


def test_a_link_to_a_chat_leads_there_after_signing_in(server, page):
    page.goto(f"{server.url}/#/chat/bob")
    page.get_by_label("Password").fill("not the one")
    press(page, "Sign in")
    expect(page.get_by_role("alert")).to_contain_text("not the password")
    page.get_by_label("Password").fill(PASSWORD)
    press(page, "Sign in")
    expect(page.get_by_role("heading", name="Bob", level=1)).to_be_visible()


def test_a_signed_out_device_asks_for_the_password_in_place_and_keeps_its_chat(server, visit):
    for device in server.get("/devices")["devices"]:
        server.request("DELETE", f"/devices/{device['id']}", owner=True)
    phone, laptop = visit("chat/alice", **PHONE), visit("settings")
    composer(phone).fill("still here")
    laptop.get_by_role("button", name="Sign out").first.click()
    press(laptop.get_by_role("dialog"), "Sign out")
    phone.get_by_role("dialog").get_by_label("Password").fill(PASSWORD)
    press(phone, "Sign in")
    press(phone, "Send")
    expect(said(phone, "echo: still here")).to_be_visible()
    laptop = visit("settings")
    press(laptop, "Change the password")
    for label in ("Present password", "New password", "Once more"):
        laptop.get_by_label(label).fill(PASSWORD)
    press(laptop, "Change")
    expect(phone.get_by_role("dialog", name="Sign in again")).to_be_visible()
    expect(laptop.get_by_role("button", name="Sign out")).to_have_count(1)


def test_the_app_can_be_installed(visit):
    page = visit("chat/alice")
    expect(composer(page)).to_be_visible()
    devtools = page.context.new_cdp_session(page)
    errors = devtools.send("Page.getInstallabilityErrors")["installabilityErrors"]
    assert {error["errorId"] for error in errors} <= {"in-incognito"}
    assert '"standalone"' in devtools.send("Page.getAppManifest")["data"]


def test_the_offline_page_finds_its_way_back_to_a_chat(visit):
    page = visit("chat/alice")
    page.evaluate("navigator.serviceWorker.ready")
    page.context.set_offline(True)
    page.reload()
    expect(page.get_by_role("heading", name="Retinue cannot be reached")).to_be_visible()
    page.context.set_offline(False)
    expect(composer(page)).to_be_visible()


@pytest.fixture
def proxy(server, tmp_path):
    with Proxy(server, tmp_path) as proxy:
        server.configure(public_url=proxy.url)
        yield proxy
    server.configure(public_url=None)


def test_a_phone_signs_in_once_by_qr_code_through_an_https_proxy(visit, proxy, page):
    laptop = visit("settings")
    press(laptop, "Add a phone")
    link = laptop.locator("dialog code").inner_text()
    (code := qrcode.QRCode()).add_data(link)
    dark = {(x, y) for y, line in enumerate(code.get_matrix()) for x, square in enumerate(line) if square}
    drawn = re.findall(r"M(\d+) (\d+)", laptop.locator(".qr path").get_attribute("d"))
    assert {(int(x), int(y)) for x, y in drawn} == dark
    assert link.startswith(f"{proxy.url}/signin#")
    page.goto(link)
    expect(page.get_by_role("link", name="Alice").first).to_be_visible()
    assert page.context.cookies()[0]["secure"]
    page.context.clear_cookies()
    page.goto(link)
    expect(page.get_by_text("already been used")).to_be_visible()


def test_after_a_lost_connection_nothing_is_missing_or_doubled(server, proxy, page):
    page.goto(server.post("/signin-links", owner=True)["link"])
    page.wait_for_url(f"{proxy.url}/")
    page.goto(f"{proxy.url}/#/chat/bob")
    expect(composer(page)).to_be_visible()
    # The server takes this one, but the phone hears neither its answer nor its event.
    proxy.cut_at = b"lost 1"
    say(page, "lost 1")
    expect(page.get_by_text("Not connected")).to_be_visible()
    wait_for(lambda: ("@bob", "echo: lost 1") in server.said("bob"))
    server.ask("bob", "lost 2")
    say(page, "lost 3")
    expect(page.locator(".message", has_text="lost 3")).to_contain_text("Will be sent")
    proxy.cut = False
    texts = [f"{echoed}lost {number}" for number in (1, 2, 3) for echoed in ("", "echo: ")]
    expect(page.locator(".bubble > :first-child", has_text="lost ")).to_have_text(texts)
    expect(page.get_by_text("Not connected")).to_be_hidden()
    assert [request.prompt for request in server.model.requests] == texts[::2]


SET_HIDDEN = """(hidden) => {
  Object.defineProperty(document, "hidden", { value: hidden, configurable: true });
  document.dispatchEvent(new Event("visibilitychange"));
}"""


def test_a_page_that_slept_catches_up_and_left_its_chat_unread_meanwhile(server, visit):
    page = visit("chat/bob", **PHONE)
    say(page, "before sleep")
    expect(said(page, "echo: before sleep")).to_be_visible()
    with page.expect_event("requestfailed", lambda request: "/events" in request.url):
        page.evaluate(SET_HIDDEN, True)
    server.ask("bob", "during sleep")
    assert server.get("/bots/bob")["unread"] == 1
    page.evaluate(SET_HIDDEN, False)
    expect(said(page, "during sleep")).to_have_count(2)
    wait_for(lambda: not server.get("/bots/bob")["unread"])
    page.route("**/api/traces*", lambda route: route.abort(), times=1)
    page.goto("/#/activity")
    expect(page.get_by_text("That did not load")).to_be_visible()
    page.evaluate(SET_HIDDEN, False)
    expect(page.locator(".page .row").first).to_contain_text("during sleep")
