"""Reactions in both directions, without a gateway."""

import random
from collections import Counter
from dataclasses import replace

import pytest

from telegram_stickers import conversation, prompts, reactions
from telegram_stickers.reaction_emoji import allowed_emoji
from telegram_stickers.reactions import MessageKey

from .fake_telegram import DROP, FORUM, GROUP, GUEST, OTHER_TOKEN, OWNER, REACTIONS, Refusal

REACTED = "reacted with"


def say(bot, text, chat=OWNER, topic=None):
    """Hermes posts a message. Returns its id."""
    sent = bot.api().call("sendMessage", chat_id=chat, text=text, message_thread_id=topic)
    bot.profile.reactions.record_sent(MessageKey("1001", str(chat), sent["message_id"]), topic, text=text)
    return sent["message_id"]


def sent_reactions(telegram):
    return [call["reaction"][0]["emoji"] for call in telegram.accepted("setMessageReaction")]


def test_a_reaction_reaches_the_next_turn_once_even_if_telegram_repeats_it(bot):
    bot.send("facepalm")
    bot.react("👍")
    bot.react("🔥", "🤔", to=say(bot, 'Try "plan B".\nIt is faster.'))
    assert bot.begin().startswith(
        "[Before this message, the user reacted with 👍 to your 🙄 sticker; "
        '🔥 🤔 to your message that begins "Try \\"plan B\\". It is faster.". This is feedback'
    )
    bot.react("👍")
    assert REACTED not in bot.begin()


def test_a_reaction_waits_out_a_message_with_an_image(bot):
    bot.send()
    bot.react("👍")
    assert REACTED not in conversation.begin(bot.profile, replace(bot.turn, has_image=True), "look")
    assert REACTED in bot.begin()


def test_only_the_last_state_of_a_reaction_counts(bot):
    bot.send("facepalm")
    bot.react("👎")
    bot.react("❤")
    assert "with ❤ to your 🙄 sticker. " in bot.begin()
    assert "Likelier here: OfficeTurkey:1 🙄 (+1)." in bot.command()
    bot.react("👎")
    bot.react()
    assert REACTED not in bot.begin()
    assert "here: " not in bot.command()


def test_a_reaction_to_someone_elses_message_or_another_bots_is_ignored(bot):
    bot.send()
    bot.react("👍", to=bot.hear().id)
    bot.token = OTHER_TOKEN
    bot.react("👍")
    assert REACTED not in bot.begin()


def test_a_reaction_outlives_a_restart_but_the_text_is_not_on_disk(bot):
    message_id = say(bot, "A private matter")
    bot.restart()
    bot.react("👍", to=message_id)
    bot.restart()
    assert "👍 to an earlier message of yours" in bot.begin()
    assert not any(b"private" in path.read_bytes() for path in bot.profile.store.path.parent.iterdir())


def test_a_reaction_stays_in_its_chat_and_topic(bot):
    in_topic, in_general = say(bot, "Seven", FORUM, 7), say(bot, "General", FORUM)
    for user in (OWNER, GUEST):
        bot.react("👍", chat=FORUM, user=user, to=in_topic)
    bot.react("😢", chat=FORUM, to=in_general)
    assert REACTED not in bot.begin() + bot.begin(chat=FORUM, topic=8)
    assert 'group reacted with 👍 to your message that begins "Seven" (2 times). ' in bot.begin(
        chat=FORUM, topic=7
    )
    assert 'with 😢 to your message that begins "General". ' in bot.begin(chat=FORUM, topic=1)


def test_what_is_stored_and_reported_is_bounded(bot, monkeypatch):
    monkeypatch.setattr(reactions, "MOST_MESSAGES", 10)
    monkeypatch.setattr(reactions, "MOST_REACTIONS_IN_A_CHAT", 8)
    for number in range(12):
        bot.react("👍", to=say(bot, f"Answer {number} " * 50))
    sizes = [len(bot.profile.store.run(f"SELECT 1 FROM {table}")) for table in ("sent_messages", "reactions")]
    assert sizes == [10, 8]
    note = bot.begin()
    assert (note.count("to your message"), "Answer 11" in note, len(note) < 1300) == (5, True, True)


def picks(bot, query, times, chat=OWNER):
    return Counter(bot.send(query, chat).get("sent", {}).get("id") for _ in range(times))


def test_a_dislike_makes_a_sticker_rarer_in_that_chat_until_it_is_reset(bot):
    random.seed(1)
    bot.send("Animals:1")
    bot.react("👎")
    assert 3 < picks(bot, "😭", 40)["Animals:1"] < 18
    refusal = next(result for _ in range(40) if "error" in (result := bot.send("😭")))
    assert "Animals:1" not in [sticker["id"] for sticker in refusal["closest"]]
    assert bot.send("Animals:1")["success"]
    assert picks(bot, "😭", 8, GUEST) == {"Animals:1": 8}
    assert "Rarer here: Animals:1 😭 (-1)." in bot.command("reactions")
    bot.command("reactions reset")
    assert picks(bot, "😭", 8) == {"Animals:1": 8}
    assert "No sticker has" in bot.command("reactions")


