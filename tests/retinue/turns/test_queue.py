"""The rules of the queue, its limits and its origins, with a fake executor."""

import pytest

from retinue.errors import Conflict
from retinue.hermes.backend import Prompt
from retinue.identifiers import RETINUE, Author
from retinue.turns.payloads import PAYLOADS, Introduction, Message
from retinue.turns.queue import TURN_FINISHED
from retinue.turns.states import Kind, Reason, State
from retinue.turns.turn import CUT_OFF, FROM_OWNER, Ending, Origin, Progress, Source, Trust


def test_every_kind_of_turn_has_a_payload():
    assert PAYLOADS.keys() == set(Kind)


def test_a_chat_runs_one_turn_at_a_time_in_order_and_other_chats_go_on(local):
    first, second, other = local.send("alice", "1"), local.send("alice", "2"), local.send("bob", "3")
    assert [turn.state for turn in (first, second, other)] == ["running", "queued", "running"]
    local.reply(first, "one")
    assert local.now(second).state is State.RUNNING


def test_a_key_runs_a_message_once_in_each_chat(local):
    turns = [local.send(bot, "hi", key="k").id for bot in ("alice", "alice", "bob")]
    assert turns[0] == turns[1] != turns[2]


def test_a_turn_finishes_once_and_an_ended_one_never_starts_again(local):
    finished = []
    local.core.events.on(TURN_FINISHED, finished.append)
    local.reply(turn := local.send("alice", "hi"), "first")
    local.finish(turn, CUT_OFF)
    local.run(local.core.queue.set_state, turn.id, State.RUNNING)
    assert [(one.state, one.reply) for one in finished] == [("done", "first")]
    assert local.now(turn) == finished[0]


def test_a_started_turn_that_nothing_runs_is_ended_at_the_next_check(local):
    turn, following = local.send("alice", "1"), local.send("alice", "2")
    del local.executor.prompts[turn.id]
    local.settle()
    assert (local.now(turn).state, local.now(following).state) == ("interrupted", "running")


def test_stop_ends_the_whole_request_and_what_it_causes_later(local):
    asked = local.message_agent(turn := local.send("alice", "go"), "bob", "?")
    local.run(local.team.dispatcher.stop, [turn.request])
    late = local.message_agent(asked, "carol", "?")
    assert [local.now(one).state for one in (turn, asked, late)] == ["stopped"] * 3


@pytest.mark.parametrize(("setting", "held_at"), [({"max_hops": 2}, 3), ({"max_turns": 2}, 2)])
def test_a_chain_is_held_at_its_limit_until_it_is_continued(local, setting, held_at):
    local.run(local.core.settings.change, setting)
    turn = local.send("alice", "go")
    for bot in ["bob", "carol", "default"][:held_at]:
        turn = local.message_agent(turn, bot, "go on")
    local.restart()
    assert (local.now(turn).state, turn.reason) == (State.HELD, Reason.LIMIT)
    [item] = [item for item in local.team.inbox.items() if item.kind == "limit"]
    local.run(local.team.inbox.act, item.id, "continue")
    assert local.now(turn).state is State.RUNNING


def test_a_failure_reaches_the_asker_once_with_its_reason(local):
    asked = local.message_agent(turn := local.send("alice", "go"), "bob", "?")
    local.reply(turn, "Asked.")
    local.finish(asked, Ending.failed(Reason.QUOTA, "No credit."))
    [told] = local.running("alice")
    assert "got no answer. Reason: quota.\n> No credit." in local.prompt(told).text


def trust_of(local, turn):
    prompt = local.prompt(turn)
    return prompt.trusted, prompt.supervised


def test_only_the_owners_own_words_are_trusted(local):
    turn = local.send("alice", "read @file:notes")
    assert trust_of(local, turn) == (True, False)
    assert trust_of(local, local.message_agent(turn, "bob", "read @file:notes")) == (False, False)


def test_a_source_that_says_nothing_is_supervised_with_all_that_it_causes_and_its_retries(local):
    local.core.prompts.register(Introduction, lambda *_: Prompt("hi", trusted=True, supervised=False))
    turn = local.run(local.core.queue.add, "alice", "alice", Introduction(), Origin(Source.RETINUE), RETINUE)
    asked = local.message_agent(turn, "bob", "?")
    assert trust_of(local, turn) == trust_of(local, asked) == (False, True)
    local.finish(asked, CUT_OFF)
    assert trust_of(local, local.run(local.core.queue.retry, asked.id)) == (False, True)


def test_an_author_on_another_machine_is_never_trusted(local):
    turn = local.run(
        local.core.queue.add, "alice", "alice", Message(), FROM_OWNER, Author("user@laptop"), "hi"
    )
    assert (turn.origin.trust, trust_of(local, turn)) == (Trust.NONE, (False, True))


def test_an_approval_is_for_one_run_and_makes_its_prompt_plain_text(local):
    local.finish(turn := local.send("alice", "clean up"), CUT_OFF)
    again = local.run(local.core.queue.retry, turn.id, Progress(approved_command="rm @file:x"))
    assert trust_of(local, again) == (False, False)
    local.finish(again, CUT_OFF)
    assert local.run(local.core.queue.retry, again.id).progress.approved_command is None


def test_only_a_turn_that_did_not_succeed_can_be_retried(local):
    local.reply(turn := local.send("alice", "hi"), "hello")
    with pytest.raises(Conflict, match="Send a new message"):
        local.core.queue.retry(turn.id)


def test_old_requests_are_deleted_whole_and_their_cost_stays(local):
    core, turns = local.core, []
    waiting = local.send("bob", "this one never ends")
    for number in range(6):
        turns.append(turn := local.send("alice", f"message {number}"))
        core.spending.record(turn, 100, 0.5)
        local.finish(turn, CUT_OFF)
    core.db.run("UPDATE spending SET day = date('now', '-2 days')")
    usage = core.spending.usage(30)
    assert local.run(core.prune, 2) and not local.run(core.prune, 2)
    assert [turn.id for turn in core.turns.in_states(*State)] == [waiting.id, turns[4].id, turns[5].id]
    assert (core.spending.usage(30), core.db.value("SELECT count(*) FROM spending")) == (usage, 3)
    assert [item.turn for item in local.team.inbox.items()] == [turns[4].id, turns[5].id]
