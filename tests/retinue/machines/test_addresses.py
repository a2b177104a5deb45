import asyncio
import socket
from contextlib import aclosing

import httpx
import pytest

from retinue.errors import RetinueError
from retinue.machines.addresses import checked_ssh_host, checked_url, private_addresses
from retinue.machines.errors import AccessDenied, WrongService
from retinue.machines.link import Link


@pytest.fixture
def resolves_to(monkeypatch):
    def stub(*addresses):
        found = [(socket.AF_INET, socket.SOCK_STREAM, 6, "", (address, 0)) for address in addresses]
        monkeypatch.setattr(socket, "getaddrinfo", lambda *_, **__: found)

    return stub


@pytest.fixture
def dialled(monkeypatch):
    """The requests that would have gone out. No socket is opened."""
    sent = []

    async def record(_, request):
        sent.append(request)
        return httpx.Response(200, json={})

    monkeypatch.setattr(httpx.AsyncHTTPTransport, "handle_async_request", record)
    return sent


def get(url):
    async def call():
        async with aclosing(Link("spark", url, None)) as link:
            return await link.call("GET", "/v1/capabilities")

    return asyncio.run(call())


@pytest.mark.parametrize(
    "address",
    ["127.0.0.1", "::1", "10.1.2.3", "172.31.0.1", "192.168.1.9", "100.101.1.2", "fd7a:115c:a1e0::1"],
)
def test_plain_http_may_go_to_loopback_private_and_tailnet_addresses(resolves_to, address):
    resolves_to(address)
    assert private_addresses("spark.lan") == [address]


@pytest.mark.parametrize(
    "address",
    ["203.0.113.9", "172.32.0.1", "100.128.0.1", "169.254.1.1", "2001:db8::1", "::ffff:203.0.113.9"],
)
def test_no_key_goes_anywhere_else_over_plain_http(resolves_to, dialled, address):
    resolves_to(address)
    with pytest.raises(WrongService, match="https:// or SSH"):
        get("http://spark.example")
    assert not dialled


def test_the_address_that_was_checked_is_the_one_dialled_and_no_proxy_is(resolves_to, dialled, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", "http://proxy.example:3128")
    resolves_to("2001:db8::1", "192.168.1.9")
    get("http://spark.lan:8377/under")
    assert [(str(request.url), request.headers["host"]) for request in dialled] == [
        ("http://192.168.1.9:8377/under/v1/capabilities", "spark.lan:8377")
    ]


def test_https_may_go_anywhere(resolves_to, dialled):
    resolves_to("203.0.113.9")
    assert get("https://spark.example") == {}


def test_behind_ssh_plain_http_stays_private_too():
    with pytest.raises(AccessDenied):
        Link("spark", "http://spark.example", "gateway")


@pytest.mark.parametrize(
    "typed", ["spark.lan:8377", "ftp://spark", "http://me:pw@spark", "http://spark:port", "http://"]
)
def test_what_is_no_address_is_refused(typed):
    with pytest.raises(RetinueError, match="Give one like"):
        checked_url(typed)


@pytest.mark.parametrize("typed", ["-oProxyCommand=x", "homelab; ls", "a b", ""])
def test_an_ssh_host_is_never_an_option_or_a_command(typed):
    with pytest.raises(RetinueError, match="not an SSH host"):
        checked_ssh_host(typed)


@pytest.mark.parametrize("screen", ["/", "/#/machines", "#/chat/bob@spark?at=7", "/signin", "/signin#secret"])
def test_an_address_from_the_browser_loses_its_screen(screen):
    assert checked_url(f" http://spark.lan:8747{screen}\n") == "http://spark.lan:8747"
