import pytest

from retinue.scripted.model import Reply
from tests.support.server import PASSWORD, bot_of, call, dm, echo, question

pytestmark = pytest.mark.hermes


def folder(team, name, bot="alice"):
    path = team.profile(bot) / "workspace" / name
    path.mkdir(parents=True, exist_ok=True)
    return path


def test_a_command_waits_for_the_owner_and_the_token_cannot_approve_it(team):
    doomed = folder(team, "drafts")
    turn = team.send("alice", "run rm -rf drafts")
    ask = team.open_ask()
    assert (ask["data"]["command"], team.until(turn, "waiting")["reason"]) == ("rm -rf drafts", "approval")
    assert team.http.post(f"/asks/{ask['id']}", json={"choice": "once"}).status_code == 428
    assert "not the password" in team.cli("approve", ask["id"], RETINUE_PASSWORD="a guess").stderr
    assert doomed.exists()
    assert team.cli("approve", ask["id"], RETINUE_PASSWORD=PASSWORD).returncode == 0
    assert (team.until(turn)["state"], doomed.exists()) == ("done", False)
    assert len(team.model.requests) == 2, "no model was asked whether the command is safe"


def test_a_denied_command_never_runs_and_cannot_be_approved_afterwards(team):
    kept = folder(team, "kept")
    turn = team.send("alice", "run rm -rf kept")
    ask = team.open_ask()
    assert team.cli("deny", ask["id"]).returncode == 0
    team.until(turn)
    assert team.cli("approve", ask["id"], RETINUE_PASSWORD=PASSWORD).returncode == 1
    assert kept.exists()


def test_an_approval_covers_its_own_command_only(team):
    first, second = folder(team, "first"), folder(team, "second")
    both = Reply(calls=[("terminal", {"command": f"rm -rf {name}"}) for name in ("first", "second")])
    team.model.script = lambda request: "done" if request.tool_result else both
    turn = team.send("alice", "clean")
    for _ in range(2):
        ask = team.open_ask()
        team.post(
            f"/asks/{ask['id']}", owner=True, choice="once" if "second" in ask["data"]["command"] else "deny"
        )
    team.until(turn)
    assert (first.exists(), second.exists()) == (True, False)


def test_stop_withdraws_the_approval(team):
    kept = folder(team, "kept")
    turn = team.send("alice", "run rm -rf kept")
    team.open_ask()
    assert team.cli("stop", "alice").stdout == "Stopped.\n"
    assert (team.until(turn)["state"], team.get("/status")["asks"], kept.exists()) == ("stopped", [], True)
    assert team.said("alice")[-2:] == [("user", "run rm -rf kept"), ("retinue", "Stopped.")]
    assert all(item["turn"] != turn["id"] for item in team.get("/inbox")["items"])


def test_an_approval_outlasts_the_profiles_timeout_and_takes_no_place(own):
    own.add_profile("alice", {"approvals": {"timeout": 1}})
    own.configure(awake_bots=1)
    doomed = folder(own, "drafts")
    turn = own.send("alice", "run rm -rf drafts")
    ask = own.open_ask()
    assert "exit_code" in own.ask("bob", "run sleep 2")
    assert (own.until(turn, "waiting")["state"], doomed.exists()) == ("waiting", True)
    own.post(f"/asks/{ask['id']}", owner=True, choice="once")
    assert (own.until(turn)["state"], doomed.exists()) == ("done", False)


def test_a_question_is_answered_by_number_from_the_cli(team):
    team.model.script = lambda request: request.tool_result or question(request, "Which?", ["red", "blue"])
    turn = team.send("alice", "choose")
    assert team.cli("answer", team.open_ask()["id"], "2").returncode == 0
    assert '"user_response": "blue"' in team.until(turn)["reply"]


def test_a_teammates_approval_is_in_the_inbox(team):
    def script(request):
        if request.tool_result or "Reply" in request.prompt:
            return echo(request)
        return dm("bob", "clean up") if bot_of(request) == "alice" else call("terminal", command="rm -rf old")

    doomed = folder(team, "old", "bob")
    team.model.script = script
    team.ask("alice", "go")
    team.open_ask()
    item = team.get("/inbox")["items"][-1]
    assert f"[{item['id']}]" in team.cli("inbox").stdout
    assert "owner's password" in team.cli("inbox", item["id"], "approve").stderr
    team.cli("inbox", item["id"], "approve", RETINUE_PASSWORD=PASSWORD)
    team.settle()
    assert (item["title"], doomed.exists()) == ("bob wants to run a command", False)
    assert item not in team.get("/inbox")["items"]


def test_an_approval_after_its_turn_has_ended_starts_a_new_one(own):
    doomed = folder(own, "drafts")
    turn = own.send("alice", "run rm -rf drafts")
    own.open_ask()
    own.kill()
    assert own.restart().until(turn)["state"] == "interrupted"
    [item] = own.get("/inbox")["items"]
    assert doomed.exists()
    own.post(f"/inbox/{item['id']}", owner=True, action="approve")
    own.settle()
    assert (doomed.exists(), own.get("/inbox")["items"]) == (False, [])
