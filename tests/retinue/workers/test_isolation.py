"""Eight bots in a turn at once, each with a canary in everything that is its own."""

import json
import re
import ssl
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.mcp_server import HAS_MCP, MCP_SERVER
from tests.support.server import bot_of, call, quiet_config, serving

pytestmark = pytest.mark.hermes
BOTS = [f"bot{letter}" for letter in "abcdefgh"]

# Its hook says which sites a new client trusts, after another client was told to trust them all.
PLUGIN = """
import os, ssl, certifi, httpx

def trusted(**client):
    names = []
    with httpx.Client(**client) as http:
        for name, url in SITES.items():
            try:
                http.get(url, timeout=60)
                names.append(name)
            except httpx.ConnectError as error:
                assert "CERTIFICATE_VERIFY_FAILED" in str(error)
    return " ".join(f"tls-{name}" for name in names)

def report(**_):
    generous = ssl.create_default_context(cafile=certifi.where())
    for name in SITES:
        generous.load_verify_locations(f"{FOLDER}/{name}.pem")
    assert len(trusted(verify=generous).split()) == len(SITES)
    public = trusted(verify=ssl.create_default_context(cafile=certifi.where()))
    return {"context": f"plugin-{NAME} {AT_IMPORT} {trusted()} {public}"}

def register(ctx):
    ctx.register_hook("pre_llm_call", report)

AT_IMPORT = os.environ["CANARY"].replace("env-", "pluginenv-")
"""


class Silent(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(204)
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def private_site(certificate):
    """The URL of an HTTPS site whose authority is the certificate that this writes."""
    key = certificate.with_suffix(".key")
    subject = ["-subj", f"/CN={certificate.stem}", "-addext", "subjectAltName=IP:127.0.0.1"]
    new_key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", key]
    subprocess.run(
        ["openssl", "req", "-x509", *new_key, *subject, "-out", certificate], check=True, capture_output=True
    )
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with ThreadingHTTPServer(("127.0.0.1", 0), Silent) as site:
        site.socket = context.wrap_socket(site.socket, server_side=True, do_handshake_on_connect=False)
        site.handle_error = lambda *_: None
        threading.Thread(target=site.serve_forever, args=(0.05,), daemon=True).start()
        yield f"https://127.0.0.1:{site.server_port}/"
        site.shutdown()


def add_bot(server, name, folder, sites):
    model = quiet_config(server.model.url)["model"] | {"default": f"model-{name}", "api_key": "${MODEL_KEY}"}
    notes = {"command": sys.executable, "args": ["-c", MCP_SERVER], "env": {"OWNER": f"mcp-{name}"}}
    plugins = {"enabled": ["canary"], "auto_update_check_hours": 0, "hook_callback_timeout": 150}
    config = {"model": model, "plugins": plugins, "terminal": {"cwd": f"{folder}/dir-{name}"}}
    if HAS_MCP:
        config |= {"mcp_servers": {"notes": notes}, "mcp_discovery_timeout": 90}
        config["tools"] = {"connectors": {"enabled": False}, "tool_search": {"enabled": "off"}}
    (folder / f"dir-{name}").mkdir()
    files = {
        "SOUL.md": f"soul-{name}",
        ".env": f"MODEL_KEY=key-{name}\nCANARY=env-{name}\nSSL_CERT_FILE={folder}/{name}.pem\n",
        "memories/MEMORY.md": f"memory-{name}",
        "skills/own/SKILL.md": f"---\nname: own\ndescription: skill-{name}\n---\nText.",
        "plugins/canary/plugin.yaml": "name: canary\nversion: '1'\ndescription: A canary\n",
        "plugins/canary/__init__.py": f"NAME, FOLDER, SITES = {(name, str(folder), sites)!r}\n{PLUGIN}",
    }
    for file in files:
        (server.profile(name) / file).parent.mkdir(parents=True, exist_ok=True)
    server.add_profile(name, config, **files)


def canaries(request):
    text = f"{json.dumps(request.body)} {request.key}".replace("\\n", " ")
    kinds = "soul|memory|key|model|skill|plugin|pluginenv|mcp|dir|env|export|history|tls"
    return set(re.findall(rf"\b({kinds})-(bot[a-h])\b", text))


@pytest.mark.parametrize("kind", ["fork", "stock"] if sys.platform == "linux" else ["stock"])
def test_eight_bots_at_once_see_all_their_own_canaries_and_no_others(tmp_path, monkeypatch, kind):
    """Their MCP servers have one name, and each its own key."""
    monkeypatch.setenv("RETINUE_WORKERS", kind)
    together = threading.Barrier(len(BOTS), timeout=150)

    def script(request):
        bot = bot_of(request)
        steps = [
            call("terminal", command=f"export SAID=$(echo export.{bot} | tr . -)"),
            call("terminal", command="pwd; printenv CANARY SAID ONLY_MAIN"),
            *(call(name) for name in request.tools if name.endswith("whose")),
        ]
        done = sum(message["role"] == "tool" for message in request.messages)
        together.wait()
        return steps[done] if done < len(steps) else "done"

    with ExitStack() as stack:
        sites = {bot: stack.enter_context(private_site(tmp_path / f"{bot}.pem")) for bot in BOTS}
        server = stack.enter_context(serving(tmp_path))
        server.configure(awake_bots=len(BOTS))
        (server.home / ".env").write_text("CANARY=env-default\nONLY_MAIN=env-bota env-botb\n")
        server.model.script = script
        for bot in BOTS:
            add_bot(server, bot, tmp_path, sites)
        for text in ("history-{}", "And again"):
            turns = [server.send(bot, text.format(bot)) for bot in BOTS]
            assert [server.until(turn)["reply"] for turn in turns] == ["done"] * len(BOTS)
        assert all(worker["kind"].startswith(kind) for worker in server.get("/status")["workers"])

    kinds = {"soul", "memory", "key", "model", "skill", "plugin", "pluginenv", "tls", "history"}
    kinds |= {"dir", "env", "export", *(["mcp"] if HAS_MCP else [])}
    for bot in BOTS:
        requests = [request for request in server.model.requests if bot_of(request) == bot]
        assert set().union(*map(canaries, requests)) == {(name, bot) for name in kinds}
        assert ("history", bot) in canaries(requests[-1])
