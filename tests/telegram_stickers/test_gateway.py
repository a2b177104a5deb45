"""The plugin in one real gateway with default display settings. The tests share it."""

import json
import threading

import pytest

from retinue.scripted.model import Reply
from tests.support.hermes import wait_for

from .fake_telegram import FORUM, GROUP, GUEST, OWNER, STRANGER, USERNAME
from .gateway import DESCRIPTION, UNPACED, prepared_gateway, tool

pytestmark = [pytest.mark.hermes, pytest.mark.timeout(400)]


@pytest.fixture(scope="module")
def gateway(tmp_path_factory):
    settings = UNPACED | {"packs": "melietheCAVY, https://t.me/addstickers/OfficeTurkey?x=1"}
    with prepared_gateway(tmp_path_factory.mktemp("gateway"), settings) as prepared, prepared.running():
        yield prepared


def test_stickers_sent_together_teach_their_packs_and_are_described_by_preview(gateway):
    telegram, packs = gateway.telegram, ["MovingDucks", "FilmFrogs", "SecretCats"]
    forwarded = {"forward_origin": {"type": "hidden_user", "date": 1, "sender_user_name": "Someone"}}
    gateway.script()
    stickers = [{"sticker": telegram.sticker(name, 1)} for name in packs]
    telegram.receive(OWNER, *stickers, forwarded | {"sticker": telegram.sticker("Animals", 1)})
    gateway.wait_for_text("Noted.")
    gateway.settle(OWNER)
    gateway.ask(GUEST, {"sticker": telegram.sticker("HotCherry", 1)}, "Nice.")

    status = gateway.command(OWNER, "/stickers")
    assert "Stickers: 16 in 5 pack(s), 1 with a description." in status
    assert all(f"{name} (learned)" in status for name in packs)

    assert "Describing 6" in gateway.command(OWNER, "/stickers describe 6")
    gateway.wait_for_text("Described 6 of 6 stickers.\n9 to go")
    fetched = {call["file_id"].partition("/")[2] for call in telegram.accepted("getFile", gateway.mark)}
    previews = {f"thumb-{name}-{number}" for name in packs[:2] for number in (1, 2)}
    assert fetched == previews | {"SecretCats-2", "SecretCats-3"}

    gateway.ask(GROUP, "find one", tool("find", query="umbrella"), "Found.")
    found = gateway.requests[-1].tool_result
    assert DESCRIPTION in found
    assert not any(name in found + gateway.command(GROUP, "/stickers") for name in [*packs, "Whiskers"])
    for name in packs:
        assert "Removed" in gateway.command(OWNER, f"/stickers forget {name}")


@pytest.mark.parametrize(
    ("chat", "topic"),
    [(OWNER, None), (OWNER, 7), (FORUM, 7), (FORUM, None)],
    ids=["dm", "dm-topic", "topic", "general"],
)
def test_the_tool_replies_with_one_sticker_in_the_same_topic(gateway, chat, topic):
    message_id = gateway.ask(
        chat, "a sticker please", tool("send", sticker="facepalm"), "There.", topic=topic
    )
    [sent] = gateway.stickers
    assert sent["sticker"].endswith("OfficeTurkey-1")
    assert (sent["chat_id"], sent.get("message_thread_id")) == (str(chat), topic)
    assert sent["reply_parameters"]["message_id"] == message_id
    assert "telegram_sticker_settings" in gateway.requests[0].prompt


@pytest.mark.parametrize(
    ("content", "topic"),
    [({"text": "ha", "message_thread_id": 3}, None), ("ha", 99)],
    ids=["reply-in-general", "deleted-topic"],
)
def test_a_sticker_goes_to_general_when_the_words_do(gateway, content, topic):
    gateway.ask(FORUM, content, "Ha! [[sticker 😂]]", topic=topic)
    words = wait_for(
        lambda: [
            sent for sent in gateway.telegram.accepted("sendMessage", gateway.mark) if "Ha" in sent["text"]
        ]
    )
    assert [sent.get("message_thread_id") for sent in words + gateway.stickers] == [None, None]
    assert words[0]["text"] == "Ha\\!"


