import pytest

from retinue.errors import RetinueError


def said(local):
    return [entry.text for entry in local.core.entries.page("alice", None, 50)[0]]


def test_a_message_cancelled_in_the_queue_shows_below_the_reply_that_was_under_way(local):
    first, second = local.send("alice", "one"), local.send("alice", "two")
    local.run(local.team.dispatcher.stop, [second.request])
    local.reply(first, "answer")
    local.reply(local.send("alice", "three"), "last")
    assert said(local) == ["one", "answer", "two", local.now(second).detail, "three", "last"]


@pytest.mark.parametrize(("text", "attached"), [("/new plan my trip", 0), ("/reset", 1), ("/compact", 1)])
def test_a_command_is_refused_with_words_or_files_that_it_would_drop(local, text, attached):
    files = [local.team.uploads.save("a.txt", b"a").id] * attached
    with pytest.raises(RetinueError, match="by itself"):
        local.send("alice", text, files)
    assert not local.running()
