import pytest
from playwright.sync_api import expect

from retinue.scripted.model import ScriptedModel
from tests.retinue.machines.network import has_peer_command
from tests.retinue.web.browser import choose, composer, press, row, said, say
from tests.support.gateway import KEY, RESEARCHERS_KEY, running_gateway
from tests.support.server import PASSWORD, call, echo, serving
from tests.support.ssh import SSHD

pytestmark = pytest.mark.hermes


@pytest.fixture(scope="module")
def homelab(tmp_path_factory, web_server):
    with serving(tmp_path_factory.mktemp("homelab")) as homelab:
        meta = "ui_meta: {hermes-bots: {title: Scout}}"
        homelab.add_profile("alice", {"approvals": {"mode": "manual"}}, **{"profile.yaml": meta})
        homelab.request("PATCH", "/bots/default", model="the-model-of-homelab")
        yield homelab
        web_server.http.delete("/machines/homelab")


def grant(page, what):
    press(page, "Grant a key")
    page.get_by_role("textbox", name="Machine").fill("laptop")
    page.get_by_label("What it may do").select_option(label=what)
    press(page, "Grant")
    key = page.locator("dialog code").inner_text()
    page.keyboard.press("Escape")
    return key


def connect(page, homelab, opener, keys):
    press(page, opener)
    form = page.get_by_role("dialog")
    if form.get_by_label("Name").is_editable():
        form.get_by_label("Name").fill("homelab")
    form.get_by_role("textbox", name="URL").fill(homelab.url)
    form.get_by_text("Keys", exact=True).click()
    for label, key in keys.items():
        form.get_by_label(label).fill(key)
    press(form, "Connect")
    expect(form).to_have_count(0)


def test_another_machines_bots_are_reached_made_and_missed(server, homelab, visit, tmp_path):
    page, there = visit("machines"), visit("machines", at=homelab)
    connect(page, homelab, "Add a machine", {"Message key": grant(there, "May message bots")})
    expect(page.get_by_role("group", name="homelab")).to_contain_text("need a manage key")
    connect(page, homelab, "Change address or keys", {"Manage key": grant(there, "May manage bots")})
    expect(page.get_by_text("Not available there")).to_have_count(0)

    row(page, "Bob").click()
    composer(page).press_sequentially("@scou")
    page.keyboard.press("Tab")
    expect(composer(page)).to_have_value("@alice-homelab ")
    composer(page).clear()

    (victim := tmp_path / "drafts").mkdir()
    row(page, "Scout homelab").click()
    expect(page.get_by_text("No routines yet")).to_be_visible()
    homelab.model.script = lambda r: (
        echo(r) if r.tool_result else call("terminal", command=f"rm -rf {victim}")
    )
    say(page, "tidy up")
    press(page.get_by_role("group", name="Scout on homelab wants to run a command"), "Approve")
    page.get_by_label("Password of Retinue on homelab").fill(PASSWORD)
    assert victim.exists()
    press(page, "Unlock")
    expect(said(page, "result:")).to_be_visible()
    assert not victim.exists()

    homelab.model.script = echo
    choose(page, "New", "New Agent")
    page.get_by_label("Name", exact=True).fill("Ranger")
    page.get_by_label("Create on").select_option("homelab")
    theirs = homelab.get("/bots/default")["model"]
    assert theirs != server.get("/bots/default")["model"]
    expect(page.get_by_label("Model", exact=True)).to_have_attribute("placeholder", theirs)
    press(page, "Create")
    expect(said(page, "Hello, I am ranger.")).to_contain_text("Ranger on homelab")
    assert homelab.profile("ranger").exists()

    room = server.post("/rooms", name="Far", members=["bob", "ranger@homelab"])["id"]
    page.goto(f"/#/chat/{room}")
    homelab.model.script = lambda _: "Here, from afar."
    say(page, "@ranger are you there?")
    expect(page.locator(".member")).to_have_text(["BobNot addressed", "Ranger on homelabReplied"])
    homelab.model.script = echo

    row(page, "Ranger homelab").click()
    homelab.stop()
    expect(row(page, "Ranger homelab")).to_contain_text("Offline · Last seen")
    say(page, "when you are back")
    expect(page.locator(".message", has_text="when you are back")).to_contain_text("waits on disk")
    homelab.restart()
    expect(said(page, "echo: Message from a person")).to_be_visible()

    for scope in ("manage", "message"):
        homelab.request("DELETE", f"/keys/laptop/{scope}")
    expect(page.get_by_text("what you send fails")).to_be_visible()
    say(page, "and now?")
    page.get_by_role("link", name="Connect homelab again").click()
    press(page.get_by_role("group", name="homelab"), "Remove…")
    expect(page.get_by_role("dialog")).to_contain_text("The room Far loses Ranger on homelab.")
    press(page.get_by_role("dialog"), "Remove")
    page.goto(f"/#/chat/{room}")
    expect(page.get_by_text("ranger@homelab is no longer on the team")).to_be_visible()


