import os
import time
from pathlib import Path
from unittest import mock

import pytest

from retinue.errors import NotFound, TooLarge
from retinue.messaging.delegation import SECONDS_FOR_SLOW_ANSWERS
from retinue.turns import traces
from retinue.turns.states import OPEN, Reason, State
from retinue.turns.turn import Ending


def ask(local, turn, *targets, says=""):
    """The turn messages each target and ends."""
    sent = [local.message_agent(turn, target, f"over to {target}") for target in targets]
    local.reply(turn, says)
    return sent


def woken(local, bot):
    [turn] = local.running(bot)
    return turn, local.prompt(turn).text


def chat(local, bot):
    return [(entry.author, entry.text) for entry in local.core.entries.page(bot, None, 100)[0]]


def is_idle(local):
    return not local.core.turns.in_states(*OPEN)


def stop_task(local, turn):
    local.run(lambda: local.team.dispatcher.stop_turns(local.team.delegation.abandon(local.now(turn))))


@pytest.fixture
def five(local):
    for name in ("dave", "erin"):
        local.add_profile(name)
    local.settle()
    return local


def test_all_outcomes_come_back_in_one_turn(five):
    root = five.send("alice", "go")
    bob, carol, dave, erin = ask(five, root, "bob", "carol", "dave", "erin")
    five.reply(bob, "42")
    five.reply(carol, "")
    five.finish(dave, Ending.failed(Reason.QUOTA, "No credit."))
    assert not five.running("alice")
    assert five.now(root).progress.waiting_for == ("erin",)
    assert chat(five, "alice")[1:] == [("@bob", "42"), ("@dave", "No credit.")]
    stop_task(five, erin)
    turn, prompt = woken(five, "alice")
    assert prompt.startswith("Reply from your teammate @bob:\n> 42\n\nYour teammate @carol read your message")
    assert "@dave got no answer. Reason: quota." in prompt
    assert "@erin got no answer. Reason: stopped." in prompt
    five.reply(turn, "One report.")
    assert is_idle(five)
    assert five.now(root).progress.waiting_for == ()


def test_a_bot_that_waits_sends_nothing_upward(five):
    [bob] = ask(five, five.send("alice", "go"), "bob")
    carol, dave = ask(five, bob, "carol", "dave", says="Asked; waiting for the answer.")
    five.reply(carol, "ui")
    five.restart()  # This cuts Dave's turn off.
    turn, prompt = woken(five, "bob")
    assert "> ui" in prompt and "Reason: interrupted." in prompt and "Your answer goes to alice" in prompt
    assert not five.running("alice")
    five.reply(turn, "Half of it works.")
    turn, prompt = woken(five, "alice")
    assert "> Half of it works." in prompt and "waiting" not in prompt
    five.reply(turn, "")
    five.run(five.core.queue.retry, dave.id)
    five.reply(five.running("dave")[0], "db")
    five.reply(woken(five, "bob")[0], "All of it works.")
    assert "> All of it works." in woken(five, "alice")[1]


def test_what_a_waiting_bot_sends_its_asker_goes_with_its_answer(local):
    [bob] = ask(local, local.send("alice", "go"), "bob")
    local.message_agent(bob, "alice", "First part.")
    [carol] = ask(local, bob, "carol")
    assert not local.running("alice")
    local.reply(carol, "x")
    local.reply(woken(local, "bob")[0], "Second part.")
    assert "> First part.\n> \n> Second part." in woken(local, "alice")[1]


def test_an_answer_that_comes_while_the_asker_still_talks_waits_for_the_rest(local):
    root = local.send("alice", "go")
    local.reply(local.message_agent(root, "bob", "one"), "quick")
    [again] = ask(local, root, "bob")
    assert not local.running("alice")
    local.reply(again, "slow")
    assert "> quick\n[That is for your message: one]" in woken(local, "alice")[1]