@pytest.mark.parametrize(("chat", "topic"), [(GUEST, None), (FORUM, 7)], ids=["dm", "topic"])
def test_reactions_reach_the_agent_with_the_next_message(gateway, chat, topic):
    telegram = gateway.telegram
    own = gateway.ask(chat, "what now?", "Take the train. [[sticker: hello 👋]]", topic=topic)
    gateway.script("Noted.")
    telegram.react(chat, telegram.last_id("sendMessage", "train"), "🔥")
    telegram.react(chat, telegram.last_id("sendSticker"), "👍")
    telegram.react(chat, own, "🤡")
    telegram.react(FORUM, telegram.last_id("sendSticker"), "👎", user=STRANGER)
    assert "Likelier here: MelieTheCavy:5 👋 (+1)." in gateway.command(chat, "/stickers", topic=topic)
    assert gateway.requests == []

    gateway.ask(chat, "and then?", "Walk.", topic=topic)
    [request] = gateway.requests
    assert 'with 🔥 to your message that begins "Take the train' in request.prompt
    assert '"; 👍 to your 👋 sticker. This' in request.prompt and "🤡" not in request.prompt
    assert "no longer" in gateway.command(chat, "/stickers reactions reset", topic=topic)


@pytest.mark.parametrize(
    "steps", [["[[react: 😂]]"], [tool("react", emoji="😂"), "NO_REPLY"]], ids=["marker", "tool"]
)
def test_a_reaction_can_be_the_whole_reply(gateway, steps):
    message_id = gateway.ask(OWNER, "knock knock", *steps)
    [sent] = gateway.telegram.accepted("setMessageReaction", gateway.mark)
    assert (sent["message_id"], sent["reaction"][0]["emoji"]) == (message_id, "🤣")
    assert (len(gateway.requests), gateway.stickers, gateway.replies) == (len(steps), [], [])


def test_an_unprompted_sticker_costs_one_model_call_and_shows_no_marker(gateway):
    gateway.ask(OWNER, "I got the job!", "Well done! [[sticker: laughing 😂]]")
    assert "[[sticker:" in gateway.requests[0].prompt
    assert (len(gateway.requests), len(gateway.stickers), gateway.replies) == (1, 1, ["Well done!"])


@pytest.mark.parametrize(
    "steps",
    [
        ["[[sticker: hello 👋]]"],
        ["<think>Or [[sticker: 😱]]?</think>[[sticker: hello 👋]]"],
        [tool("send", sticker="👋"), "NO_REPLY"],
        [tool("send", sticker="👋"), "[SILENT]"],
        [tool("send", sticker="👋"), ""],
    ],
    ids=["marker", "thoughts", "tool", "silent", "empty"],
)
def test_a_sticker_can_be_the_whole_reply(gateway, steps):
    gateway.ask(OWNER, "hi", *steps)
    assert (len(gateway.stickers), gateway.replies) == (1, [])


def test_a_lone_marker_that_nothing_fits_becomes_its_emoji(gateway):
    gateway.ask(OWNER, "look", "[[sticker: zebra 🦓]]")
    assert (gateway.stickers, gateway.replies) == ([], ["🦓"])


def test_a_marker_beside_a_tool_call_does_not_show(gateway):
    gateway.ask(OWNER, "check", tool("find", "Let me see. [[sticker: hello 👋]]"), "Done.")
    assert (len(gateway.stickers), gateway.replies) == (1, ["Let me see.", "Done."])


def write_during_a_turn(gateway, text, *later_replies):
    """Returns the second message's id, and the event that lets the model answer the first.

    Hermes may repeat a request that it has just interrupted, which uses up one of `later_replies`.
    """
    release = threading.Event()
    gateway.script(lambda request: release.wait(60) and "First.", *later_replies)
    gateway.telegram.receive(GUEST, "one")
    wait_for(lambda: gateway.requests)
    return gateway.telegram.receive(GUEST, text), release


def test_queued_follow_ups_can_each_be_a_sticker_alone_that_answers_its_own_message(gateway):
    second, release = write_during_a_turn(gateway, "/queue two", *["[[sticker: hello 👋]]"] * 2)
    gateway.wait_for_text("ueued")
    third = gateway.telegram.receive(GUEST, "/queue three")
    wait_for(lambda: len(gateway.replies) == 2)
    release.set()
    wait_for(lambda: len(gateway.stickers) == 2)
    gateway.settle(GUEST)
    assert [sent["reply_parameters"]["message_id"] for sent in gateway.stickers] == [second, third]
    assert gateway.replies[2:] == ["First."]


