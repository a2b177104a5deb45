"""Real gateways take seconds to start, so these tests go on from one another, in order."""

import json
import subprocess

import psutil
import pytest

from retinue.hermes.documents import read_env
from tests.retinue.channels.processes import is_gone
from tests.support.hermes import HERMES, wait_for
from tests.support.server import PASSWORD
from tests.telegram_stickers.fake_telegram import GUEST, OWNER, Bot

pytestmark = pytest.mark.hermes
# As long as real ones. Hermes knows a token in its own logs by the length of the id.
ALICE, BOB = 7000000001, 7000000002
TOKEN, OTHER_TOKEN = f"{ALICE}:{'alice' * 7}", f"{BOB}:{'bob' * 12}"


@pytest.fixture(autouse=True, scope="module")
def _accounts(telegram):
    telegram.bots |= {TOKEN: Bot(ALICE), OTHER_TOKEN: Bot(BOB)}


def shown(server, bot="alice"):
    return server.get(f"/bots/{bot}/channels")["telegram"]


def until(server, state, bot="alice"):
    return wait_for(lambda: (now := shown(server, bot))["state"] == state and now, 150)


def answer(telegram, text, token=TOKEN):
    since = len(telegram.calls)
    telegram.receive(OWNER, text, token=token)

    def answers():
        return [call for call in telegram.calls[since:] if text in call.parameters.get("text", "")]

    return wait_for(answers, 120)[0]


@pytest.mark.parametrize(
    ("form", "status", "remedy"),
    [
        ({"token": "hunter2", "users": "11"}, 400, "@BotFather"),
        ({"token": TOKEN[:-1] + "X", "users": "11"}, 400, "does not know that token"),
        ({"token": TOKEN}, 400, "@userinfobot"),
        ({"token": TOKEN, "users": ["*"]}, 400, "@userinfobot"),
        ({"token": TOKEN, "users": [ALICE]}, 400, "the bot's own"),
        ({"token": TOKEN * 1000, "users": "11"}, 400, "at most 10000"),
    ],
)
def test_bad_input_names_the_remedy_and_changes_nothing(server, form, status, remedy):
    response = server.http.put("/bots/alice/telegram", json=form, headers={"X-Retinue-Password": PASSWORD})
    assert (response.status_code, remedy in response.text) == (status, True), response.text
    assert form["token"] not in response.text
    assert not (server.profile("alice") / ".env").exists()


def test_only_the_owner_opens_a_bot_to_telegram(server):
    assert server.http.put("/bots/alice/telegram", json={"token": TOKEN, "users": "11"}).status_code == 428
    assert shown(server)["state"] == "off"


def test_bots_answer_their_users_each_with_its_own_token_and_plugins(server, telegram):
    assert "Stickers for alice: on" in server.cli("stickers", "alice", "on").stdout
    server.request("PUT", "/bots/bob/telegram", owner=True, token=OTHER_TOKEN, users=[OWNER])
    pasted = f"Use this token to access the HTTP API:\n{TOKEN}\nKeep your token secure"
    done = server.cli(
        "telegram", "on", "Alice", "--user", str(OWNER), input=pasted, RETINUE_PASSWORD=PASSWORD
    )
    assert "alice answers at https://t.me/test_bot" in done.stdout, done.stderr
    assert until(server, "connected", "bob")["gateway"]["ours"]

    telegram.receive(GUEST, "let me in", token=TOKEN)
    assert answer(telegram, "hello alice").bot == ALICE
    assert answer(telegram, "hello bob", OTHER_TOKEN).bot == BOB

    def has_stickers(text):
        return "telegram_sticker_send" in json.dumps(
            next(r.body for r in server.model.requests if text in r.prompt)
        )

    assert (has_stickers("hello alice"), has_stickers("hello bob")) == (True, False)
    assert not any("let me in" in request.prompt for request in server.model.requests)


def test_a_token_that_another_bot_uses_is_refused(server):
    secrets = {"RETINUE_PASSWORD": PASSWORD, "RETINUE_TELEGRAM_TOKEN": TOKEN}
    refused = server.cli("telegram", "on", "bob", "--new-token", **secrets)
    assert "alice already uses that Telegram bot" in refused.stderr
    assert read_env(server.profile("bob") / ".env")["TELEGRAM_BOT_TOKEN"] == OTHER_TOKEN


def test_a_bot_that_is_turned_off_stops_listening_and_the_others_go_on(server, telegram):
    assert "no longer answers" in server.cli("telegram", "off", "bob").stdout
    until(server, "connected")
    since = len(telegram.calls)
    wait_for(lambda: len(telegram.accepted("getUpdates", since)) > 2)
    assert {call.bot for call in telegram.calls[since:]} == {ALICE}
    assert shown(server, "bob")["has_token"]
    assert not server.request("DELETE", "/bots/bob/telegram?forget=true")["telegram"]["has_token"]


def test_a_gateway_that_dies_is_started_again(server):
    first = shown(server)["gateway"]["pid"]
    assert psutil.Process(first).environ()["HERMES_KANBAN_DISPATCH_IN_GATEWAY"] == "0"
    psutil.Process(first).kill()
    wait_for(lambda: shown(server)["state"] != "connected")
    assert until(server, "connected")["gateway"]["pid"] != first


def test_a_token_that_telegram_has_revoked_shows_as_failed_until_it_works_again(server, telegram):
    revoked = telegram.bots.pop(TOKEN)
    try:
        assert "no longer accepts the token" in until(server, "failed")["detail"]
    finally:
        telegram.bots[TOKEN] = revoked
    server.request("PUT", "/bots/alice/telegram", owner=True)
    until(server, "connected")


def test_no_token_reaches_a_page_a_log_or_a_command_line(server):
    texts = [json.dumps(server.get("/channels")), server.cli("telegram", "status").stdout]
    texts += [" ".join(process.cmdline()) for process in server.descendants()]
    files = [*(server.home / "retinue").glob("retinue.*"), *server.home.glob("**/logs/*.log")]
    texts += [file.read_text(errors="replace") for file in files]
    assert "@test_bot" in texts[1]
    assert not any(token.partition(":")[2] in text for text in texts for token in (TOKEN, OTHER_TOKEN))


def test_a_killed_server_leaves_no_gateway_and_one_started_elsewhere_is_shown(server):
    host, processes = shown(server)["gateway"]["profile"], server.descendants()
    server.kill()
    wait_for(lambda: all(map(is_gone, processes)))

    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    theirs = subprocess.Popen([HERMES, "-p", host, "gateway", "run"], env=server.environment, **quiet)
    try:
        record = server.profile(host) / "gateway.pid"
        wait_for(lambda: record.exists() and str(theirs.pid) in record.read_text(), 120)
        server.restart()
        assert until(server, "connected")["gateway"] == {"profile": host, "pid": theirs.pid, "ours": False}
        assert not any("gateway" in process.cmdline() for process in server.descendants())
        assert f"hermes -p {host} gateway restart" in server.cli("telegram", "off", "alice").stdout
        assert theirs.poll() is None
    finally:
        theirs.kill()
        theirs.wait()
    until(server, "off")
