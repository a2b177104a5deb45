import threading

import pytest

from retinue.hermes.model_calls import ModelFailure
from retinue.turns.failures import ending_for
from tests.support.hermes import wait_for
from tests.support.providers import Answer, ChatCompletions
from tests.support.server import dm, echo


@pytest.mark.parametrize(
    ("status", "cause", "message", "reason", "words"),
    [
        (
            400,
            "format_error",
            "registry.ollama.ai/library/gemma:2b does not support tools",
            "model",
            "use tools",
        ),
        (404, "model_not_found", "No endpoints found that support tool use.", "model", "use tools"),
        (500, "server_error", "tools param requires --jinja flag", "model", "`--jinja`"),
        (
            400,
            "context_overflow",
            "request exceeds the available context size (32768 tokens)",
            "model",
            "64,000",
        ),
        (
            400,
            "context_overflow",
            "This model's maximum context length is 128000 tokens.",
            "context",
            "/compact",
        ),
        (
            None,
            "",
            "Model x has a context window of 32,768 tokens, which is below the minimum",
            "model",
            "64,000",
        ),
        (404, "unknown", "404 page not found", "model", "/v1"),
        (429, "rate_limit", "You exceeded your current quota. [insufficient_quota]", "quota", "no credit"),
        (429, "billing", "You exceeded your current quota. Please retry in 34.5s.", "rate_limit", "limiting"),
        (400, "format_error", "Unsupported value: 'temperature'", "error", "refused the request"),
    ],
)
def test_a_providers_error_is_told_by_its_cause(status, cause, message, reason, words):
    ending = ending_for(ModelFailure(message, cause, status))
    assert (ending.reason, words in ending.detail, message in ending.detail) == (reason, True, True)


@pytest.mark.hermes
@pytest.mark.parametrize(
    ("answer", "reason"),
    [(Answer(reasoning="Let me think."), "empty"), (Answer("Your 401(k) plan", is_dropped=True), "offline")],
)
def test_an_answer_that_is_not_whole_fails_is_paid_for_and_can_be_retried(team, model, answer, reason):
    model.add_bot(team, "flaky")
    model.script = lambda _: answer
    turn = team.until(team.send("flaky", "hi"))
    assert (turn["state"], turn["reason"], turn["reply"]) == ("failed", reason, "")
    assert team.get(f"/traces/{turn['id']}")["calls"] == model.billed
    model.script = lambda _: "whole"
    assert team.cli("retry", turn["id"]).stdout == "whole\n"


@pytest.mark.hermes
def test_a_teammate_hears_of_an_empty_answer_as_a_failure(team, model):
    model.add_bot(team, "mute")
    model.script = lambda _: ""
    team.model.script = lambda r: dm("mute", "?") if r.prompt.startswith("go") and not r.tool_result else "ok"
    team.send("alice", "go")
    team.settle()
    heard = team.model.requests[-1].prompt
    assert ("empty" in heard, "No reply" in heard) == (True, False)
    assert [text for author, text in team.said("mute") if author == "@mute"] == []


@pytest.mark.hermes
def test_a_long_pause_that_the_provider_asks_for_is_not_sat_out_unless_there_is_a_fallback(team, model):
    model.add_bot(team, "limited", agent={"api_max_retries": 3})
    model.script = lambda _: model.rate_limit(600)
    assert (team.until(team.send("limited", "hi"))["reason"], len(model.requests)) == ("rate_limit", 1)
    model.script = echo
    assert team.ask("limited", "again") == "echo: again"

    with ChatCompletions() as spare:
        fallback = {
            "provider": "custom",
            "model": "spare",
            "base_url": spare.url,
            "api_key": "sk-right-0123456789",
        }
        model.add_bot(team, "limited", agent={"api_max_retries": 3}, fallback_providers=[fallback])
        model.script = lambda _: model.rate_limit(600)
        assert team.ask("limited", "once more") == "echo: once more"


@pytest.mark.hermes
def test_a_turn_that_has_run_a_tool_sits_out_a_pause_and_says_why(team, model):
    model.add_bot(team, "midway", agent={"api_max_retries": 3})
    seen = threading.Event()

    def script(request):
        if len(model.requests) == 2:
            return model.rate_limit(1)
        return echo(request) if len(model.requests) == 1 or seen.wait(60) else ""

    model.script = script
    turn = team.send("midway", "run true")
    wait_for(lambda: "is limiting requests" in team.get(f"/turns/{turn['id']}")["detail"])
    seen.set()
    assert (team.until(turn)["state"], team.until(turn)["detail"]) == ("done", "")
