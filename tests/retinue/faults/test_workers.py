"""Workers that freeze or hang, bots that are edited at work, and replies of unusual size."""

import itertools
import json
import secrets
import time

import psutil
import pytest

from retinue.hermes.documents import edit_yaml
from retinue.scripted.model import Reply
from retinue.workers.listener import MAX_STREAMED
from tests.support.hermes import wait_for
from tests.support.server import call, echo

pytestmark = pytest.mark.hermes


def stop(server, bot):
    assert server.cli("stop", bot).stdout == "Stopped.\n"


def test_stop_works_on_a_worker_that_froze_before_the_message_and_the_bot_recovers(team):
    team.add_profile("frozen")
    team.ask("frozen", "wake up")
    psutil.Process(team.workers()["frozen"]).suspend()
    turn = team.send("frozen", "hello?")
    stop(team, "frozen")
    assert team.until(turn)["state"] == "stopped"
    assert team.ask("frozen", "again") == "echo: again"


def test_stop_works_on_a_worker_that_froze_in_its_turn(team):
    team.add_profile("stiff")
    turn = team.send("stiff", "run sleep 600")
    wait_for(lambda: team.model.requests)
    psutil.Process(team.workers()["stiff"]).suspend()
    stop(team, "stiff")
    assert team.get(f"/turns/{turn['id']}")["state"] == "stopped"


def test_a_frozen_worker_is_replaced_with_nobody_there_and_loses_no_message(team):
    team.add_profile("asleep")
    team.ask("asleep", "wake up")
    psutil.Process(team.workers()["asleep"]).suspend()
    assert team.ask("asleep", "hello?") == "echo: hello?"


def test_stop_works_while_a_plugin_blocks_at_import_and_the_bot_recovers(team):
    team.add_profile("blocked", {"plugins": {"enabled": ["blocker"]}})
    (plugin := team.profile("blocked") / "plugins/blocker").mkdir(parents=True)
    (plugin / "plugin.yaml").write_text("name: blocker\n")
    code = "import pathlib, time\npathlib.Path(__file__).with_name('loading').touch()\ntime.sleep(600)\n"
    (plugin / "__init__.py").write_text(code)
    turn = team.send("blocked", "hello?")
    wait_for((plugin / "loading").exists)
    stop(team, "blocked")
    assert team.until(turn)["state"] == "stopped"
    (plugin / "__init__.py").write_text("def register(context): pass\n")
    assert team.ask("blocked", "again") == "echo: again"


def test_an_edit_applies_at_once_and_the_bots_background_job_still_reports(team):
    def script(request):
        if request.prompt == "start" and not request.tool_result:
            command = "while [ ! -e go ]; do sleep 0.1; done; echo job-$((6 * 7))"
            return call("terminal", command=command, background=True, notify_on_complete=True)
        return "The job has ended." if "job-42" in request.prompt else echo(request)

    team.add_profile("busy")
    team.model.script = script
    team.ask("busy", "start")
    team.request("PATCH", "/bots/busy", soul="You are a lighthouse keeper.")
    with edit_yaml(team.profile("busy") / "config.yaml") as config:
        config["model"] |= {"default": "newer-model", "api_key": "newer-key"}
    team.ask("busy", "who are you?")
    request, worker = team.model.requests[-1], team.workers()["busy"]
    assert ("lighthouse" in request.system, request.body["model"], request.key) == (
        True,
        "newer-model",
        "newer-key",
    )
    assert "start" in json.dumps(request.messages[1:]) and "message_agent" in request.tools
    (team.profile("busy") / "workspace/go").touch()
    wait_for(lambda: ("@busy", "The job has ended.") in team.said("busy"))
    team.ask("busy", "and now?")
    assert team.workers()["busy"] != worker
    assert [text for _, text in team.said("busy")].count("who are you?") == 1


def test_each_of_200_parallel_tool_calls_has_its_result(team):
    team.add_profile("parallel")
    calls = [("read_file", {"path": f"missing-{number}.txt"}) for number in range(200)]
    team.model.script = lambda request: "done" if request.tool_result else Reply(calls=calls)
    team.ask("parallel", "go")
    tools = [entry for entry in team.entries("parallel") if entry["role"] == "tool"]
    assert (len(tools), [entry for entry in tools if not entry["text"]]) == (200, [])


def test_a_long_reply_is_saved_piece_by_piece_and_an_endless_one_is_ended(team):
    def endless():
        for number in itertools.count():
            time.sleep(0 if hurry else 0.05)
            yield f"{secrets.token_hex(20_000) if hurry else number} "

    hurry = False
    team.add_profile("endless")
    team.model.script = lambda _: Reply(endless())
    turn = team.send("endless", "go")
    pieces = wait_for(lambda: (rows := team.query("SELECT text FROM drafts ORDER BY rowid"))[2:] and rows)
    numbers = "".join(text for (text,) in pieces).split()
    assert numbers == [str(number) for number in range(len(numbers))]
    hurry = True
    assert f"over {MAX_STREAMED:,} characters" in team.until(turn)["detail"]
