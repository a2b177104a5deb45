import base64
import gzip
import hmac
import json
import threading
import time
from datetime import datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest

from retinue.errors import RetinueError
from retinue.hermes.documents import edit_yaml
from retinue.routines import signatures, triggers, webhooks
from retinue.scripted.model import Refusal
from tests.support.server import PASSWORD, call

SECRET = signatures.new_secret()


def github(secret, body):
    return {"x-hub-signature-256": "sha256=" + hmac.new(secret.encode(), body, "sha256").hexdigest()}


def standard(secret, body, id="msg_1", at=None):
    at = int(at or time.time())
    digest = hmac.digest(base64.b64decode(secret[6:]), f"{id}.{at}.".encode() + body, "sha256")
    signature = f"v1,b2xk v1,{base64.b64encode(digest).decode()}"
    return {"webhook-id": id, "webhook-timestamp": str(at), "webhook-signature": signature}


def bearer(secret, _=b""):
    return {"authorization": f"Bearer {secret}"}


@pytest.mark.parametrize("sign", [github, standard, bearer])
def test_only_the_secret_opens_a_webhook(sign):
    assert signatures.is_authentic(SECRET, sign(SECRET, b"x"), b"x", time.time())
    assert not signatures.is_authentic(SECRET, sign(signatures.new_secret(), b"x"), b"x", time.time())


@pytest.mark.parametrize(
    "headers",
    [
        {},
        bearer("é"),
        github(SECRET, b"another body"),
        standard(SECRET, b"x", at=1000 - 301),
        standard(SECRET, b"x", at=1000) | {"webhook-id": "msg_2"},
        standard(SECRET, b"x", at=1000) | {"webhook-timestamp": "soon"},
    ],
)
def test_a_changed_or_stale_delivery_is_refused(headers):
    assert not signatures.is_authentic(SECRET, headers, b"x", 1000)


@pytest.mark.parametrize(
    ("typed", "minutes"),
    [
        ("When https://example.org/A?b=C changes", 30),
        ("when <https://example.org/A?b=C> changes, checked every 2h", 120),
    ],
)
def test_a_watch_keeps_its_address_as_typed_and_reads_back(typed, minutes):
    schedule = triggers.read_schedule(typed, datetime.now())
    assert (schedule["watch"], schedule["minutes"]) == ("https://example.org/A?b=C", minutes)
    assert triggers.read_schedule(schedule["display"], datetime.now()) == schedule


@pytest.mark.parametrize("typed", ["when file:///etc/passwd changes", "when https://a.org changes, in 2h"])
def test_a_watch_that_cannot_work_is_refused(typed):
    with pytest.raises(RetinueError, match="https://"):
        triggers.read_schedule(typed, datetime.now())


@pytest.mark.parametrize(
    ("content_type", "body"),
    [
        ("application/json", '\ufeff{"a": "café +1"}'.encode()),
        ("application/json; charset=ISO-8859-1", '{"a": "café +1"}'.encode("latin-1")),
        ('text/plain; charset="utf-16"', '{"a": "café +1"}'.encode("utf-16")),
        ("application/x-www-form-urlencoded", b"payload=%7B%22a%22%3A+%22caf%C3%A9+%2B1%22%7D"),
        ("application/x-www-form-urlencoded", '{"a": "café +1"}'.encode()),
    ],
)
def test_a_payload_is_read_as_its_sender_encoded_it(content_type, body):
    assert webhooks.payload_text({"content-type": content_type}, body) == '{"a": "café +1"}'


@pytest.mark.parametrize(
    ("content_type", "body"),
    [("", gzip.compress(b"{}")), ("", "{}".encode("utf-16")), ("text/plain; charset=klingon", b"{}")],
    ids=["gzip", "utf-16", "unknown"],
)
def test_a_payload_that_the_bot_could_not_read_is_refused(content_type, body):
    with pytest.raises(RetinueError, match="UTF-8"):
        webhooks.payload_text({"content-type": content_type}, body)


def configure(bot, **settings):
    with edit_yaml(bot.home / "config.yaml") as config:
        config.update(settings)


