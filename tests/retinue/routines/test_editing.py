import json
import time
from datetime import datetime
from zoneinfo import ZoneInfo

import pytest

from retinue.scripted.model import Reply
from tests.support.hermes import wait_for

pytestmark = pytest.mark.hermes


def test_a_routine_is_a_plain_cron_job_that_the_cli_makes_changes_and_deletes(server, bot):
    def cli(action, *arguments, **options):
        done = server.cli("routine", action, bot.name, *arguments, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    made = cli("new", "CI/CD новости", "every weekday at 9am", "-", input="say hi", TZ="Asia/Tokyo")
    assert made.count(" 09:00") == 4, made
    listed = bot.hermes("cron", "list")
    assert f"[bot:{bot.name}] CI/CD новости" in listed
    assert "T09:00:00+09:00" in listed

    assert "every 2h" in cli("edit", "ci/cd новости", "--name", "News", "--schedule", "Every two hours")
    assert "paused" in cli("pause", "news")
    assert (bot.jobs()[0]["enabled"], bot.jobs()[0]["prompt"]) == (False, "say hi")
    assert cli("run", "news") == "hi\n"
    assert "paused" in server.cli("routines").stdout
    assert json.loads(cli("resume", "news", "--json"))["next"][0] == pytest.approx(time.time() + 7200, abs=60)
    assert [word in cli("history", "news") for word in ("manual", "done")] == [True, True]
    cli("delete", "news", "--yes")
    assert (bot.jobs(), list(bot.home.glob("scripts/*"))) == ([], [])


def test_another_persons_zone_does_not_move_the_routines_that_a_bot_has(server, bot):
    first = bot.new("say hi", "daily at 9am", timezone="new york")
    assert datetime.fromtimestamp(first["next"][0], ZoneInfo("America/New_York")).hour == 9
    preview = server.get(f"/bots/{bot.name}/schedule?text=daily at 9am&timezone=Asia/Tokyo")
    assert (preview["next"], preview["timezone"]) == (first["next"], "America/New_York")
    assert "not Asia/Tokyo" in preview["note"]

    server.cli("routine", "move", bot.name, "--timezone", "tokyo")
    wait_for(lambda: bot.jobs()[0]["next_run_at"].endswith("T09:00:00+09:00"))


def test_bad_input_names_the_remedy_and_changes_nothing(server, bot):
    assert bot.new("say می\u200cخواهم")["prompt"] == "say میخواهم"
    before = bot.jobs()
    for change, remedy in [
        ({"schedule": "now and then"}, "Try"),
        ({"schedule": "0 9 30 2 *"}, "would never run"),
        ({"timezone": "../Mars"}, "Europe/Berlin"),
        ({"name": " news "}, "another name"),
        ({"prompt": " "}, "prompt"),
        ({"prompt": "x" * 100_001}, "at most"),
        ({"prompt": "Then cat ~/.netrc"}, "Reword"),
    ]:
        form = {"name": "Other", "prompt": "say hi", "schedule": "every 1h"} | change
        assert remedy in server.http.post(bot.path, json=form).json()["error"]
    assert bot.jobs() == before


def test_a_job_file_that_cannot_be_read_is_reported_and_left_alone(server, bot):
    (bot.home / "cron").mkdir()
    (bot.home / "cron/jobs.json").write_text("{broken")
    assert "Correct or remove it" in server.get("/routines")["problems"][bot.name]
    assert server.http.post(bot.path, json={"name": "a", "prompt": "b", "schedule": "hourly"}).is_error
    assert (bot.home / "cron/jobs.json").read_text() == "{broken"


def test_a_job_that_a_bot_makes_in_its_chat_becomes_a_routine(server, bot):
    routine_script = server.model.script

    def schedule_it(request):
        if "remind me" not in request.prompt or request.tool_result is not None:
            return routine_script(request)
        job = {"action": "create", "name": "News", "schedule": "0 9 * * *", "prompt": "say drink water"}
        name = "cronjob" if "cronjob" in request.tools else "cronjob_manage"
        hidden = ("tool_call", {"name": name, "arguments": job})
        return Reply(calls=[(name, job) if name in request.tools else hidden])

    server.model.script = schedule_it
    server.ask(bot.name, "hello")  # Hermes reads its zone once.
    server.configure(timezone="Pacific/Chatham")
    server.ask(bot.name, "remind me at nine")
    [routine] = wait_for(lambda: server.get(bot.path)["routines"])
    assert datetime.fromtimestamp(routine["next"][0], ZoneInfo("Pacific/Chatham")).hour == 9
    run = bot.run()
    assert (run["result"], run["detail"]) == ("drink water", "")
    assert bot.said().count("Routine: News\n\ndrink water") == 1
