"""Each system's main job, on whichever Hermes `programs` holds. `install(home)` adds the plugin to a home."""

import shutil
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import httpx

from retinue.scripted.home import offline_config, write_offline_home
from retinue.scripted.model import ScriptedModel
from tests.support.hermes import scratch_environment
from tests.support.server import Server, bot_of, dm, echo, plugin_call
from tests.telegram_stickers import gateway as gateways
from tests.telegram_stickers.fake_telegram import OWNER


def hermes(programs, home, *arguments):
    command, environment = [programs / "hermes", *arguments], scratch_environment(home)
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.run(command, env=environment, cwd=home, text=True, timeout=300, **pipes)


def bots(programs, folder, install, monkeypatch):
    def script(request):
        if request.prompt == "ask" and not request.tool_result:
            return dm("bob", "what is it?")
        return "forty-two" if bot_of(request) == "bob" else echo(request)

    with ScriptedModel(script) as model:
        server = Server(folder / "hermes", model)
        server.add_profile("default")
        install(server.home)
        server.command = [programs / "hermes", "retinue", "up"]
        server.start()
        try:
            for name in ("alice", "bob"):
                assert hermes(programs, server.home, "retinue", "bot", "new", name).returncode == 0
            assert hermes(programs, server.home, "retinue", "send", "alice", "ask", "--wait").returncode == 0
            assert ("@bob", "forty-two") in server.said("alice")
            assert "/static/" in httpx.get(f"{server.url}/signin").text
            routine = server.post("/bots/alice/routines", name="Report", prompt="Report", schedule="every 2h")
        finally:
            server.stop()
    # Without Retinue, what it made is still Hermes' own.
    shutil.rmtree(server.home / "plugins", ignore_errors=True)
    assert "Bot Chat" in hermes(programs, server.home, "-p", "alice", "sessions", "list").stdout
    assert routine["id"] in hermes(programs, server.home, "-p", "alice", "cron", "list").stdout


def stickers(programs, folder, install, monkeypatch):
    monkeypatch.setattr(gateways, "HERMES", programs / "hermes")
    with gateways.prepared_gateway(folder, gateways.UNPACED) as gateway:
        shutil.rmtree(gateway.home / "plugins")
        install(gateway.home)
        with gateway.running():
            gateway.ask(OWNER, "a sticker please", gateways.tool("send", sticker="facepalm"), "There.")
        assert len(gateway.stickers) == 1


def research(programs, folder, install, monkeypatch):
    (folder / "tea.html").write_text("<h1>Tea</h1><p>" + "Sencha is brewed at seventy degrees. " * 20)

    def script(request):
        url = f"http://127.0.0.1:{site.server_port}/tea.html"
        return request.tool_result or plugin_call(request, "telem_fetch", urls=[url])

    pages = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), pages) as site, ScriptedModel(script) as model:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        config = offline_config(model.url)
        config["security"]["allow_private_urls"] = True
        write_offline_home(home := folder / "hermes", config)
        install(home)
        said = hermes(programs, home, "chat", "-Q", "-q", "read it").stdout
        site.shutdown()
    assert "Sencha is brewed at seventy degrees" in said
