"""Reaching Telegram on a network that blocks its name. Loopback servers stand in for every host."""

import json
import shutil
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from telegram_stickers import botapi
from telegram_stickers.botapi import BotApi
from telegram_stickers.errors import UnknownOutcome, Unreachable

from .fake_telegram import DROP, TOKEN, FakeTelegram

# Nothing listens on these, since the fake takes only 127.0.0.1.
BLOCKED, ALSO_BLOCKED, OPEN = "127.0.0.2", "127.0.0.3", "127.0.0.1"


def test_the_address_that_works_is_found_once_and_kept(telegram):
    lookups = []

    def fallback_ips():
        lookups.append(1)
        return [ALSO_BLOCKED, OPEN]

    BotApi(TOKEN, telegram.url, fallback_ips=fallback_ips).call("getMe")
    assert lookups == []
    api = BotApi(TOKEN, telegram.url.replace(OPEN, BLOCKED), fallback_ips=fallback_ips)
    assert api.download("1001.webp/Animals-1").startswith(b"RIFF")
    assert lookups == [1]


def test_a_request_that_may_have_arrived_is_not_sent_to_another_address(telegram):
    telegram.mishaps["getMe"] = [DROP]
    with pytest.raises(UnknownOutcome):
        BotApi(TOKEN, telegram.url, fallback_ips=lambda: [OPEN]).call("getMe")
    assert len(telegram.calls) == 1


@pytest.mark.skipif(not shutil.which("openssl"), reason="The certificate is made with openssl")
@pytest.mark.parametrize(("certified", "trusted"), [(BLOCKED, True), (OPEN, False)])
def test_a_fallback_needs_a_certificate_for_the_servers_own_name(tmp_path, monkeypatch, certified, trusted):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = (
        f"openssl req -x509 -nodes -newkey rsa:2048 -subj /CN=test -addext subjectAltName=IP:{certified}"
    )
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
    monkeypatch.setattr(botapi, "_transport", botapi._transport.__wrapped__)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    telegram = FakeTelegram()
    telegram.socket = context.wrap_socket(telegram.socket, server_side=True)
    api = BotApi(TOKEN, f"https://{BLOCKED}:{telegram.server_port}", fallback_ips=lambda: [OPEN])
    with telegram:
        if trusted:
            assert api.call("getMe")["id"] == 1001
        else:
            with pytest.raises(Unreachable):
                api.call("getMe")
            assert telegram.calls == []


class Resolver(BaseHTTPRequestHandler):
    """A DNS-over-HTTPS server."""

    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"Answer": [{"type": 1, "data": "100.64.0.9"}]}).encode())


@pytest.fixture
def network(tmp_path, monkeypatch):
    """Hermes' own module, which asks the loopback resolver. The addresses are listed, and never dialled."""
    from plugins.platforms.telegram import telegram_network

    monkeypatch.setenv("HERMES_HOME", str(tmp_path))
    monkeypatch.setenv("TELEGRAM_BOT_TOKEN", TOKEN)
    monkeypatch.setenv("no_proxy", OPEN)
    for name in (
        "HERMES_TELEGRAM_DISABLE_FALLBACK_IPS",
        "https_proxy",
        "HTTPS_PROXY",
        "all_proxy",
        "ALL_PROXY",
    ):
        monkeypatch.delenv(name, raising=False)
    with HTTPServer((OPEN, 0), Resolver) as resolver:
        threading.Thread(target=resolver.serve_forever, args=(0.01,), daemon=True).start()
        provider = {"url": f"http://{OPEN}:{resolver.server_port}", "params": {}, "headers": {}}
        monkeypatch.setattr(telegram_network, "_DOH_PROVIDERS", [provider])
        monkeypatch.setattr(telegram_network, "_resolve_system_dns", set)
        yield telegram_network
        resolver.shutdown()


@pytest.mark.hermes
@pytest.mark.parametrize(
    ("options", "environment", "expected"),
    [
        ({}, {}, ["100.64.0.9"]),
        ({"fallback_ips": ["100.64.0.1", "nonsense"]}, {}, ["100.64.0.1"]),
        (
            {"fallback_ips": "100.64.0.1"},
            {"TELEGRAM_FALLBACK_IPS": "100.64.0.2, 100.64.0.3"},
            ["100.64.0.2", "100.64.0.3"],
        ),
        ({}, {"HERMES_TELEGRAM_DISABLE_FALLBACK_IPS": "1"}, []),
        ({}, {"TELEGRAM_PROXY": "http://127.0.0.1:9"}, []),
        ({"base_url": "http://127.0.0.1:9/bot"}, {}, []),
    ],
)
def test_the_addresses_are_those_of_hermes_adapter(
    tmp_path, monkeypatch, network, options, environment, expected
):
    from telegram_stickers.hermes.host import HermesHost

    (tmp_path / "config.yaml").write_text(json.dumps({"platforms": {"telegram": {"extra": options}}}))
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    assert list(HermesHost().api()._addresses()) == [None, *expected]


@pytest.mark.hermes
def test_discovery_that_hangs_gives_way_to_hermes_built_in_addresses(monkeypatch, network):
    from telegram_stickers.hermes import host

    monkeypatch.setattr(network, "_DOH_PROVIDERS", [])
    built_in = list(host.HermesHost().api()._addresses())
    answered = threading.Event()
    monkeypatch.setattr(network, "_resolve_system_dns", lambda: answered.wait(30) and set())
    monkeypatch.setattr(host, "_DISCOVERY_TIMEOUT", 0.05)
    addresses = list(host.HermesHost().api()._addresses())
    answered.set()
    assert addresses == built_in and len(built_in) > 1
