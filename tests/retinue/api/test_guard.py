import re

import httpx
import pytest

from retinue.scripted.model import ScriptedModel
from tests.support.server import PASSWORD, Server, echo

pytestmark = pytest.mark.hermes


def test_every_route_needs_the_token_or_a_cookie(team):
    routes = [
        (method, re.sub(r"\{\w+\}", "x", path))
        for path, methods in team.get("/openapi.json")["paths"].items()
        for method in methods
        if not path.endswith("/signin") and not path.startswith("/static/")
    ]
    with httpx.Client(base_url=team.url, headers={"Authorization": "Bearer wrong"}) as stranger:
        assert {route for route in routes if stranger.request(*route).status_code != 401} == set()
    assert len(routes) > 30


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "evil.example"},
        {"Host": "127.0.0.1.evil.example"},
        {"Origin": "http://evil.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
    ],
)
def test_other_origins_and_hosts_are_refused_even_with_the_token(team, headers):
    assert team.http.get("/bots", headers=headers).status_code == 403


def test_the_public_url_is_a_name_and_an_origin_that_only_the_owner_sets(team):
    proxied = {"Host": "bots.example.org", "Origin": "https://bots.example.org"}
    assert team.http.patch("/settings", json={"public_url": proxied["Origin"]}).status_code == 428
    team.configure(public_url=proxied["Origin"])
    try:
        assert team.http.get("/bots", headers=proxied).status_code == 200
    finally:
        team.configure(public_url=None)


def test_the_first_sign_in_needs_the_link_and_sets_the_password(tmp_path):
    server = Server(tmp_path / "hermes", None).start()
    with httpx.Client(base_url=f"{server.url}/api") as browser:

        def sign_in(**form):
            return browser.post("/signin", json=form).status_code

        try:
            code, minted = server.link.partition("#")[2], server.cli("login").stdout.strip().partition("#")[2]
            assert [sign_in(password=PASSWORD), sign_in(code=code, password="short")] == [403, 400]
            assert sign_in(code=code, password=PASSWORD) == 200
            assert browser.get("/bots").status_code == 200
            assert [sign_in(code=code), sign_in(code=minted)] == [403, 403]
            assert "owner's password" in server.cli("login").stderr
            assert "owner's password" in server.cli("password", RETINUE_NEW_PASSWORD="a bot's own").stderr
            [device] = browser.get("/devices").json()["devices"]
            server.cli("devices", "--sign-out", device["id"], RETINUE_PASSWORD=PASSWORD)
            assert browser.get("/bots").status_code == 401
            assert sign_in(password=PASSWORD) == 200
            assert browser.put("/password", json={"password": "a thief's own"}).status_code == 428
            assert browser.put("/password", json={"password": PASSWORD, "current": PASSWORD}).is_success
            assert browser.get("/bots").status_code == 200
            assert [sign_in(password="guess") for _ in range(11)][-2:] == [403, 429]
            data = server.home / "retinue"
            assert (data.stat().st_mode & 0o077, (data / "server.json").stat().st_mode & 0o077) == (0, 0)
            assert not any(PASSWORD.encode() in file.read_bytes() for file in data.glob("retinue.*"))
        finally:
            server.stop()


@pytest.mark.hermes
def test_a_bot_cannot_set_the_first_password_or_get_a_link(tmp_path):
    with ScriptedModel(echo) as model:
        server = Server(tmp_path / "hermes", model)
        server.add_profile("default")
        server.start()
        try:
            server.ask("default", "hello")
            assert "could be making this request" in server.cli("login").stderr
            assert (
                "could be making this request" in server.cli("password", RETINUE_NEW_PASSWORD=PASSWORD).stderr
            )
            server.cli("password", RETINUE_NEW_PASSWORD=PASSWORD, RETINUE_LINK=server.link)
            server.configure(max_turns=5)
        finally:
            server.stop()


def test_one_amount_of_a_budget_changes_alone_and_a_bad_one_is_named(team):
    def change(**amounts):
        return team.request("PATCH", "/bots/carol/budget", owner=True, **amounts)

    try:
        assert change(tokens="250k") == {"tokens": 250_000, "usd": None}
        assert change(usd="2,50") == {"tokens": 250_000, "usd": 2.5}
    finally:
        assert change(tokens=None, usd=None) == {"tokens": None, "usd": None}
    for typed, problem in [("lots", "must be a number"), ("0", "must be greater than 0")]:
        assert problem in team.http.patch("/settings", json={"daily_usd": typed}).json()["error"]


def test_oversized_input_is_refused(team):
    assert "at most 200,000 characters" in team.cli("send", "alice", "-", input="x" * 200_001).stderr
    assert "over 1 MB" in team.cli("send", "alice", "-", input="x" * 2_000_000).stderr
    assert team.http.post("/uploads?name=big", content=bytes(21 << 20)).status_code == 413
    assert team.model.requests == []


def test_the_first_shell_gives_the_time_zone_and_only_the_owner_changes_it(own):
    for zone in ("No/Where", "Pacific/Chatham", "Asia/Tokyo"):
        assert own.cli("bots", TZ=zone).returncode == 0
    assert own.get("/settings")["values"]["timezone"] == "Pacific/Chatham"
    assert own.http.patch("/settings", json={"timezone": "Asia/Tokyo"}).status_code == 428