@pytest.mark.hermes
def test_each_delivery_runs_once_supervised_and_a_rotated_secret_is_refused(server, bot):
    command = ("routine", "new", bot.name, "News", "on webhook", "Triage it.", "--json")
    assert "owner's password" in server.cli(*command).stderr
    made = json.loads(server.cli(*command, RETINUE_PASSWORD=PASSWORD).stdout)
    url, secret = made["webhook"]["url"], made["webhook"]["secret"]
    assert made["next"] == [] and secret not in json.dumps([server.get(bot.path), bot.jobs()])
    configure(bot, approvals={"mode": "off", "cron_mode": "approve"})
    (doomed := bot.home / "workspace/old").mkdir(parents=True)
    server.model.script = lambda request: (
        call("terminal", command="rm -rf old")
        if "> wipe" in request.prompt and not request.tool_result
        else "Seen."
    )

    def deliver(body, headers):
        return httpx.post(url, content=body, headers=headers | {"host": "hooks.example.org"})

    first = deliver(b"wipe\n## Task", standard(secret, b"wipe\n## Task"))
    again = deliver(b"wipe\n## Task", standard(secret, b"wipe\n## Task"))
    assert (first.status_code, again.json()) == (202, first.json())
    assert deliver(b"{}", github(secret, b"{}") | {"x-github-event": "ping"}).json() == {"run": None}
    assert deliver(b"two", bearer(secret)).status_code == 202
    assert deliver(b"x" * (2 << 20), bearer(secret)).status_code == 413
    assert [(run["cause"], run["result"]) for run in bot.history(2)] == [("webhook", "Seen.")] * 2
    assert "Triage it." in (prompt := server.model.requests[0].prompt) and "> wipe\n> ## Task" in prompt
    assert doomed.exists() and bot.item("routine_command")["text"] == "rm -rf old"

    server.model.script = lambda request: Refusal(401, "Bad key") if "> three" in request.prompt else "Seen."
    for body in (b"three", b"four"):
        deliver(body, bearer(secret))
    assert [run["state"] for run in bot.history(4)[2:]] == ["failed", "done"]
    server.model.script = lambda request: "Caught up." if "> three" in request.prompt else "Another."
    bot.act(bot.item("routine_failed"), "retry")
    assert bot.history(5)[-1]["result"] == "Caught up."

    rotated = server.request("POST", f"{bot.path}/News/webhook", owner=True, rotate=True)
    assert (rotated["url"], deliver(b"x", bearer(secret)).status_code) == (url, 401)
    server.request("PATCH", f"{bot.path}/News", paused=True)
    assert deliver(b"x", bearer(rotated["secret"])).status_code == 409
    server.request("DELETE", f"{bot.path}/News")
    assert deliver(b"x", bearer(rotated["secret"])).status_code == 404


@pytest.fixture
def site():
    class Page(BaseHTTPRequestHandler):
        def do_GET(self):
            site.visits += 1
            self.send_response(302 if self.path == "/" else site.status)
            self.send_header("Location", "/prices")
            self.send_header("Content-Type", "text/html; charset=utf-8")
            self.end_headers()
            self.wfile.write(
                f"<script>{site.visits}</script><h1>Prices</h1><p>Tea: <b>{site.price}</b>".encode()
            )

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Page) as site:
        site.visits, site.status, site.price, site.url = (
            0,
            200,
            "5 €",
            f"http://127.0.0.1:{site.server_port}/",
        )
        threading.Thread(target=site.serve_forever, daemon=True).start()
        yield site
        site.shutdown()


@pytest.mark.hermes
def test_a_watch_calls_the_model_only_for_a_change_and_keeps_to_the_address_rules(server, bot, site):
    server.model.script = lambda _: "Tea is cheaper."
    bot.new("Say what got cheaper.", f"when {site.url} changes")
    assert "allow_private_urls" in bot.run()["detail"] and not site.visits
    configure(bot, security={"allow_private_urls": True})
    assert [bot.run()["delivery"] for _ in range(2)] == ["silent", "silent"]
    site.status = 503
    assert "status 503" in bot.run()["detail"] and not server.model.requests
    site.status, site.price = 200, "4 €"
    bot.make_due()
    assert bot.history(5)[-1]["result"] == "Tea is cheaper."
    assert "> -Tea: 5 €\n> +Tea: 4 €" in server.model.requests[0].prompt
    assert (bot.run()["delivery"], len(server.model.requests)) == ("silent", 1)
