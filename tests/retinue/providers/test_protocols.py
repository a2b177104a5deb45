"""The same work, and the same failures, through each provider's own protocol."""

import json
import re
import threading

import pytest

from retinue.hermes.profiles import Profile
from tests.support.context import pass_time
from tests.support.hermes import wait_for
from tests.support.providers import KEY, Answer
from tests.support.providers.base import CACHED, FRESH, OUTPUT
from tests.support.server import call, dm, echo

pytestmark = pytest.mark.hermes


@pytest.fixture
def provider(served, team):
    yield served[0]
    served[0].script, served[0].keys = echo, {KEY}


@pytest.fixture
def bot(served):
    return served[1]


def test_a_consult_is_answered_and_counted_as_it_is_billed(team, provider, bot):
    def script(request):
        if request.prompt.startswith("consult") and request.tool_result is None:
            return dm("bob", "?")
        return Answer("Bob agrees.", reasoning="I should sum it up.")

    provider.script, team.model.script, before = script, lambda _: "I agree.", provider.billed
    turn = team.send(bot, "consult")
    team.settle()
    assert team.said(bot)[-1] == (f"@{bot}", "Bob agrees.")
    assert "I agree." in provider.requests[-1].prompt
    own = [one for one in team.get(f"/traces/{turn['id']}")["turns"] if one["bot"] == bot]
    calls = provider.billed - before
    counted = [sum(one[name] for one in own) for name in ("calls", "fresh", "cached", "output", "estimated")]
    assert counted == [calls, calls * FRESH, calls * CACHED, calls * OUTPUT, 0]


def test_a_message_joins_a_turn_and_is_taken_back_with_it(team, provider, bot):
    steered, before = threading.Event(), len(provider.requests)
    provider.script = lambda request: steered.wait(90) and echo(request)
    turn = team.send(bot, "run echo step")
    wait_for(lambda: provider.requests[before:])
    team.send(bot, "/steer use metres")
    steered.set()
    assert team.until(turn)["state"] == "done" and provider.requests[-1].prompt.endswith("use metres")
    assert team.ask(bot, "/edit hello") == "echo: hello"
    assert "metres" not in json.dumps(provider.requests[-1].messages)


def test_a_command_waits_for_approval_and_the_next_call_for_its_budget(team, provider, bot):
    (doomed := team.profile(bot) / "doomed").mkdir()
    team.configure(request_tokens=FRESH + CACHED + OUTPUT)
    try:
        before = provider.billed
        turn = team.send(bot, f"run rm -rf {doomed}")
        ask = team.open_ask()
        assert (ask["kind"], doomed.exists()) == ("approval", True)
        team.post(f"/asks/{ask['id']}", owner=True, choice="once")
        team.until(turn, "waiting")
        assert (team.open_ask()["kind"], doomed.exists(), provider.billed - before) == ("budget", False, 1)
    finally:
        team.configure(request_tokens=None)
    assert team.until(turn)["reply"].startswith("result:")


@pytest.mark.parametrize(
    ("error", "reason", "words"),
    [
        ("no_model", "model", "has no model"),
        ("rate_limit", "rate_limit", "is limiting requests"),
        ("no_credit", "quota", "no credit"),
        ("wrong_key", "auth", "refused the key"),
    ],
)
def test_a_failure_names_its_cause(team, provider, bot, error, reason, words):
    failure = provider.rate_limit(300) if error == "rate_limit" else getattr(provider, error)
    provider.script = lambda _: failure
    turn = team.until(team.send(bot, "hi"))
    assert (turn["state"], turn["reason"], words in turn["detail"]) == ("failed", reason, True), turn[
        "detail"
    ]


def test_a_shortened_request_is_accepted_and_its_result_can_be_read_again(team, provider, bot):
    Profile(team.home, bot).describe(copy_keys=False)  # As if Retinue had made it.
    provider.script = lambda request: "Done." if request.tool_result else echo(request)
    team.ask(bot, "run seq 7000 7400")
    pass_time(team.home, 86_400)

    def script(request):
        stub = re.search(r"read_old_result\(id=\W+(\w+)", json.dumps(request.messages))
        return request.tool_result or call("read_old_result", id=stub[1])

    provider.script = script
    assert "7200" in team.ask(bot, "what was in the middle?")
    shortened = provider.requests[-2]
    assert "7200\\" not in json.dumps(shortened.messages)
    assert ("tool_describe" in shortened.tools, "execute_code" in shortened.tools) == (True, False)