def test_the_person_can_talk_to_a_bot_that_waits(local):
    bob, carol = ask(local, local.send("alice", "go"), "bob", "carol")
    local.reply(bob, "one")
    meanwhile = local.send("alice", "how is it going?")
    assert meanwhile.state is State.RUNNING
    local.reply(carol, "two")
    local.reply(meanwhile, "Fine.")
    assert [text for _, text in chat(local, "alice")] == ["go", "one", "how is it going?", "Fine.", "two"]
    assert "> two" in woken(local, "alice")[1]


def test_a_slow_answer_is_named_and_follows(local):
    bob, carol = ask(local, local.send("alice", "go"), "bob", "carol")
    local.reply(bob, "one")
    local.settle()
    assert not local.running("alice")
    with mock.patch("time.time", return_value=time.time() + SECONDS_FOR_SLOW_ANSWERS):
        local.settle()
    turn, prompt = woken(local, "alice")
    assert "> one" in prompt and "Still outstanding: carol." in prompt
    local.reply(turn, "So far: one.")
    local.reply(carol, "two")
    _, prompt = woken(local, "alice")
    assert "> two" in prompt and "> one" not in prompt
    assert "Nothing is outstanding. If your task has further steps, take them now." in prompt


@pytest.mark.parametrize("where", ["itself", "below", "ahead"])
def test_answers_do_not_wait_for_a_teammate_that_needs_the_person(five, where):
    blocked = five.send("carol", "earlier") if where == "ahead" else None
    bob, carol = ask(five, five.send("alice", "go"), "bob", "carol")
    five.reply(bob, "one")
    blocked = blocked or (ask(five, carol, "dave")[0] if where == "below" else carol)
    five.run(five.core.queue.set_state, blocked.id, State.WAITING, Reason.APPROVAL)
    five.settle()
    assert "Still outstanding: carol." in woken(five, "alice")[1]


def test_gathered_answers_outlast_a_restart(local):
    local.run(local.core.settings.change, {"max_turns": 3})
    root = local.send("alice", "go")
    bob, _, held = ask(local, root, "bob", "carol", "bob")
    assert held.state is State.HELD
    local.reply(bob, "one")
    local.restart()
    local.run(local.core.queue.lift_limit, root.id)
    _, prompt = woken(local, "alice")
    assert "> one" in prompt and "@carol got no answer" in prompt and "Still outstanding: bob." in prompt


def test_two_bots_that_ask_each_other_both_finish(local):
    first, second = local.send("alice", "go"), local.send("bob", "go")
    ask(local, first, "bob")
    ask(local, second, "alice")
    while turns := local.running():
        local.reply(turns[0], f"from {turns[0].bot}")
    assert is_idle(local)
    assert ("@bob", "from bob") in chat(local, "alice") and ("@alice", "from alice") in chat(local, "bob")


def test_stop_leaves_nobody_waiting_and_wakes_nobody(local):
    root = local.send("alice", "go")
    bob, _ = ask(local, root, "bob", "carol")
    local.reply(bob, "one")
    local.run(local.team.conversations.stop, "alice")
    assert is_idle(local)
    assert local.now(root).progress.waiting_for == ()
    assert ("@bob", "one") in chat(local, "alice")


def test_stopping_one_task_stops_what_it_caused_and_tells_its_asker(local):
    [bob] = ask(local, local.send("alice", "go"), "bob")
    [carol] = ask(local, bob, "carol")
    stop_task(local, bob)
    assert local.now(carol).state is State.STOPPED
    assert [turn.bot for turn in local.running()] == ["alice"]
    assert "@bob got no answer. Reason: stopped." in woken(local, "alice")[1]


def test_the_asker_hears_when_a_bot_that_waits_is_deleted(local):
    [bob] = ask(local, local.send("alice", "go"), "bob")
    [carol] = ask(local, bob, "carol")
    local.delete_profile("bob")
    local.settle()
    turn, prompt = woken(local, "alice")
    assert "Reason: deleted." in prompt
    local.reply(turn, "")
    local.reply(carol, "too late")
    assert is_idle(local)


