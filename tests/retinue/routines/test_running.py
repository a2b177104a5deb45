import json
import threading
import time

import psutil
import pytest

from retinue.hermes.documents import edit_yaml
from retinue.scripted.model import Refusal
from tests.support.hermes import wait_for
from tests.support.server import call

pytestmark = pytest.mark.hermes


def test_a_due_routine_runs_once_with_no_worker_and_the_bot_can_be_asked_about_it(server, bot):
    bot.new("say the sky is green")
    with edit_yaml(bot.home / "config.yaml") as config:
        config["model"]["default"] = "newer-model"
    bot.make_due()
    (run,) = bot.history(1)
    assert (run["cause"], run["state"], run["delivery"], run["tokens"]) == (
        "schedule",
        "done",
        "delivered",
        110,
    )
    assert server.said(bot.name) == [(f"@{bot.name}", "Routine: News\n\nthe sky is green")]
    assert server.get(f"/bots/{bot.name}")["unread"] == 1
    assert [request.body["model"] for request in server.model.requests] == ["newer-model"]
    assert bot.name not in server.workers()
    assert server.get(f"{bot.path}/News")["next"][0] == pytest.approx(run["due"] + 3600)

    [step] = server.get(f"/traces/{run['id']}")["turns"]
    assert (step["text"], step["reply"], step["tokens"]) == ("Routine: News", "the sky is green", 110)

    server.ask(bot.name, "what colour?")
    assert "the sky is green" in json.dumps(server.model.requests[-1].messages)


def test_a_result_waits_for_the_turn_in_the_chat_and_the_next_run_sees_it(server, bot):
    routine_script, release = server.model.script, threading.Event()
    server.model.script = lambda request: (
        release.wait(120) and "at last" if "slow" in request.prompt else routine_script(request)
    )
    bot.new("say first findings")
    turn = server.send(bot.name, "slow")
    server.until(turn, "running")
    run = bot.until(bot.start(), "done")
    assert (run["delivery"], bot.said()) == ("pending", ["slow"])
    release.set()
    assert bot.until(run)["delivery"] == "delivered"
    server.ask(bot.name, "and?")
    assert "first findings" in json.dumps(server.model.requests[-1].messages)
    assert bot.said() == ["slow", "at last", "Routine: News\n\nfirst findings", "and?", "echo: and?"]

    server.request("PATCH", f"{bot.path}/News", prompt="say [SILENT]")
    assert bot.run()["delivery"] == "silent"
    assert server.model.requests[-1].prompt.count("first findings") == 1
    assert len(bot.said()) == 5


def test_a_routine_for_one_time_runs_once_and_stays_listed(server, bot):
    bot.new("say ring", "in 1 minute")
    (job,) = bot.jobs()
    job["schedule"]["run_at"] = job["created_at"]
    (bot.home / "cron/jobs.json").write_text(json.dumps({"jobs": [job]}))
    bot.make_due()
    assert [run["result"] for run in bot.history(1)] == ["ring"]
    assert (routine := server.get(f"{bot.path}/News"))["state"] == "completed", routine
    assert "new schedule" in server.http.patch(f"{bot.path}/News", json={"paused": False}).text
    assert server.request("PATCH", f"{bot.path}/News", schedule="in 2h")["state"] == "scheduled"


def test_a_failed_run_can_be_retried_from_the_inbox(server, bot):
    routine_script = server.model.script
    server.model.script = lambda _: Refusal(401, "Incorrect API key")
    bot.new("say better now")
    run = bot.run()
    assert (run["state"], run["reason"], run["delivery"]) == ("failed", "auth", "none")
    server.model.script = routine_script
    bot.act(bot.item("routine_failed"), "retry")
    assert (bot.history(2)[1]["result"], bot.items()) == ("better now", [])


