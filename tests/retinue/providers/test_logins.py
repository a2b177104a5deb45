"""A ChatGPT login's refresh token works once, and every profile borrows the main one's."""

import base64
import json
import subprocess
import sys
import time

import pytest

from tests.support.hermes import scratch_environment

# Two bots are awake with the login in memory. Each then finds its token refused, and refreshes it.
BOT = """
import sys, httpx
from retinue.hermes.child import logins

def token_endpoint(_, request):
    from pathlib import Path
    ledger = Path(sys.argv[1])
    count = int(ledger.read_text())
    if f"refresh_token=refresh{count}&" not in request.read().decode() + "&":
        return httpx.Response(400, json={"error": {"code": "refresh_token_reused"}})
    ledger.write_text(str(count + 1))
    tokens = {"access_token": f"{sys.argv[2]}{count + 1}", "refresh_token": f"refresh{count + 1}"}
    return httpx.Response(200, json=tokens)

httpx.HTTPTransport.handle_request = token_endpoint
logins.install()
from agent.credential_pool import load_pool
pool = load_pool("openai-codex")
pool.select()
print("ready", flush=True)
input()
print("in" if pool.try_refresh_current() else "out")
"""


def access_token():
    claims = base64.urlsafe_b64encode(json.dumps({"exp": time.time() + 86_400}).encode()).decode().rstrip("=")
    return f"e30.{claims}.signature"


@pytest.mark.hermes
@pytest.mark.parametrize("made_by", ["hermes model", "hermes auth add"])
def test_one_bots_refresh_logs_no_other_profile_out(tmp_path, made_by):
    root, ledger = tmp_path / "hermes", tmp_path / "refreshes"
    tokens = {"access_token": access_token(), "refresh_token": "refresh0"}
    row = tokens | {
        "id": "a1",
        "label": "me",
        "auth_type": "oauth",
        "priority": 0,
        "source": "manual:device_code",
    }
    login = {"providers": {"openai-codex": {"tokens": tokens}}}
    pooled = {"providers": {}, "credential_pool": {"openai-codex": [row]}}
    homes = [root / "profiles" / name for name in ("alice", "bob")]
    for home in homes:
        home.mkdir(parents=True)
    (root / "auth.json").write_text(
        json.dumps({"version": 1} | (login if made_by == "hermes model" else pooled))
    )
    ledger.write_text("0")
    command = [sys.executable, "-c", BOT, ledger, access_token()]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    bots = [
        subprocess.Popen(command, env=scratch_environment(root) | {"HERMES_HOME": str(home)}, **pipes)
        for home in homes
    ]
    assert [bot.stdout.readline() for bot in bots] == ["ready\n"] * 2
    assert [bot.communicate("\n")[0] for bot in bots] == ["in\n"] * 2
    assert f'"refresh{ledger.read_text()}"' in (root / "auth.json").read_text()
    assert ledger.read_text() != "0"
    assert not any("refresh" in path.read_text() for path in root.glob("profiles/*/auth.json"))
