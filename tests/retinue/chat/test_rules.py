"""What counts as a command, and which message can be steered with or taken back. No Hermes runs here."""

from unittest import mock

import pytest

from retinue.commands.skills import SkillCommands
from retinue.errors import Conflict, RetinueError
from retinue.rooms.service import NewRoom
from retinue.turns import steering
from retinue.turns.entries import Entry, Role
from retinue.turns.payloads import FromPeer
from retinue.turns.states import Reason
from retinue.turns.turn import Ending, Origin, Source


@pytest.fixture(autouse=True)
def skills():
    with mock.patch.object(SkillCommands, "listing", return_value={"/trip-plan": "Plans", "/help": "Hidden"}):
        yield


@pytest.fixture
def room(local):
    return local.run(local.team.room_service.create, NewRoom(name="Desk", members=["alice", "bob"])).id


@pytest.mark.parametrize(
    "text",
    [
        "/etc/hosts is wrong",
        "/tmp is full",
        "/notes.md",
        "/Users",
        "/ a",
        "//help",
        "/2 of it",
        '"/help"',
        "a /undo",
    ],
)
def test_a_path_or_other_text_is_a_message(local, text):
    assert local.prompt(local.send("alice", text)).text == text


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("/yolo", "no command /yolo here. /help"),
        ("/modle x", "Did you mean /model"),
        ("/undo 3", "by itself"),
        ("/steer", "needs a message"),
        ("/undo", "no message"),
        ("/retry", "no message"),
        ("/model is a word", "not the name of a model"),
        ("/model x --provider nobody", "no provider"),
    ],
)
def test_a_command_that_cannot_run_is_refused_and_reaches_no_model(local, text, error):
    with pytest.raises(RetinueError, match=error):
        local.send("alice", text)
    assert not local.starts


def test_help_answers_at_once_while_the_bot_is_busy_and_runs_once_for_its_key(local):
    busy = local.send("alice", "work")
    first, again = (local.send("alice", " /HELP\r\n", key="k") for _ in range(2))
    assert (first.id, first.state, local.starts) == (again.id, "done", [busy.id])
    assert "`/model [NAME]`" in first.reply and first.reply.endswith("Skills: `/trip-plan`")
    assert not local.core.chats.get("alice").unread


def test_a_skill_gets_the_words_after_its_name(local):
    prompt = local.prompt(local.send("alice", "/Trip_Plan\nto Rome"))
    assert (prompt.skill, prompt.text) == ("/trip-plan", "to Rome")


def test_no_text_but_the_owners_runs_as_a_command(local):
    asked = local.message_agent(local.send("alice", "ask"), "bob", "/model evil")
    quoted = local.run(lambda: local.team.conversations.send("carol", "/model evil", [], None, literal=True))
    assert "/model evil" in local.prompt(asked).text and local.prompt(quoted).text == "/model evil"
    assert not local.prompt(quoted).trusted
    assert {bot.model for bot in local.team.roster.bots.values()} <= {"", "scripted"}


def test_model_shows_and_sets_the_bots_own(local):
    assert "`scripted`" in local.send("alice", "/model").reply
    assert "alice uses `org/big:free`" in local.send("alice", "/model org/big:free").reply
    assert [local.team.roster.bots[name].model for name in ("alice", "bob")] == ["org/big:free", "scripted"]


def test_a_room_has_its_own_commands_and_its_members_do_not_read_them(local, room):
    assert "/undo" not in local.send(room, "/help").reply
    for text in ("/undo", "/model", "/trip-plan"):
        with pytest.raises(RetinueError, match=r"a room|no command"):
            local.send(room, text)
    local.send(room, "hello")
    [speaking] = local.running()
    assert "/help" not in local.prompt(speaking).text
    local.finish(speaking, Ending.failed(Reason.PROVIDER, "Down."))
    assert local.send(room, "/retry").progress.retry_of == speaking.id
    assert local.send(room, "/stop").reply.startswith("Stopped") and not local.running()


def test_retry_runs_a_failed_turn_again_once(local):
    local.finish(failed := local.send("alice", "one"), Ending.failed(Reason.PROVIDER, "Down."))
    local.send("alice", "/help")
    again = local.send("alice", "/retry", key="k")
    assert (again.progress.retry_of, again.payload.replaces) == (failed.id, None)
    assert (
        local.send("alice", "/retry", key="k").id
        == local.run(local.core.queue.retry, failed.id).id
        == again.id
    )


def test_an_edit_keeps_the_files_and_stops_what_the_message_had_delegated(local):
    first = local.send("alice", "one", [local.team.uploads.save("a.txt", b"a").id])
    asked = local.message_agent(first, "bob", "help")
    local.reply(first, "")
    edited = local.send("alice", "/edit two")
    assert (edited.text, edited.payload.replaces, edited.payload.files) == (
        "two",
        first.id,
        first.payload.files,
    )
    assert (local.now(asked).state, local.running()) == ("stopped", [edited])


def test_a_correction_from_a_device_that_is_behind_is_refused(local):
    local.reply(first := local.send("alice", "one"), "1")
    local.reply(local.send("alice", "two"), "2")
    for text in ("one again", "/retry"):
        with pytest.raises(Conflict, match="no longer your last"):
            local.run(
                lambda text=text: local.team.conversations.send("alice", text, [], None, replaces=first.id)
            )


@pytest.mark.parametrize("since", ["a routine's result", "a teammate's message", "a compaction"])
def test_nothing_else_is_taken_back_with_a_message(local, since):
    local.reply(local.send("alice", "one"), "1")
    if since == "a routine's result":
        local.run(local.core.entries.add, Entry("alice", Role.ASSISTANT, "@alice", "Routine: News"))
    elif since == "a compaction":
        local.send("alice", "two")
        local.send("alice", "/compact")
    else:
        local.message_agent(local.send("bob", "ask"), "alice", "help")
    with pytest.raises(Conflict, match="as a new message"):
        local.send("alice", "/undo")


def join(local, running):
    def take():
        with local.core.db.transaction():
            return [turn.id for turn in steering.join(local.core, local.now(running), 1)]

    return local.run(take)


def test_only_what_can_join_a_turn_does(local):
    running = local.send("alice", "work")
    picture = [local.team.uploads.save("a.png", b"a").id]
    waiting = [local.send("alice", "/steer see", picture), local.send("alice", "/steer @file:a.txt")]
    later = local.send("alice", "later")
    assert join(local, running) == []
    with pytest.raises(Conflict, match="turn of its own"):
        local.run(local.team.conversations.owner_messages.steer, waiting[0].id)
    local.run(local.team.conversations.owner_messages.steer, later.id)
    assert join(local, running) == [later.id]


def test_the_owners_words_do_not_join_a_turn_for_another_machine(local):
    origin = Origin(Source.MACHINE, peer="lab")
    author = local.send("bob", "hi").author.seen_from("lab")
    running = local.run(local.core.queue.add, "alice", "alice", FromPeer(), origin, author, "hello")
    local.send("alice", "/steer between us")
    assert join(local, running) == []