def test_a_denied_command_runs_once_the_owner_approves_it(server, bot):
    (folder := bot.home / "workspace/old").mkdir(parents=True)
    bot.new("run rm -rf old")
    assert bot.run()["denied"] == ["rm -rf old"]
    item = bot.item("routine_command")
    assert server.http.post(f"/inbox/{item['id']}", json={"action": "approve"}).status_code == 428
    assert (item["text"], folder.exists()) == ("rm -rf old", True)

    server.model.script = lambda request: (
        "gone" if request.tool_result else call("terminal", command="rm -rf old")
    )
    bot.act(item, "approve")
    wait_for(lambda: "gone" in bot.said(), 120)
    assert (folder.exists(), bot.items()) == (False, [])


def test_a_run_past_its_budget_makes_no_call_and_waits_for_the_owner(server, bot):
    bot.limit(100)
    bot.new("run pwd")
    run = bot.until(bot.start(), "waiting")
    assert (run["reason"], len(server.model.requests)) == ("budget", 1)
    item = bot.item("budget")
    assert server.http.post(f"/inbox/{item['id']}", json={"action": "continue"}).status_code == 428
    bot.act(item, "continue")
    assert str(bot.home / "workspace") in bot.until(run)["result"]

    held = bot.until(bot.start(), "held")
    bot.make_due()
    assert wait_for(lambda: bot.runs()[2:])[0]["reason"] == "busy"
    bot.act(bot.item("budget"), "stop")
    assert (bot.until(held)["state"], len(server.model.requests), bot.items()) == ("stopped", 2, [])


@pytest.mark.parametrize("words", ["routine stop {bot} News", "stop {bot}"])
def test_stop_ends_a_run_and_its_commands(server, bot, words):
    bot.new("run while true; do touch alive; sleep 0.05; done")
    run, alive = bot.start(), bot.home / "workspace/alive"
    wait_for(alive.exists, 120)
    assert server.get(f"/bots/{bot.name}")["activity"] == "running"
    assert server.cli(*words.format(bot=bot.name).split()).stdout == "Stopped.\n"
    alive.unlink()
    time.sleep(0.3)
    assert (bot.until(run)["state"], alive.exists(), bot.items()) == ("stopped", False, [])
    assert server.get(f"/bots/{bot.name}")["activity"] == "idle"
    assert server.get(f"/traces/{run['id']}")["state"] == "stopped"


def test_a_running_routine_does_not_hold_up_its_bots_chat(server, bot):
    bot.new("run sleep 600")
    bot.until(bot.start(), "running")
    assert server.cli("chat", bot.name, input="hello\n").stdout.endswith("echo: hello\n")


def test_a_result_that_lands_as_a_turn_begins_is_read_by_the_bot_and_is_not_its_reply(server, bot):
    bot.new("say the news")
    server.ask(bot.name, "wake up")
    worker = psutil.Process(server.workers()[bot.name])
    time.sleep(1)  # The last turn asks the worker one more thing after it has ended.
    worker.suspend()  # The turn finds its chat open, and then waits for the worker's sign of life.
    try:
        turn, run = server.send(bot.name, "hello"), bot.start()
        bot.until(run, "done")
        time.sleep(2)  # The result would land now if nothing held it back.
    finally:
        worker.resume()
    assert server.until(turn)["reply"] == "echo: hello"
    assert bot.until(run)["delivery"] == "delivered"
    was_sent = "the news" in json.dumps(
        next(r.messages for r in server.model.requests if r.prompt == "hello")
    )
    assert was_sent == (bot.said()[2] != "hello")
    server.ask(bot.name, "and now?")
    assert json.dumps(server.model.requests[-1].messages).count("the news") == 1
    assert sorted(bot.said()[2:5]) == ["Routine: News\n\nthe news", "echo: hello", "hello"]


def test_runs_that_follow_each_other_within_a_second_have_sessions_of_their_own(server, bot):
    hook = server.request("POST", bot.path, owner=True, name="News", prompt="say hi", schedule="on webhook")
    url, secret = hook["webhook"]["url"], hook["webhook"]["secret"]
    for _ in range(5):
        server.http.post(url, content="event", headers={"Authorization": f"Bearer {secret}"})
    assert [run["result"] for run in bot.history(5)] == ["hi"] * 5
    sessions = server.query("SELECT DISTINCT progress ->> 'session' FROM turns WHERE bot = ?", bot.name)
    assert len(sessions) == 5
