import json
import subprocess
import threading

import pytest

from retinue.scripted.model import Reply
from tests.support.hermes import BIN, wait_for
from tests.support.server import bot_of, call, dm

pytestmark = pytest.mark.hermes


@pytest.fixture
def mates(server, bot):
    names = [f"{bot.name}-{letter}" for letter in "ab"]
    for name in names:
        server.add_profile(name)
    return names


def test_a_result_arrives_once_when_the_teammates_have_answered_even_after_a_restart(server, bot, mates):
    def script(request):
        if bot_of(request) in mates:
            return f"status of {bot_of(request)}"
        if request.prompt.startswith("Reply from"):
            return "All is well."
        asking = [("message_agent", {"target": name, "message": "Status?"}) for name in mates]
        return (
            Reply("Asking them.", calls=asking)
            if request.tool_result
            else call("terminal", command="echo $((6*7))")
        )

    server.model.script = script
    for name in mates:
        server.request("PUT", f"/bots/{name}/budget", owner=True, tokens=1)
        server.ask(name, "spend it")
    server.model.requests.clear()
    bot.new("Ask the others for their status.")
    run = bot.start()
    wait_for(lambda: server.get(f"/turns/{run['id']}")["state"] == "done")
    assert bot.until(run, "running")["detail"] == f"Waiting for {', '.join(mates)}."
    server.kill()
    server.restart()
    for name in mates:
        server.request("PUT", f"/bots/{name}/budget", owner=True, tokens=10_000)
    ended = bot.until(run)
    assert (ended["state"], ended["result"], ended["delivery"]) == ("done", "All is well.", "delivered")
    assert set(bot.said()) == {"Routine: News\n\nAll is well."}
    last = server.model.requests[-1]
    assert "Ask the others" in json.dumps(last.messages) and "42" in json.dumps(last.messages)
    assert all(f"status of {name}" in json.dumps(last.messages) for name in mates)


def test_the_command_that_runs_a_routine_says_when_a_teammate_waits_for_the_owner(server, bot, mates):
    server.request("PUT", f"/bots/{mates[0]}/budget", owner=True, tokens=1)
    server.ask(mates[0], "spend it")
    server.model.script = lambda r: (
        "No news." if r.tool_result or "outstanding" in r.prompt.lower() else dm(mates[0], "News?")
    )
    bot.new("Ask for the news.")
    command = [BIN / "retinue", "routine", "run", bot.name, "News"]
    with subprocess.Popen(command, env=server.environment, stderr=subprocess.PIPE, text=True) as running:
        said = running.stderr.readline()
        server.cli("stop", bot.name)
        running.terminate()
    assert said == f"{mates[0]} is waiting for you. See `retinue inbox`.\n"


def test_the_command_that_runs_a_routine_says_when_the_result_did_not_reach_the_messenger(server, bot):
    bot.hermes(
        "cron", "create", "every 1h", "say hi", "--name", f"[bot:{bot.name}] News", "--deliver", "telegram:42"
    )
    wait_for(lambda: server.get(bot.path)["routines"])
    done = server.cli("routine", "run", bot.name, "News")
    # Current Hermes checks the account first, and does not start the run.
    complaint = "could not send it" if done.stdout == "hi\n" else "a messenger that the bot is not in"
    assert complaint in done.stderr, done.stderr


def test_stopping_a_routine_stops_the_teammates_that_work_for_it(server, bot, mates):
    release = threading.Event()
    server.model.script = lambda request: (
        release.wait(60) and "late" if bot_of(request) in mates else dm(mates[0], "?")
    )
    bot.new("Ask.")
    run = bot.start()
    wait_for(lambda: mates[0] in map(bot_of, server.model.requests))
    wait_for(lambda: server.get(f"/turns/{run['id']}")["state"] == "done")
    server.post(f"{bot.path}/News/stop")
    release.set()
    assert (bot.until(run)["state"], bot.said(), bot.items()) == ("stopped", [], [])


def test_a_result_before_a_tool_call_is_not_lost_to_a_later_silence(server, bot):
    found = Reply("The price fell.", calls=[("terminal", {"command": "true"})])
    server.model.script = lambda request: "Nothing more.\n[SILENT]" if request.tool_result else found
    bot.new("Watch the price.")
    assert bot.run()["result"] == "The price fell."


def test_a_rooms_routine_begins_a_discussion_and_goes_with_the_room(server, bot, mates):
    server.model.script = lambda request: (
        "Done." if "scheduled for this room" in request.prompt else "[SILENT]"
    )
    room = server.post("/rooms", name=f"Stand-up {bot.name}", members=mates)
    made = server.cli(
        "routine", "new", bot.name, "News", "every 1h", f"@{mates[1]}, status?", "--room", room["name"]
    )
    assert made.returncode == 0, made.stderr
    run = bot.run()
    server.settle()
    assert server.said(room["id"]) == [
        ("retinue", f"Routine: News\n\n@{mates[1]}, status?"),
        (f"@{mates[1]}", "Done."),
    ]
    assert (run["state"], bot.said()) == ("done", [])
    assert bot.until(run)["tokens"] == server.get(f"/traces/{run['id']}")["tokens"] > 0
    server.post(f"/chats/{room['id']}/stop")
    assert "Write @all" in bot.run()["detail"]
    server.request("DELETE", f"/rooms/{room['id']}")
    wait_for(lambda: not bot.jobs())
