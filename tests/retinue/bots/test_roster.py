"""Profiles that are renamed, deleted, copied or replaced outside Retinue."""

import os
import shutil

import pytest

from retinue.bots.appearances import AppearanceEdit
from retinue.errors import Conflict, NotFound
from retinue.hermes.documents import read_yaml
from retinue.rooms.service import NewRoom
from retinue.turns import traces
from retinue.turns.states import Reason, State
from retinue.turns.turn import CUT_OFF


def room_of(local, *members):
    return local.run(local.team.room_service.create, NewRoom(name="Den", members=list(members))).id


def said(local, chat):
    return [(entry.author, entry.text) for entry in local.core.entries.page(chat, None, 100)[0]]


@pytest.mark.parametrize("while_down", [False, True])
def test_a_rename_keeps_everything(local, while_down):
    room, core, id = room_of(local, "alice", "bob"), local.core, local.team.roster.bots["alice"].id
    core.budgets.set_daily("alice", 5000, None)
    local.team.appearances.edit("alice", AppearanceEdit(pinned=True))
    local.send(room, "@alice hello")
    local.reply(local.running("alice")[0], "in the room")
    asked = local.message_agent(turn := local.send("alice", "go", key="once"), "bob", "?")
    core.spending.record(turn, 70, None)
    local.finish(turn, CUT_OFF)
    if while_down:
        local.crash()
    local.rename_profile("alice", "zoe")
    if while_down:
        local.start()
    local.settle()

    core, team = local.core, local.team
    assert (team.roster.bots.keys(), team.roster.bots["zoe"].id) == ({"default", "zoe", "bob", "carol"}, id)
    assert (core.budgets.daily("zoe").tokens, [row["bot"] for row in core.spending.usage(1)]) == (
        5000,
        ["zoe"],
    )
    assert team.rooms.find(room).members == ["zoe", "bob"]
    assert ("@zoe", "in the room") in said(local, room) and ("@zoe", "?") in said(local, "bob")
    assert said(local, "zoe")[0] == ("user", "go")
    assert [one.id for one in team.appearances.all() if one.pinned] == ["zoe"]
    assert ("zoe", "zoe") in [(item.bot, item.chat) for item in team.inbox.items()]
    assert local.send("zoe", "go", key="once").id == turn.id
    local.reply(asked, "the answer")
    assert [turn.bot for turn in core.turns.caused_by(asked.id)] == ["zoe"]


def test_a_new_bot_with_a_deleted_ones_name_inherits_nothing(local):
    core, room, id = local.core, room_of(local, "alice", "bob"), local.team.roster.bots["alice"].id
    core.budgets.set_daily("alice", 100, None)
    local.team.appearances.edit("alice", AppearanceEdit(pinned=True))
    core.spending.record(turn := local.send("alice", "hi", key="k"), 900, None)
    local.delete_profile("alice")
    local.add_profile("alice")
    local.settle()
    assert local.team.roster.bots["alice"].id != id
    assert (local.now(turn).reason, said(local, "alice"), core.budgets.own()) == (Reason.DELETED, [], [])
    assert [(row["bot"], row["tokens"]) for row in core.spending.usage(1)] == [("alice (deleted)", 900)]
    assert local.team.rooms.find(room).members == ["bob"]
    assert not any(one.pinned for one in local.team.appearances.all())
    core.settings.change({"daily_tokens": 500})
    assert local.send("alice", "hi", key="k").state is State.RUNNING


def test_a_deleted_bots_words_and_files_are_gone(local):
    uploads = local.team.uploads
    own, shared, unsent = (uploads.save(name, b"x") for name in ("own.txt", "shared.txt", "unsent.txt"))
    local.reply(local.send("bob", "keep this", [shared.id]), "kept")
    local.reply(local.send("alice", "a private matter", [own.id, shared.id]), "a private answer")
    local.finish(failed := local.send("alice", "a private failure"), CUT_OFF)
    local.delete_profile("alice")
    local.settle()
    assert "private" not in local.stored_text()
    assert [request.text for request in traces.recent(local.core, 10)] == ["keep this"]
    assert local.team.inbox.items() == []
    assert uploads.path(shared.id) and uploads.path(unsent.id)
    with pytest.raises(NotFound):
        uploads.path(own.id)
    with pytest.raises(Conflict, match="deleted"):
        local.core.queue.retry(failed.id)
    os.utime(uploads.path(unsent.id).parent, (0, 0))
    uploads.prune()
    assert [folder.name for folder in (local.root / "retinue/uploads").iterdir()] == [shared.id]