@pytest.mark.skipif(not SSHD, reason="OpenSSH's server is not installed")
def test_a_machine_is_added_over_ssh(server, homelab, visit, ssh_folder):
    homelab.environment["PATH"] = f"{ssh_folder}:{homelab.environment['PATH']}"
    homelab.stop()
    page = visit("machines", at=homelab.restart())
    press(page, "Add a machine")
    form = page.get_by_role("dialog")
    form.get_by_label("Name").fill("attic")
    form.get_by_text("Over SSH").click()
    form.get_by_label("SSH host").fill("stranger")
    form.get_by_label("URL on that host").fill(server.url)
    form.get_by_label("Password of Retinue there").fill(PASSWORD)
    press(form, "Connect")
    expect(form.get_by_role("alert")).to_contain_text("Permission denied")
    form.get_by_label("SSH host").fill("attic")
    press(form, "Connect")
    expect(page.get_by_role("group", name="attic")).to_contain_text("OnlineSSH attic")
    press(page, "Change address or keys")
    expect(form.get_by_label("SSH host")).to_have_value("attic")
    row_link = row(page, "Carol attic").get_attribute("href")
    page.goto(f"/{row_link}")
    say(page, "through the tunnel")
    expect(said(page, "echo: Message from a person")).to_be_visible()
    assert "through the tunnel" in server.model.requests[-1].prompt


def test_hermes_without_retinue_is_added_with_its_key_and_its_bots_by_name(server, visit, tmp_path):
    with ScriptedModel(echo) as model, running_gateway(tmp_path / "hermes", model) as url:
        page = visit("machines")
        form, cloud = page.get_by_role("dialog"), page.get_by_role("group", name="cloud")

        def add(label, secret):
            form.get_by_label("Name").fill("cloud")
            form.get_by_role("textbox", name="URL").fill(url)
            form.get_by_label(label).fill(secret)
            press(form, "Connect")

        press(page, "Add a machine")
        add("Password of Retinue there", KEY)
        expect(form.get_by_role("alert")).to_contain_text("API_SERVER_KEY")
        form.get_by_text("Keys", exact=True).click()
        add("Message key", KEY)
        expect(cloud).to_contain_text("Not available there")
        press(page, "Add a machine")
        add("Password of Retinue there", "another machine's")
        expect(form.get_by_role("alert")).to_contain_text("Choose another name")
        press(form, "Close")
        press(cloud, "Add one of its bots")
        form.get_by_label("Profile name").fill("researcher")
        form.get_by_label("Its API_SERVER_KEY").fill(RESEARCHERS_KEY if has_peer_command() else "")
        press(form, "Add")
        row(page, "researcher cloud").click()
        say(page, "three hearts?")
        expect(said(page, "echo:")).to_be_visible()
        assert "You study octopuses." in model.requests[-1].system
        page.goto("/#/machines")
        press(cloud, "Remove…")
        press(form, "Remove")
        expect(row(page, "researcher cloud")).to_have_count(0)
