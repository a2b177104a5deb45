"""What the person saw a bot say stays in the chat, however the turn ends."""

import threading

import psutil
import pytest

from retinue.scripted.model import Reply
from tests.support.hermes import wait_for
from tests.support.server import echo

pytestmark = pytest.mark.hermes


@pytest.fixture
def speak(team):
    """Has the model say half a sentence in a chat, and hang."""
    over = threading.Event()

    def pieces():
        yield "Half a thought "
        over.wait(120)

    def start(chat):
        team.model.script = lambda _: Reply(pieces())
        sent = team.post(f"/chats/{chat}/messages", text="@alice think")
        next(event for event in team.events(sent["seq"]) if event["data"].get("parts"))
        return sent["turn"]

    yield start
    over.set()


def kill_server(server):
    wait_for(lambda: server.query("SELECT * FROM drafts"))
    server.kill()
    server.restart()


ENDINGS = {
    "shutdown": lambda server: (server.stop(), server.restart()),
    "killed server": kill_server,
    "killed worker": lambda server: psutil.Process(server.workers()["alice"]).kill(),
    "stop": lambda server: server.post("/chats/alice/stop"),
}


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_reply_that_is_cut_short_keeps_its_words_once(team, speak, ending):
    turn = speak("alice")
    ENDINGS[ending](team)
    detail = team.until(turn)["detail"]
    team.model.script = echo
    team.ask("alice", "next")
    texts = [text.strip() for _, text in team.said("alice")[-5:]]
    assert texts == ["@alice think", "Half a thought", detail, "next", "echo: next"]
    assert team.query("SELECT * FROM drafts") == []


def test_a_room_keeps_the_words_of_a_member_that_is_cut_short(team, speak):
    speak(room := team.post("/rooms", name="Cut short", members=["alice", "bob"])["id"])
    team.post(f"/chats/{room}/stop")
    assert team.said(room)[-1] == ("retinue", "alice had said: Half a thought")
    team.request("DELETE", f"/rooms/{room}")