def test_a_follow_up_with_no_sticker_and_no_words_is_treated_as_any_other_turn(gateway):
    gateway.ask(GUEST, "one", "NO_REPLY")
    usual = gateway.replies
    _, release = write_during_a_turn(gateway, "/queue two", "NO_REPLY")
    gateway.wait_for_text("ueued")
    release.set()
    wait_for(lambda: not gateway.steps)
    gateway.settle(GUEST)
    assert gateway.replies[1:] == ["First.", *usual]


def test_a_sticker_that_interrupts_a_turn_can_be_answered_with_a_sticker_alone(gateway):
    theirs = {"sticker": gateway.telegram.sticker("FilmFrogs", 1)}
    second, release = write_during_a_turn(gateway, theirs, *["[[sticker: hello 👋]]"] * 2)
    wait_for(lambda: gateway.stickers or gateway.texts)
    release.set()
    wait_for(lambda: gateway.stickers)
    gateway.settle(GUEST)
    assert [sent["reply_parameters"]["message_id"] for sent in gateway.stickers] == [second]
    assert gateway.replies in ([], ["First."])


def test_a_sticker_replies_to_the_message_that_interrupted_the_turn(gateway):
    second, release = write_during_a_turn(gateway, "two", *["Hello. [[sticker: hello 👋]]"] * 2)
    wait_for(lambda: gateway.stickers)
    release.set()
    gateway.settle(GUEST)
    assert [sent["reply_parameters"]["message_id"] for sent in gateway.stickers] == [second]


def test_the_off_switch_works_in_groups_and_no_tool_undoes_it(gateway):
    assert "are off" in gateway.command(GROUP, f"/stickers@{USERNAME} off", user=GUEST)
    gateway.ask(
        GROUP,
        "go on",
        tool("settings", action="pace", every="on"),
        tool("send", sticker="😂"),
        "Hm. [[sticker: 😂]]",
    )
    assert all("/stickers on" in json.loads(request.tool_result)["error"] for request in gateway.requests[1:])
    assert (gateway.stickers, gateway.replies) == ([], ["Hm."])
    assert "owner" in gateway.command(GUEST, f"/stickers on {GROUP}")
    assert str(GROUP) in gateway.command(OWNER, "/stickers")
    assert "are on" in gateway.command(GROUP, f"/stickers@{USERNAME} on", user=GUEST)


def test_a_mute_follows_a_group_that_is_upgraded(gateway):
    gateway.command(OWNER, "/stickers off -55")
    gateway.telegram.receive(-55, {"migrate_to_chat_id": -1000000000055})
    assert "Off in: -1000000000055." in gateway.command(OWNER, "/stickers")
    gateway.command(OWNER, "/stickers on -1000000000055")


def test_the_skill_loads(gateway):
    gateway.ask(
        OWNER,
        "skill",
        Reply(calls=[("skill_view", {"name": "telegram-stickers:sticker-etiquette"})]),
        "Read.",
    )
    assert "A sticker is a reaction" in gateway.requests[-1].tool_result


def test_the_terminal_shares_the_store_with_the_running_gateway(gateway):
    assert "Saved" in gateway.command(OWNER, "/stickers about officeturkey:2 dozing on a trampoline")
    found = gateway.hermes("stickers", "find", "trampoline")
    assert found.stdout.splitlines()[0] == "* OfficeTurkey:2 😴 dozing on a trampoline"
    assert "Described 2 of 2" in gateway.hermes("stickers", "describe", "2").stdout
    assert "3 with a description" in gateway.command(OWNER, "/stickers")
    failed = gateway.hermes("stickers", "find", "zebra")
    assert (failed.returncode, "No sticker fits" in failed.stderr) == (1, True)


def test_the_token_and_tracebacks_stay_out_of_the_logs(gateway):
    logs = "".join(path.read_text() for path in (gateway.home / "logs").glob("*.log"))
    assert "first-secret" not in logs
    assert "telegram_stickers/" not in logs and "telegram-stickers/" not in logs
