import threading

import psutil
import pytest

from tests.support.hermes import wait_for
from tests.support.server import bot_of, dm, echo

pytestmark = pytest.mark.hermes


def alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def is_sleep(process):
    try:
        return process.name() == "sleep"
    except psutil.NoSuchProcess:
        return False


def start_a_long_command(server):
    turn = server.send("alice", "run echo ran >> runs; sleep 300")
    return turn, wait_for(lambda: list(filter(is_sleep, server.descendants())))[0]


def test_places_queue_in_order_and_idle_bots_make_room(own):
    own.add_profile("carol")
    own.configure(awake_bots=1)
    own.get("/chats/bob")
    assert own.workers() == {}, "reading starts no process"
    release = threading.Event()
    own.model.script = lambda request: release.wait(120) and echo(request)
    burst = [own.send("alice", f"m{n}") for n in range(10)]
    waiting = [own.send(bot, "hi") for bot in ("bob", "carol")]
    wait_for(lambda: own.model.requests)
    assert [own.get(f"/turns/{turn['id']}")["data"]["position"] for turn in waiting] == [1, 2]
    first = own.workers()
    release.set()
    own.until(burst[8])
    assert own.workers().get("alice") in (first["alice"], None)
    own.settle()
    assert [request.prompt for request in own.model.requests] == [f"m{n}" for n in range(10)] + ["hi", "hi"]
    assert list(own.workers()) == ["carol"]

    own.configure(idle_minutes=0.002)
    wait_for(lambda: not own.workers())
    own.configure(idle_minutes=10)
    assert own.post("/bots/bob/wake") == {"awake": True}
    assert list(own.workers()) == ["bob"]


def test_a_killed_worker_costs_one_turn_which_does_not_rerun(team):
    turn, command = start_a_long_command(team)
    queued = team.send("alice", "next")
    psutil.Process(team.workers()["alice"]).kill()
    assert (team.until(turn)["state"], team.until(queued)["reply"]) == ("interrupted", "echo: next")
    wait_for(lambda: not alive(command))
    assert (team.profile("alice") / "workspace/runs").read_text() == "ran\n"


def test_retry_after_a_kill_sends_the_prompt_once(team):
    release = threading.Event()
    team.model.script = lambda _: release.wait(60) and "late"
    turn = team.send("bob", "send the email")
    wait_for(lambda: team.model.requests)
    psutil.Process(team.workers()["bob"]).kill()
    assert team.until(turn)["state"] == "interrupted"
    release.set()
    team.model.script = echo
    assert team.cli("retry", turn["id"]).stdout == "echo: send the email\n"
    assert [request.prompt for request in team.model.requests] == ["send the email"] * 2


def test_a_killed_server_leaves_no_orphans_and_keeps_the_queue(own):
    turn, _ = start_a_long_command(own)
    queued = own.send("alice", "next")
    processes = own.descendants()
    own.kill()
    wait_for(lambda: not any(map(alive, processes)))
    own.restart()
    assert (own.until(turn)["state"], own.until(queued)["reply"]) == ("interrupted", "echo: next")
    assert (own.profile("alice") / "workspace/runs").read_text() == "ran\n"
    assert [item["kind"] for item in own.get("/inbox")["items"]] == ["failed"]
    processes = own.descendants()
    assert own.stop() == 0
    wait_for(lambda: not any(map(alive, processes)))
    own.restart()


def test_a_reply_outlives_a_restart_before_its_reader_wakes(own):
    def script(request):
        if bot_of(request) == "bob":
            return "the whole reply"
        return dm("bob", "?") if request.prompt == "go" and not request.tool_result else "ok"

    own.configure(awake_bots=1)
    own.model.script = script
    own.request("PUT", "/bots/alice/budget", owner=True, tokens=110)
    own.ask("alice", "go")
    own.settle()
    assert [(turn["kind"], turn["state"]) for turn in own.get("/status")["turns"]] == [("reply", "held")]
    own.kill()
    own.restart().request("PUT", "/bots/alice/budget", owner=True)
    own.settle()
    assert own.said("alice").count(("@bob", "the whole reply")) == 1