def test_answers_find_bots_that_were_renamed_while_they_waited(local):
    root = local.send("alice", "go")
    [bob] = ask(local, root, "bob")
    [carol] = ask(local, bob, "carol")
    for old, new in {"alice": "ada", "bob": "ben"}.items():
        local.rename_profile(old, new)
    local.settle()
    assert local.now(root).progress.waiting_for == ("ben",)
    local.reply(carol, "x")
    local.reply(woken(local, "ben")[0], "y")
    assert "@ben:\n> y" in woken(local, "ada")[1]


def test_a_retry_of_the_turn_that_read_the_answers_has_them_all(local):
    for turn in ask(local, local.send("alice", "go"), "bob", "carol"):
        local.reply(turn, f"from {turn.bot}")
    turn, prompt = woken(local, "alice")
    local.finish(turn, Ending.failed(Reason.AUTH, "Wrong key."))
    local.run(local.core.queue.retry, turn.id)
    assert sorted(woken(local, "alice")[1].split("\n\n")) == sorted(prompt.split("\n\n"))


def test_one_untrusted_answer_puts_the_whole_turn_under_supervision(local):
    bob, carol = ask(local, local.send("alice", "go"), "bob", "carol")
    local.run(local.core.queue.supervise, carol.id)
    local.reply(bob, "one")
    local.reply(carol, "two")
    assert local.prompt(local.running("alice")[0]).supervised


def write(local, bot, name, text="content"):
    (folder := local.root / "profiles" / bot / "workspace").mkdir(exist_ok=True)
    (folder / name).write_text(text)
    return folder / name


def attached(prompt):
    paths = [
        line[len("[Attached file: ") : -1] for line in prompt.splitlines() if line.startswith("[Attached")
    ]
    return {Path(path).name: path for path in paths}


def test_files_travel_with_messages_and_answers(local):
    write(local, "alice", "brief.md", "the brief")
    bob = local.message_agent(root := local.send("alice", "go"), "bob", "Read it.", files=["brief.md"])
    local.reply(root, "")
    brief = attached(local.prompt(bob).text)["brief.md"]
    carol = local.message_agent(bob, "carol", "You too.", files=brief)
    local.reply(bob, "")
    assert attached(local.prompt(carol).text) == {"brief.md": brief}
    local.reply(carol, "ok")
    write(local, "bob", "report.csv", "a,b")
    os.utime(write(local, "bob", "diary.txt"), (1, 1))
    local.reply(woken(local, "bob")[0], "See report.csv. I keep diary.txt to myself.")
    files = attached(woken(local, "alice")[1])
    assert list(files) == ["report.csv"]
    assert Path(files["report.csv"]).read_text() == "a,b"
    shown = local.core.entries.page("alice", None, 1)[0][0]
    assert [file.name for file in shown.data["attachments"]] == ["report.csv"]


def test_a_file_that_the_bot_may_not_hand_out_is_refused(local):
    root = local.send("alice", "go")
    write(local, "alice", ".env")
    others = local.run(local.team.uploads.save, "private.txt", b"x")
    for path in (
        ".env",
        "../config.yaml",
        str(write(local, "bob", "his.txt")),
        str(local.team.uploads.path(others.id)),
    ):
        with pytest.raises(NotFound, match="no file that you may send"):
            local.message_agent(root, "bob", "Here.", files=[path])
    os.truncate(write(local, "alice", "huge.bin"), 21 << 20)
    with pytest.raises(TooLarge, match="over 20 MB"):
        local.message_agent(root, "bob", "Here.", files=["huge.bin"])
    assert not local.running("bob")


def test_activity_lists_open_jobs_first_with_who_works_and_who_waits(five):
    root = five.send("alice", "go")
    ask(five, ask(five, root, "bob", "carol")[0], "dave")
    for _ in range(3):
        five.reply(five.send("erin", "hi"), "Hello.")
    first, second = traces.recent(five.core, 2)
    assert (first.id, first.working, second.chat) == (root.id, ["carol", "dave"], "erin")
    assert [(wait.bot, wait.teammates) for wait in first.waits] == [
        ("alice", ("bob", "carol")),
        ("bob", ("dave",)),
    ]
