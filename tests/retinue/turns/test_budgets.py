import json

import pytest

from retinue.identifiers import USER, Author
from retinue.store.database import Database
from retinue.turns.core import Core
from retinue.turns.payloads import DirectMessage, Message
from retinue.turns.spending import Price, Split
from retinue.turns.turn import FROM_OWNER, Origin, Source, Trust
from tests.support.hermes import wait_for
from tests.support.server import PASSWORD, bot_of, call, dm

CALL = 110  # What the scripted model reports for each call.


@pytest.fixture
def core(tmp_path):
    core = Core(Database(tmp_path / "retinue.db"))
    yield core
    core.db.close()


def from_owner(core):
    return core.queue.add("a", "a", Message(), FROM_OWNER, USER, "hi")


def from_teammate(core, cause=None):
    origin = Origin(Source.BOT, Trust.TEAM)
    return core.queue.add("a", "a", DirectMessage(), origin, Author.of_bot("b"), "hi", cause=cause)


def test_only_unwatched_work_has_a_budget_by_default(core):
    budgets, spending, person = core.budgets, core.spending, from_owner(core)
    teammate = from_teammate(core, person)
    spending.record(person, 30_000_000, None)
    assert (budgets.exceeded(person), budgets.exceeded(teammate)) == (None, None)
    spending.record(teammate, 5_000_000, None)
    assert "5,000,000 tokens for this request" in str(budgets.exceeded(teammate))
    assert (budgets.exceeded(person), budgets.exceeded(from_teammate(core))) == (None, None)


def test_a_grant_allows_as_much_again_however_far_the_last_call_overshot(core):
    budgets, spending = core.budgets, core.spending
    core.settings.change({"daily_usd": 1})
    spending.record(turn := from_owner(core), 10, 7.5)
    assert "$1 for a today" in str(budgets.exceeded(turn))
    budgets.grant(turn)
    assert budgets.exceeded(turn) is None
    spending.record(turn, 10, 1.0)
    assert budgets.exceeded(turn)


def test_a_sum_with_an_unknown_price_is_unknown(core):
    core.spending.record(turn := from_owner(core), 1, 0.5)
    assert core.spending.of_request(turn.id).cost == 0.5
    core.spending.record(turn, 1, None)
    assert core.spending.of_request(turn.id).cost is None


@pytest.mark.hermes
def test_work_past_a_daily_budget_waits_across_restarts_while_others_go_on(own):
    assert "owner's password" in own.cli("budget", "alice", "--tokens", "1").stderr
    own.cli("budget", "alice", "--tokens", str(2 * CALL), RETINUE_PASSWORD=PASSWORD)
    own.ask("alice", "one")
    own.ask("alice", "two")
    own.stop()
    third = own.until(own.restart().send("alice", "three"), "held")
    assert (third["reason"], own.ask("bob", "hi"), len(own.model.requests)) == ("budget", "echo: hi", 3)
    [item] = own.get("/inbox")["items"]
    assert own.http.post(f"/inbox/{item['id']}", json={"action": "continue"}).status_code == 428
    own.post(f"/inbox/{item['id']}", owner=True, action="continue")
    assert own.until(third)["reply"] == "echo: three"
    assert [(row["bot"], row["tokens"]) for row in own.get("/usage")["usage"]] == [
        ("alice", 330),
        ("bob", 110),
    ]


@pytest.mark.hermes
def test_a_bot_past_its_budget_makes_no_call_for_a_teammate_or_a_room(team):
    team.add_profile("thrifty")
    team.request("PUT", "/bots/thrifty/budget", owner=True, tokens=2 * CALL)
    for text in ("one", "two"):
        team.ask("thrifty", text)
    team.model.script = lambda r: dm("thrifty", "?") if r.prompt == "go" and not r.tool_result else "ok"
    team.ask("alice", "go")
    team.send(room := team.post("/rooms", name="Thrift", members=["thrifty", "bob"])["id"], "ideas?")
    wait_for(
        lambda: [one["state"] for one in team.get(f"/rooms/{room}")["members"]] == ["over_budget", "replied"]
    )
    held = [(turn["kind"], turn["reason"]) for turn in team.get("/status")["turns"]]
    assert held == [("dm", "budget"), ("room", "budget")]
    assert [bot_of(request) for request in team.model.requests].count("thrifty") == 2
    team.request("DELETE", f"/rooms/{room}")


