"""Bots that Hermes' own commands delete or rename, rooms that are disbanded, and homes that are copied."""

import sqlite3
import subprocess
import threading
from contextlib import closing

import psutil
import pytest

from retinue.scripted.model import Reply
from tests.support.hermes import wait_for
from tests.support.server import Server, bot_of, dm, echo

pytestmark = pytest.mark.hermes


@pytest.fixture
def streaming(team):
    """Gives a function that starts a turn whose reply goes on until the test has ended."""
    ended = threading.Event()

    def words():
        while not ended.wait(0.05):
            yield "word "

    def start(bot):
        team.model.script = lambda request: Reply(words()) if "stream" in request.prompt else echo(request)
        turn = team.send(bot, "stream")
        wait_for(lambda: any("stream" in request.prompt for request in team.model.requests))
        return turn

    start.words = words
    yield start
    ended.set()


def names(server):
    return [bot["name"] for bot in server.get("/bots")["bots"]]


def test_a_bot_that_hermes_deletes_in_mid_reply_fails_its_turns_and_stays_gone(team, streaming):
    team.add_profile("doomed")
    turn, queued = streaming("doomed"), team.send("doomed", "next")
    team.hermes("profile", "delete", "doomed", "-y")
    assert [(now["state"], now["reason"]) for now in map(team.until, (turn, queued))] == [
        ("failed", "deleted")
    ] * 2
    assert team.ask("alice", "still there?") == "echo: still there?"
    assert "doomed" not in names(team) and not team.profile("doomed").exists()


def test_the_asker_of_a_running_message_hears_that_its_teammate_was_deleted(team, streaming):
    def script(request):
        if bot_of(request) == "victim":
            return Reply(streaming.words())
        return dm("victim", "?") if request.prompt == "go" and not request.tool_result else "ok"

    team.add_profile("victim")
    team.model.script = script
    team.ask("alice", "go")
    wait_for(lambda: "victim" in map(bot_of, team.model.requests))
    team.request("DELETE", "/bots/victim")
    wait_for(lambda: "Reason: deleted." in team.model.requests[-1].prompt)


def test_a_bot_that_hermes_renames_in_mid_reply_goes_on_in_its_own_folder(team, streaming):
    team.until({"id": team.post("/bots", name="before", empty=True)["introduction"]})
    team.post("/bots/before/routines", name="News", prompt="say hi", schedule="every 1h")
    turn, queued = streaming("before"), team.send("before", "run pwd")
    assert team.hermes("profile", "rename", "before", "after").returncode == 0
    assert (team.until(turn)["state"], team.until(turn)["bot"]) == ("interrupted", "after")
    assert str(team.profile("after") / "workspace") in team.until(queued)["reply"]
    assert "before" not in names(team) and not team.profile("before").exists()
    said = team.said("after")
    assert said[0] == ("@after", "Hello, I am before.") and [text for _, text in said].count("stream") == 1
    assert [routine["name"] for routine in team.get("/bots/after/routines")["routines"]] == ["News"]
    wait_for(lambda: "[bot:after] News" in (team.profile("after") / "cron/jobs.json").read_text())


def test_disbanding_a_room_deletes_its_members_sessions(team):
    room = team.post("/rooms", name="Secretive", members=["alice", "bob"])["id"]
    team.model.script = lambda _: "[SILENT]"
    team.send(room, "the octopus plan")
    team.settle()

    def mentions():
        with closing(sqlite3.connect(team.profile("bob") / "state.db")) as db:
            return db.execute("SELECT count(*) FROM messages WHERE content LIKE '%octopus plan%'").fetchone()[
                0
            ]

    assert mentions() == 1
    team.request("DELETE", f"/rooms/{room}")
    assert (mentions(), team.query("SELECT * FROM discarded_chats")) == (0, [])


def test_a_copy_of_a_home_leaves_the_original_alone(own, tmp_path):
    own.until({"id": own.post("/bots", name="maker", empty=True)["introduction"]})
    own.post("/bots/maker/routines", name="Where", prompt="run pwd", schedule="every 1h")
    worker, copy = psutil.Process(own.workers()["maker"]), Server(tmp_path / "copy/hermes", own.model)
    copy.home.parent.mkdir()
    subprocess.run(["cp", "-a", own.home, copy.home], check=True)
    assert "not running" in copy.cli("bot", "delete", "maker", "--yes").stderr
    copy.environment["RETINUE_WORKERS"] = "stock"
    copy.start()
    try:
        assert str(copy.profile("maker") / "workspace") in copy.ask("maker", "run pwd")
        assert str(own.home) not in own.model.requests[-1].system
        assert str(own.home) not in (copy.profile("maker") / "config.yaml").read_text()
        assert copy.cli("bot", "delete", "maker", "--yes").returncode == 0
    finally:
        copy.stop()
    assert worker.is_running() and "maker" in names(own)
    assert own.ask("maker", "hi") == "echo: hi"
