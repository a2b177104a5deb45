import time
from dataclasses import replace

import pytest

from retinue.hermes.model_calls import ModelFailure
from retinue.turns import outages
from retinue.turns.states import Reason
from retinue.turns.turn import Ending
from tests.support.hermes import wait_for
from tests.support.server import dm

DOWN = ModelFailure("Overloaded", "overloaded", 503, is_untouched=True)


def ask(local, *bots):
    """The messages that alice has sent to these bots."""
    asking = local.send("alice", "go")
    return [local.now(local.message_agent(asking, bot, f"task {n}")) for n, bot in enumerate(bots)]


def fail(local, turn, failure):
    progress = outages.next_try(local.now(turn), failure, time.time())
    del local.executor.prompts[turn.id]
    local.run(outages.postpone, local.core, turn.id, failure, progress)


def test_pauses_double_up_to_a_minute_and_end_after_half_a_day(local):
    [turn], now, pauses = ask(local, "bob"), 1000.0, []
    while progress := outages.next_try(turn, DOWN, now):
        pauses.append(progress.retry_at - now)
        turn, now = replace(turn, progress=progress), progress.retry_at
    assert (pauses[:8], sum(pauses)) == ([2, 2, 4, 8, 16, 32, 60, 60], pytest.approx(12 * 3600, abs=60))


def test_only_unattended_work_that_has_done_nothing_waits_and_only_for_what_passes(local):
    [turn], own = ask(local, "bob"), local.send("carol", "hi")
    assert outages.next_try(turn, replace(DOWN, retry_after=900), 1).retry_at == 901
    assert not outages.next_try(own, DOWN, 1)
    assert not outages.next_try(turn, replace(DOWN, is_untouched=False), 1)
    assert not outages.next_try(turn, ModelFailure("Bad key", "auth", 401, is_untouched=True), 1)


def test_all_that_waits_has_one_item_and_keeps_its_pause_across_a_restart(local):
    first, second, other = ask(local, "bob", "bob", "carol")
    for turn in (first, other):
        fail(local, turn, replace(DOWN, retry_after=600))
    assert "earlier message" in local.send("bob", "are you there?").detail
    local.restart()
    local.settle()
    [item] = [item for item in local.team.inbox.items() if item.bot != "alice"]
    assert (item.kind, local.running("bob"), local.running("carol")) == ("outage", [], [])
    local.run(local.team.inbox.act, item.id, "retry")
    assert [turn.id for turn in local.running("bob") + local.running("carol")] == [first.id, other.id]
    fail(local, other, replace(DOWN, retry_after=600))
    local.reply(first, "done")
    assert local.now(second).state == "running"
    [item] = [item for item in local.team.inbox.items() if item.kind == "outage"]
    local.run(local.team.inbox.act, item.id, "stop")
    assert (local.now(other).state, local.team.inbox.has_open("outage")) == ("stopped", False)


def test_the_item_goes_when_the_provider_answers(local):
    [turn] = ask(local, "bob")
    fail(local, turn, replace(DOWN, retry_after=600))
    local.run(outages.try_now, local.core)
    assert local.team.inbox.has_open("outage")
    local.run(local.core.spending.record, turn, 10, None)
    assert not local.team.inbox.items()


def test_retry_all_runs_each_failed_message_again_in_order(local):
    for turn in [local.send("alice", text) for text in ("one", "two")]:
        local.finish(turn, Ending.failed(Reason.PROVIDER, "Down."))
    assert [local.run(local.team.inbox.retry_all) for _ in range(2)] == [2, 0]
    assert [turn.text for turn in local.core.turns.open_in("alice")] == ["one", "two"]


@pytest.mark.hermes
def test_a_teammates_message_waits_out_an_outage_and_is_in_the_chat_once(team, model):
    model.add_bot(team, "patient")
    team.ask("patient", "before")
    model.script = lambda _: model.overloaded if len(model.requests) <= 3 else "recovered"
    team.model.script = lambda r: dm("patient", "the task") if r.prompt.startswith("go") else "ok"
    team.send("alice", "go")
    team.settle()
    assert "recovered" in team.model.requests[-1].prompt
    said = [
        ("user", "before"),
        ("@patient", "echo: before"),
        ("@alice", "the task"),
        ("@patient", "recovered"),
    ]
    assert team.said("patient") == said
    team.add_profile("patient")  # The chat is read from disk again.
    team.ask("patient", "after")
    for request, length in ((model.requests[-1], 4), (team.model.requests[-1], 6)):
        assert (len(request.messages), str(request.messages[1:]).count("the task")) == (length, 1)


@pytest.mark.hermes
def test_a_routine_waits_out_an_outage(team, model):
    model.add_bot(team, "reporter")
    model.script = lambda _: model.overloaded if len(model.requests) == 1 else "the news"
    team.post("/bots/reporter/routines", name="News", prompt="Report.", schedule="every 24h")
    run = team.post("/bots/reporter/routines/News/run")["run"]
    assert team.until(run)["reply"] == "the news"
    wait_for(lambda: "the news" in str(team.said("reporter")))
    assert not [item for item in team.get("/inbox")["items"] if item["bot"] == "reporter"]
    assert team.get(f"/traces/{run['id']}")["cached"] > 0
