"""A new user's day with all three systems, from an empty home, by the commands that the manual gives."""

import pytest
from playwright.sync_api import expect

from retinue.hermes.documents import edit_yaml
from retinue.scripted.home import write_offline_home
from retinue.scripted.model import ScriptedModel
from tests.retinue.web.browser import PHONE, chromium, said, say, signed_in
from tests.support.hermes import wait_for
from tests.support.server import PASSWORD, Server, bot_of, dm, echo, plugin_call, quiet_config
from tests.telegram_stickers.fake_telegram import OWNER, TOKEN, FakeTelegram
from tests.telem_web.servers import KEY, Telem, row

pytestmark = pytest.mark.hermes
PAGE, FACT = "http://127.0.0.1:9/octopus", "An octopus has three hearts."


def script(request):
    prompt, result, bot = request.prompt, request.tool_result, bot_of(request)
    if "Find today's fact" in prompt:
        if result is None:
            return plugin_call(request, "telem_search", queries=["octopus hearts"])
        if 'source="telem_search"' in result and PAGE in result:
            return plugin_call(request, "telem_fetch", urls=[PAGE])
        return f"Today: {FACT}" if FACT in result else result
    if "What did you find" in prompt:
        return next((FACT for message in request.messages if FACT in str(message["content"])), "Nothing.")
    if "Write it up" in prompt:
        return "Asked." if result else dm("researcher", "What did you find?")
    if "Is it ready" in prompt or "Please check" in prompt:
        return {"writer": "@reviewer Please check it.", "reviewer": "It is sound."}.get(bot, "[SILENT]")
    if "New in the room" in prompt:
        return "[SILENT]"
    if "I forgot my keys" in prompt:
        return "Again?" if result else plugin_call(request, "telegram_sticker_send", sticker="facepalm")
    return f"Draft: {FACT}" if FACT in prompt else echo(request)


def test_a_day(tmp_path):
    with ScriptedModel(script) as model, Telem() as telem, FakeTelegram() as telegram:
        telem.results, telem.pages = {"exa": [row(PAGE)]}, {PAGE: FACT}
        server = Server(tmp_path / "hermes", model)
        config = quiet_config(model.url)
        config["security"]["allow_private_urls"] = True
        write_offline_home(server.home, config)
        server.start().set_password()
        try:
            live(server, telem, telegram)
        finally:
            server.stop()


def live(server, telem, telegram):
    def retinue(*words, input=""):
        done = server.cli(*words, input=input, RETINUE_PASSWORD=PASSWORD)
        assert done.returncode == 0, done.stderr
        return done.stdout

    for name, job in {"Researcher": "Finds sources", "Writer": "Writes", "Reviewer": "Checks drafts"}.items():
        retinue("bot", "new", name, "--description", job)
    server.settle()
    (server.home / ".env").write_text(f"TELEM_API_KEY={KEY}\nTELEM_BASE_URL={telem.url}\n")
    retinue("research", "researcher", "on")
    retinue("routine", "new", "researcher", "Morning", "every weekday at 8am", "Find today's fact.")
    assert FACT in retinue("routine", "run", "researcher", "Morning")
    assert [request.path for request in telem.requests] == ["/v1/interactions", "/v1/fetch"]

    server.settle()
    assert f"Draft: {FACT}" in retinue("send", "writer", "Write it up with @researcher", "--wait")
    retinue("room", "new", "Desk", "researcher", "writer", "reviewer")
    assert "It is sound." in retinue("room", "send", "Desk", "@writer Is it ready?")

    # Only the stand-in's address is not a user's step.
    with edit_yaml(server.profile("writer") / "config.yaml") as config:
        extra = {"base_url": f"{telegram.url}/bot", "fallback_ips": ["100.64.0.1"]}
        config["platforms"] = {"telegram": {"extra": extra}}
    retinue("stickers", "writer", "on")
    retinue("telegram", "on", "writer", "--user", str(OWNER), input=TOKEN)
    telegram.receive(OWNER, "I forgot my keys")
    wait_for(lambda: any("Again" in sent["text"] for sent in telegram.accepted("sendMessage")))
    assert len(telegram.sent_uids()) == 1
    assert "Desk" in retinue("trace")

    with chromium() as browser:
        page = signed_in(browser, server, **PHONE).new_page()
        page.goto("/#/chat/researcher")
        expect(said(page, f"Today: {FACT}")).to_be_visible()
        say(page, "Thanks")
        expect(said(page, "echo: Thanks")).to_be_visible()
    assert server.get("/inbox")["items"] == []
