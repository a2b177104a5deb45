"""Retry, Stop and changes of members, in process."""

import pytest

from retinue.errors import Conflict
from retinue.rooms.service import NewRoom, RoomEdit
from retinue.turns.states import Reason
from retinue.turns.turn import Ending


@pytest.fixture
def room(local):
    form = NewRoom(name="Plan", members=["alice", "bob", "carol"])
    return local.run(local.team.room_service.create, form).id


def standings(local, room):
    return [member.state for member in local.team.rooms.view(local.team.rooms.get(room)).members]


def edit(local, room, **changes):
    return local.run(local.team.room_service.edit, local.team.rooms.get(room), RoomEdit(**changes))


def fail(local, bot):
    local.finish(turn := local.running(bot)[0], Ending.failed(Reason.AUTH, "No key."))
    return turn


def let_all_pass(local):
    speakers = []
    while running := local.running():
        speakers.append(running[0].bot)
        local.reply(running[0], "")
    return speakers


def test_a_retry_keeps_those_who_wait_for_their_turn(local, room):
    local.send(room, "ideas?")
    failed = fail(local, "alice")
    local.run(local.core.queue.retry, failed.id)
    assert standings(local, room) == ["running", "running", "queued"]
    assert sorted(let_all_pass(local)) == ["alice", "bob", "carol"]
    assert standings(local, room) == ["passed"] * 3


@pytest.mark.parametrize("why", ["told alice to stop", "no longer in this room"])
def test_a_member_that_is_held_or_removed_cannot_be_retried(local, room, why):
    local.send(room, "@alice go")
    failed = fail(local, "alice")
    if why == "told alice to stop":
        local.send(room, "stop @alice")
    else:
        edit(local, room, remove=["alice"])
    with pytest.raises(Conflict, match=why):
        local.run(local.core.queue.retry, failed.id)
    assert not local.running()


def test_members_that_a_stop_cut_off_show_as_stopped(local, room):
    post = local.send(room, "@alice @bob go")
    local.run(local.team.dispatcher.stop, [post.request])
    assert standings(local, room) == ["stopped", "stopped", "not_addressed"]


def test_one_that_replied_and_then_passed_has_replied_and_a_hold_is_no_news(local, room):
    local.send(room, "ideas?")
    local.reply(local.running("alice")[0], "A")
    local.reply(local.running("bob")[0], "B")
    assert let_all_pass(local) == ["carol", "alice"]
    local.send(room, "stop @carol")
    assert (local.running(), standings(local, room)) == ([], ["replied", "replied", "held"])


def test_a_turn_that_waited_answers_the_messages_that_came_meanwhile(local, room):
    local.core.budgets.set_daily("alice", 1, None)
    local.core.spending.record(spent := local.send("alice", "hi"), 5, None)
    local.reply(spent, "hello")
    local.send(room, "@alice one")
    local.send(room, "@alice two")
    local.run(local.core.budgets.set_daily, "alice", None, None)
    local.reply(local.running("alice")[0], "both")
    assert standings(local, room)[0] == "replied"


def test_members_are_added_and_removed_without_naming_the_rest(local, room):
    assert edit(local, room, add=["default"]).members == ["alice", "bob", "carol", "default"]
    assert edit(local, room, remove=["alice", "bob"], add=["alice"]).members == ["carol", "default", "alice"]


def test_a_room_that_lost_its_bots_can_be_renamed_and_says_that_it_is_empty(local, room):
    for name in ("alice", "bob", "carol"):
        local.delete_profile(name)
    local.settle()
    assert edit(local, room, name="Old plan").name == "Old plan"
    with pytest.raises(Conflict, match="has no bots"):
        local.send(room, "anyone?")
