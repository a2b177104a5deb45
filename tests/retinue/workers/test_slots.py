"""More bots than places, and bots that are slow to wake."""

import shutil
import threading

import pytest

from tests.support.hermes import wait_for
from tests.support.server import bot_of, echo

pytestmark = pytest.mark.hermes
SLOW_PLUGIN = """
import os, pathlib, time
def register(ctx):
    with pathlib.Path(os.environ["HERMES_HOME"], "starts").open("a") as starts:
        print(os.getpid(), file=starts)
    time.sleep(8)
"""


@pytest.fixture
def asleep(team):
    team.configure(idle_minutes=0.001)
    wait_for(lambda: not team.workers())
    team.configure(idle_minutes=10)
    yield team
    team.configure(awake_bots=6)


def test_five_bots_share_three_places_and_reading_takes_none(asleep):
    team, release = asleep, threading.Event()
    team.configure(awake_bots=3)
    for bot in ("dave", "erin"):
        team.add_profile(bot)
        team.get(f"/chats/{bot}")
    assert team.workers() == {}
    for bot in ("alice", "bob", "carol", "dave"):
        team.ask(bot, "hi")
    assert list(team.workers()) == ["bob", "carol", "dave"]
    team.model.script = lambda request: release.wait(120) and echo(request)
    turns = [team.send(bot, "work") for bot in ("bob", "carol", "dave", "erin")]
    wait_for(lambda: team.get(f"/turns/{turns[-1]['id']}")["detail"].endswith("Number 1 in line."))
    release.set()
    assert [team.until(turn)["reply"] for turn in turns] == ["echo: work"] * 4


def test_a_mentioned_bot_wakes_while_the_model_thinks_but_takes_no_busy_place(asleep):
    asleep.configure(awake_bots=2)
    asleep.ask("alice", "what do @bob and @carol think?")
    assert list(asleep.workers()) == ["alice", "bob"]
    assert [bot_of(request) for request in asleep.model.requests] == ["alice"]


def test_a_bot_that_takes_eight_seconds_to_wake_starts_once_and_answers_all_ten(team):
    team.add_profile("slow", {"plugins": {"enabled": ["slow"]}})
    (plugin := team.profile("slow") / "plugins/slow").mkdir(parents=True)
    (plugin / "plugin.yaml").write_text("name: slow\n")
    (plugin / "__init__.py").write_text(SLOW_PLUGIN)
    turns = [team.send("slow", f"m{n}") for n in range(10)]
    assert [team.until(turn)["reply"] for turn in turns] == [f"echo: m{n}" for n in range(10)]
    assert set((team.profile("slow") / "starts").read_text().split()) == {str(team.workers()["slow"])}


def test_six_sleeping_members_are_each_woken_for_their_turn(asleep):
    team, members = asleep, ["alice", "bob", "carol", "dave", "erin", "default"]
    team.configure(awake_bots=3)
    for bot in ("dave", "erin"):
        team.add_profile(bot)
    team.model.script = lambda _: "[SILENT]"
    room = team.post("/rooms", name="Six", members=members)["id"]
    team.send(room, "anyone?")
    team.settle()
    assert [bot_of(request) for request in team.model.requests] == members
    assert {member["state"] for member in team.get(f"/rooms/{room}")["members"]} == {"passed"}
    team.request("DELETE", f"/rooms/{room}")


def test_a_long_line_is_numbered_at_its_front_and_moves_up(asleep):
    team, release = asleep, threading.Event()
    team.configure(awake_bots=1)
    team.model.script = lambda _: release.wait(120) and "late"
    working = team.until(team.send("alice", "work"), "running")
    for number in range(23):
        team.add_profile(f"waiter{number}")
    turns = [team.send(f"waiter{number}", "hi") for number in range(23)]

    def positions():
        return [turn["data"].get("position") for turn in team.get("/status")["turns"][1:]]

    wait_for(lambda: positions() == [*range(1, 21), 21, 21, 21])
    for turn in turns[:2]:
        team.post(f"/turns/{turn['id']}/stop")
    wait_for(lambda: positions() == [*range(1, 22)])
    for turn in [*turns, working]:
        team.post(f"/turns/{turn['id']}/stop")
    release.set()
    for number in range(23):
        shutil.rmtree(team.profile(f"waiter{number}"))
