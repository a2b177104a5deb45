from retinue.backups.restoring import _end_unfinished_work
from retinue.rooms.service import NewRoom


def test_a_post_that_waited_for_a_speaker_is_not_discussed_again_in_the_copy(local):
    room = local.run(local.team.room_service.create, NewRoom(name="Desk", members=["alice", "bob", "carol"]))
    for text in ("first", "second"):
        local.send(room.id, text)
    assert len(local.running()) == 1
    local.run(_end_unfinished_work, local.core.db)
    local.restart()
    local.settle()
    assert local.running() == []