def test_the_asker_of_a_running_message_hears_that_its_teammate_was_deleted(local):
    local.message_agent(turn := local.send("alice", "go"), "bob", "?")
    local.reply(turn, "Asked.")
    local.delete_profile("bob")
    local.settle()
    assert "Reason: deleted." in local.prompt(local.running("alice")[0]).text


def test_a_disbanded_rooms_words_and_files_are_gone(local):
    room, file = room_of(local, "alice", "bob"), local.team.uploads.save("plan.txt", b"x")
    local.send(room, "a private plan", [file.id])
    local.reply(local.running("alice")[0], "@user a private remark")
    local.run(local.team.room_service.disband, local.team.rooms.find(room))
    assert ("private" in local.stored_text(), local.running(), local.team.inbox.items()) == (False, [], [])
    assert (traces.recent(local.core, 10), list((local.root / "retinue/uploads").iterdir())) == ([], [])


def test_a_copy_of_a_profile_is_another_bot_even_once_the_original_is_deleted(local):
    local.core.budgets.set_daily("alice", 100, None)
    shutil.copytree(local.root / "profiles/alice", local.root / "profiles/twin")
    local.settle()
    local.delete_profile("alice")
    local.settle()
    assert ("twin" in local.team.roster.bots, local.core.budgets.own()) == (True, [])


def test_a_profile_that_hermes_marks_as_deleted_while_it_renames_it_loses_nothing(local):
    local.core.budgets.set_daily("alice", 100, None)
    (tombstone := local.root / "profiles/.deleted/alice").parent.mkdir()
    tombstone.touch()
    local.settle()
    local.rename_profile("alice", "zoe")
    tombstone.unlink()
    local.settle()
    assert local.core.budgets.daily("zoe").tokens == 100


def test_a_profile_that_is_only_listed_is_left_as_it_is(local):
    assert [path.name for path in (local.root / "profiles/alice").iterdir()] == ["config.yaml"]


@pytest.mark.parametrize(
    ("cwd", "expected"),
    [
        ("/elsewhere/.hermes/profiles/dora/workspace", "{root}/profiles/dora/workspace"),
        ("{root}/profiles/former-name/workspace", "{root}/profiles/dora/workspace"),
        ("{root}/profiles/bob/workspace", "{root}/profiles/bob/workspace"),
        ("{root}/project", "{root}/project"),
    ],
)
def test_a_bots_own_folder_moves_with_it_and_a_chosen_one_stays(local, cwd, expected):
    for folder in ("project", "profiles/bob/workspace"):
        (local.root / folder).mkdir()
    local.add_profile("dora")
    (home := local.root / "profiles/dora").joinpath("profile.yaml").write_text(
        "ui_meta: {retinue: {copy_keys: true}}"
    )
    (home / "config.yaml").write_text(f"terminal:\n  cwd: {cwd.format(root=local.root)}\n")
    local.settle()
    stored, used = (
        read_yaml(home / "config.yaml")["terminal"]["cwd"],
        local.team.bots.details("dora").workspace,
    )
    assert stored == used == expected.format(root=local.root)


@pytest.mark.parametrize("typed", ["rev", "@rev", "REV", "Code Reviewer", "code-reviewer", "codereviewer"])
def test_a_name_means_the_same_bot_everywhere(local, typed):
    local.add_profile("rev", "Code Reviewer")
    member = local.team.rooms.find(room_of(local, typed, "bob")).members[0]
    asked = local.message_agent(local.send("alice", "go"), typed, "?")
    assert {member, asked.bot, local.send(typed, "hi").bot, local.team.bots.details(typed).name} == {"rev"}


def test_titles_that_differ_only_in_their_signs_are_told_apart(local):
    local.add_profile("one", "C++")
    local.add_profile("two", "'C#'")
    assert [local.team.directory.resolve(typed) for typed in ("c++", "C#")] == ["one", "two"]
    with pytest.raises(Conflict, match="@one, @two"):
        local.team.directory.resolve("c")