@pytest.fixture
def one_call_a_request(team):
    team.configure(request_tokens=CALL)
    yield
    team.configure(request_tokens=None)


@pytest.mark.hermes
@pytest.mark.parametrize(("action", "state", "calls"), [("continue", "done", 2), ("stop", "stopped", 1)])
def test_a_budget_is_checked_between_the_calls_of_a_turn(team, one_call_a_request, action, state, calls):
    turn = team.until(team.send("alice", "run true"), "waiting")
    assert (turn["reason"], len(team.model.requests)) == ("budget", 1)
    team.post(f"/turns/{turn['id']}/{action}", owner=True)
    assert (team.until(turn)["state"], len(team.model.requests)) == (state, calls)
    assert all(item["kind"] != "budget" for item in team.get("/inbox")["items"])


@pytest.mark.hermes
def test_a_trace_is_the_tree_of_a_request_with_its_tokens(team):
    team.model.script = lambda request: (
        dm("bob", "?") if request.prompt == "go" and not request.tool_result else "ok"
    )
    turn = team.send("alice", "go")
    team.settle()
    trace = json.loads(team.cli("trace", turn["id"], "--json").stdout)
    assert [(row["depth"], row["bot"], row["kind"], row["tokens"]) for row in trace["turns"]] == [
        (0, "alice", "message", CALL),
        (1, "bob", "dm", CALL),
        (2, "alice", "reply", CALL),
    ]
    assert [bot_of(request) for request in team.model.requests].count("alice") == 2
    assert team.cli("trace", turn["id"]).stdout.splitlines()[-1].split()[-2:] == ["330", "unknown"]
    assert turn["id"] in team.cli("trace").stdout


@pytest.mark.hermes
def test_a_subagents_calls_count_in_the_trace_and_it_cannot_message_bots(team):
    def script(request):
        if request.prompt == "delegate" and not request.tool_result:
            task = {"goal": "SUBTASK: say something about the weather"}
            # 0.20.6 refuses a list of one.
            single = "goal" in request.tools["delegate_task"]["parameters"]["properties"]
            return call("delegate_task", **(task if single else {"tasks": [task]}))
        return "ok"

    team.model.script = script
    team.add_profile("manager")
    turn = team.send("manager", "delegate")
    [subagent, *_] = wait_for(lambda: [r for r in team.model.requests if r.prompt.startswith("SUBTASK")])
    team.settle()
    assert "message_agent" not in subagent.tools
    wait_for(lambda: team.get(f"/traces/{turn['id']}")["tokens"] == CALL * len(team.model.requests), 20)
    # Hermes reports a subagent's end in a turn of its own, which would otherwise begin during the next test.
    team.request("DELETE", "/bots/manager")


def test_the_owners_price_holds_for_earlier_calls_and_never_replaces_hermes_own(core):
    spending, turn, split = core.spending, from_owner(core), Split(fresh=1000, cached=10_000, output=100)
    spending.record(turn, 11_100, None, split, "local")
    spending.record(turn, 11_100, 1.0, split, "local")
    assert (spending.of_request(turn.id).cost, spending.unpriced_models()) == (None, ["local"])
    for output, cost in ((150, 0.021), (15, 0.0075)):
        spending.set_price("local", Price("local", 3, 0.3, output))
        assert spending.of_request(turn.id).cost == pytest.approx(1 + cost)
    spending.record(turn, 11_100, None, split, "local")
    [day] = spending.usage(1)
    assert (day["fresh"], day["cached"], day["output"]) == (3000, 30_000, 300)
    assert (day["cost"], spending.unpriced_models()) == (pytest.approx(1.015), [])
    spending.set_price("local", None)
    assert spending.of_request(turn.id).cost is None
