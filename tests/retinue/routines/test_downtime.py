"""Routines when the server is away, and when another Hermes program fires them."""

import json
import time
from datetime import datetime

import psutil
import pytest

from tests.retinue.channels.processes import is_gone
from tests.support.faults import locked
from tests.support.hermes import wait_for

pytestmark = pytest.mark.hermes


def pass_time(server, bot, seconds):
    """As if the routine had come due that long ago, while the server is stopped."""
    bot.make_due(seconds)
    server.query("UPDATE routines SET due = ? WHERE bot = ?", time.time() - seconds, bot.name)


def test_downtime_gives_one_catch_up_and_leaves_other_jobs_alone(server, bot):
    bot.new("say caught up")
    server.stop()
    other = bot.jobs()[0] | {"id": "abc123", "name": "Mine", "script": None, "retinue": None}
    (bot.home / "cron/jobs.json").write_text(json.dumps({"jobs": [*bot.jobs(), other]}))
    pass_time(server, bot, 2.5 * 3600)
    before = bot.jobs()[1]
    server.restart()
    missed, run = bot.history(2)
    assert (missed["state"], missed["missed"], run["cause"], run["state"]) == (
        "missed",
        3,
        "catch_up",
        "done",
    )
    assert "Times missed: 3" in bot.item("routine_missed")["text"]
    assert (len(server.model.requests), bot.jobs()[1]) == (1, before)

    # As if the server had been killed between adding the result to the chat and noting that.
    server.stop()
    server.query("UPDATE routine_runs SET delivery = 'pending' WHERE id = ?", run["id"])
    server.restart()
    assert bot.until(run)["delivery"] == "delivered"
    assert bot.said() == ["Routine: News\n\ncaught up"]


def test_a_killed_server_leaves_no_process_and_the_run_is_not_repeated(server, bot):
    bot.new("run touch started; sleep 600")
    bot.make_due()
    wait_for(bot.runs)
    server.kill()  # Hermes is still loading, so nothing is lost.
    server.restart()
    wait_for((bot.home / "workspace/started").exists, 120)
    processes = server.descendants()
    server.kill()
    wait_for(lambda: all(map(is_gone, processes)))
    server.restart()
    assert bot.item("routine_failed")["actions"] == ["retry", "dismiss"]
    assert ([run["state"] for run in bot.runs()], len(server.model.requests)) == (["interrupted"], 1)


def test_a_run_that_hermes_fires_keeps_to_the_budget_while_the_server_is_away(server, bot):
    bot.limit(300)
    bot.new("run true")
    server.stop()
    for calls in (2, 3, 3):
        pass_time(server, bot, 1)
        bot.hermes("cron", "tick")
        assert len(server.model.requests) == calls
    server.restart()
    assert bot.item("budget") and bot.item("routine_failed")
    done, cut_short, held = bot.runs()
    assert (bot.until(done)["delivery"], cut_short["reason"], held["state"]) == (
        "delivered",
        "budget",
        "held",
    )
    assert (len(bot.said()), len(server.model.requests)) == (1, 3)


def test_a_job_tagged_in_hermes_keeps_its_script_and_fires_once_beside_a_ticker(server, bot):
    (bot.home / "scripts").mkdir()
    (bot.home / "scripts/collect.sh").write_text("echo 42 apples")
    bot.hermes(
        "cron",
        "create",
        "every 1h",
        "say counted",
        "--name",
        f"[bot:{bot.name}] News",
        "--script",
        "collect.sh",
    )
    wait_for(lambda: bot.jobs()[0]["script"] != "collect.sh")
    # Held still, the server is up but loses the race.
    server_process = psutil.Process(server.process.pid)
    with locked(server.home / "retinue/retinue.db"):  # It must not be frozen in the middle of a write.
        server_process.suspend()
        wait_for(lambda: server_process.status() == psutil.STATUS_STOPPED)
    try:
        pass_time(server, bot, 1)
        bot.hermes("cron", "tick")
        assert not server.model.requests
    finally:
        server_process.resume()
    assert [(run["cause"], run["result"]) for run in bot.history(1)] == [("schedule", "counted")]
    assert ["42 apples" in request.prompt for request in server.model.requests] == [True]


def test_hermes_runs_a_routine_by_itself_once_retinue_is_removed(server, bot):
    bot.new("say still here")
    server.stop()
    (server.home / "retinue").rename(server.home / "removed")
    try:
        bot.make_due()
        bot.hermes("cron", "tick")
    finally:
        (server.home / "removed").rename(server.home / "retinue")
        server.restart()
    assert len(server.model.requests) == 1
    assert "## Response\n\nstill here" in next(bot.home.glob("cron/output/*/*.md")).read_text()


@pytest.mark.parametrize("schedule", ["every 1h", "0 * * * *"])
def test_a_routine_comes_back_from_the_future_after_the_clock_was_wrong(server, bot, schedule):
    bot.new("say on time", schedule)
    bot.make_due(-30 * 86_400)  # Its last run was claimed while the clock was a month ahead.
    wait_for(lambda: datetime.fromisoformat(bot.jobs()[0]["next_run_at"]).timestamp() <= time.time() + 3600)
    assert time.time() < server.get(f"{bot.path}/News")["next"][0] <= time.time() + 3600