def test_a_like_makes_a_sticker_likelier_but_only_where_it_fits(bot):
    bot.given["packs"] = "MelieTheCavy, OfficeTurkey, HotCherry, SecretCats"
    assert picks(bot, "😂", 8, GUEST)["HotCherry:1"] == 2
    bot.send("HotCherry:1")
    bot.react("👍")
    assert picks(bot, "😂", 8)["HotCherry:1"] == 4
    assert picks(bot, "😡", 2) == {"OfficeTurkey:3": 2}


def test_a_groups_votes_hide_learned_packs_and_survive_an_upgrade_and_a_removed_pack(bot):
    bot.teach("SecretCats")
    bot.send("😼", chat=-5)
    bot.react("👎", chat=-5)
    bot.profile.migrate_chat("-5", str(GROUP))
    status = bot.command(chat=GROUP)
    assert "Rarer here: #" in status and "SecretCats" not in status
    bot.command("forget SecretCats")
    assert "👎 to a sticker of yours" in bot.begin(chat=GROUP)
    assert "Rarer" not in bot.command(chat=GROUP)


def test_the_agent_can_answer_with_a_reaction_alone(bot, telegram):
    assert "[[react: 👍]]" in bot.begin()
    assert bot.finish("[[react: 😂]]") == "NO_REPLY"
    assert telegram.accepted("setMessageReaction") == [
        {"chat_id": str(OWNER), "message_id": 1, "reaction": [{"type": "emoji", "emoji": "🤣"}]}
    ]


def test_every_emoji_that_telegram_allows_can_be_asked_for():
    neutral = {emoji for emoji in REACTIONS if not emoji.startswith("🤷\u200d")}
    assert {emoji: allowed_emoji(emoji) for emoji in neutral} == {emoji: emoji for emoji in neutral}


@pytest.mark.parametrize(
    ("asked", "sent"), [("👍🏽", "👍"), ("❤️", "❤"), ("💖", "❤"), ("🥳", "🎉"), ("😠", "😡"), ("thanks", "🙏")]
)
def test_the_nearest_allowed_emoji_stands_in(bot, telegram, asked, sent):
    assert bot.exchange("react", emoji=asked)["reacted"] == sent
    assert sent_reactions(telegram) == [sent]


@pytest.mark.parametrize("asked", ["", "🚜", "\ud83d"])
def test_an_emoji_with_no_stand_in_gets_the_list(bot, asked):
    assert "Use one of: 👍" in bot.exchange("react", emoji=asked)["error"]


def test_reactions_share_the_pace_and_the_off_switch_with_stickers(bot, telegram):
    bot.given["min_messages_between"] = 4
    assert bot.send()["success"]
    assert "too soon" in bot.exchange("react", emoji="👍")["error"]
    assert bot.exchange("react", emoji="👍")["success"]
    assert prompts.AFTER_STICKER not in bot.begin()
    assert "too soon" in bot.call("send", sticker="😂")["error"]
    bot.command("off", GUEST)
    assert "/stickers on" in bot.exchange("react", GUEST, emoji="👍")["error"]
    assert bot.finish("Sure. [[react: 👍]]") == "Sure."
    assert sent_reactions(telegram) == ["👍"]


def test_a_refused_reaction_becomes_text_and_costs_no_pacing(bot, telegram):
    bot.given["min_messages_between"] = 6
    telegram.mishaps["setMessageReaction"] = [Refusal(400, "Bad Request: REACTION_INVALID"), DROP]
    bot.begin(chat=GROUP)
    assert bot.finish("[[react: 🔥]]") == "🔥"
    assert "may have arrived" in bot.exchange("react", GROUP, emoji="🔥")["error"]
    assert "too soon" in bot.send(chat=GROUP)["error"]


def test_no_reaction_is_offered_where_hermes_would_replace_it(bot, telegram):
    bot.status_reactions = True
    assert "react" not in bot.begin()
    assert "telegram.reactions" in bot.call("react", emoji="👍")["error"]
    assert (bot.finish("[[react: 👍]]"), sent_reactions(telegram)) == ("👍", [])


def test_this_sticker_is_still_the_users_after_the_bot_reacts_to_it(bot):
    bot.teach("HotCherry")
    bot.send("HotCherry:1")
    bot.teach("SecretCats")
    bot.finish("[[react: 👍]]")
    assert "Removed SecretCats" in bot.change("forget_pack")["saved"]
