import logging
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.hermes import wait_for

from .bot import Bot
from .fake_telegram import DROP, FORUM, GROUP, GUEST, OTHER_TOKEN, OWNER, Refusal

PACED = {"min_messages_between": 6}


def test_facepalm_finds_an_eye_roll_in_the_default_packs(bot, telegram):
    assert bot.send("facepalm")["sent"]["id"] == "OfficeTurkey:1"
    assert telegram.accepted("sendSticker") == [
        {
            "chat_id": str(OWNER),
            "sticker": "1001.webp/OfficeTurkey-1",
            "reply_parameters": {"message_id": 1, "allow_sending_without_reply": True},
        }
    ]


def test_when_unsure_nothing_is_sent_and_the_closest_are_listed(bot, telegram):
    result = bot.send("sleeping zebra beside a lighthouse")
    assert [sticker["id"] for sticker in result["closest"]] == ["OfficeTurkey:2"]
    assert "🍕" in result["emojis"]
    assert telegram.sent_uids() == []


@pytest.mark.parametrize(
    "sticker", ["", None, "Animals:99", "Animals:" + "9" * 5000, "#0", "\ud83d", "\0", ["x"]]
)
def test_odd_requests_get_an_error_and_send_nothing(bot, telegram, sticker):
    assert bot.send(sticker)["success"] is False
    assert telegram.sent_uids() == []


def test_the_last_stickers_are_not_repeated_even_after_a_restart(bot, telegram):
    for _ in range(3):
        bot.send("laughing")
        bot.restart()
    assert telegram.sent_uids() == ["MelieTheCavy-1", "OfficeTurkey-4", "MelieTheCavy-1"]


def test_pacing_counts_only_the_chats_own_messages_and_survives_a_restart(bot):
    bot.given |= PACED
    outcomes = []
    for _ in range(7):
        outcomes.append(bot.send()["success"])
        for _ in range(10):
            bot.hear(GUEST)
        bot.restart()
    assert outcomes == [True, False, False, True, False, False, True]


def test_group_messages_that_are_not_for_the_bot_count(bot):
    bot.given |= PACED
    bot.send(chat=GROUP)
    for _ in range(4):
        bot.hear(GROUP)
    assert bot.send(chat=GROUP)["success"]


def test_the_cooldown_holds_between_two_processes_sending_at_once(bot, telegram):
    bots = [Bot(bot.home, telegram) for _ in range(6)]
    for other in bots:
        other.given["cooldown_seconds"] = 20
    with ThreadPoolExecutor(6) as pool:
        assert sum(result["success"] for result in pool.map(Bot.send, bots)) == 1
    assert len(telegram.sent_uids()) == 1


def test_other_chats_need_the_setting_and_keep_their_off_switch(bot, telegram):
    assert "allow_other_chats" in bot.send(chat_id=GROUP)["error"]
    bot.given |= PACED | {"allow_other_chats": True}
    assert bot.send(chat_id=FORUM, thread_id="7")["success"]
    assert bot.send(chat_id=FORUM)["success"]
    assert "reply_parameters" not in telegram.accepted("sendSticker")[0]
    bot.command(f"off {FORUM}")
    assert "off" in bot.send(chat_id=FORUM)["error"]
    assert "numeric" in bot.send(chat_id="@forum")["error"]


@pytest.mark.parametrize("chat", [FORUM, OWNER])
def test_a_sticker_for_a_topic_that_telegram_does_not_know_goes_outside_topics(bot, telegram, chat):
    bot.given |= PACED
    bot.begin(chat=chat, topic=99)
    assert bot.call("send", sticker="😂")["success"]
    [sent] = telegram.accepted("sendSticker")
    assert "message_thread_id" not in sent
    assert sent["reply_parameters"]["message_id"] == bot.turn.caller.message_id


def test_a_wrong_topic_from_the_agent_sends_nothing_and_costs_no_pacing(bot, telegram):
    bot.given |= PACED
    assert "thread not found" in bot.send(chat=FORUM, thread_id=99)["error"]
    assert telegram.sent_uids() == []
    assert bot.send(chat=FORUM, reply="false")["success"]
    assert "reply_parameters" not in telegram.accepted("sendSticker")[0]


def test_a_short_flood_wait_is_waited_out_and_a_long_one_is_kept(bot, telegram):
    telegram.mishaps["sendSticker"] = [Refusal(429, "Too Many Requests", retry_after=0)]
    assert bot.send()["success"]
    telegram.mishaps["sendSticker"] = [Refusal(429, "Too Many Requests", retry_after=300)]
    assert "wait 300 s" in bot.send()["error"]
    calls = len(telegram.calls)
    assert "wait" in bot.send()["error"]
    assert (len(telegram.calls), bot.begin()) == (calls, "")


def test_an_upgraded_group_gets_the_sticker_and_keeps_its_pace(bot, telegram):
    bot.change("pace", chat=-5, every="rarely")
    telegram.mishaps["sendSticker"] = [Refusal(400, "Bad Request: upgraded", migrate_to_chat_id=GROUP)]
    assert bot.send(chat=-5)["success"]
    assert [call["chat_id"] for call in telegram.accepted("sendSticker")] == [str(GROUP)]
    assert "once in 12" in bot.command(chat=GROUP)


@pytest.mark.parametrize("mishap", [DROP, Refusal(502, "Bad Gateway")])
def test_a_send_with_an_unknown_outcome_is_never_repeated(bot, telegram, mishap):
    telegram.mishaps["sendSticker"] = [mishap]
    bot.begin()
    assert "do not send it again" in bot.call("send", sticker="😂")["error"]
    assert not bot.call("send", sticker="😂")["success"]
    assert bot.finish("[[sticker: 😂]]") == "😂"
    assert [call.method for call in telegram.calls].count("sendSticker") == 1


def test_an_outage_is_reported_and_costs_no_pacing(bot):
    bot.given |= PACED
    bot.packs()
    working, bot.server = bot.server, "http://127.0.0.1:1"
    assert "cannot be reached" in bot.send()["error"]
    assert "Stickers: 15" in bot.command("sync")
    bot.server = working
    assert bot.send()["success"]


def test_a_new_token_fetches_file_ids_of_its_own(bot, telegram):
    bot.send("Animals:1")
    bot.token = OTHER_TOKEN
    assert bot.send("Animals:1")["success"]
    assert telegram.accepted("sendSticker")[1]["sticker"] == "2002.webp/Animals-1"


def test_a_file_id_that_stopped_working_is_fetched_again(bot, telegram):
    bot.packs()
    with bot.profile.store.changing_catalog():
        bot.profile.store.run("UPDATE stickers SET file_id = 'expired'")
    assert bot.send("Animals:2")["success"]
    assert telegram.sent_uids() == ["Animals-2"]


def test_a_turn_does_not_wait_for_a_refresh_when_a_cached_pack_can_serve(bot, telegram):
    bot.given["packs"] = "Animals"
    bot.packs()
    with bot.profile.store.changing_catalog():
        bot.profile.store.run("UPDATE packs SET synced_at = 1")
    bot.given["packs"] = "Animals, HotCherry"
    stuck = threading.Event()
    telegram.mishaps["getStickerSet"] = [stuck, stuck]
    assert bot.send("party")["success"]
    assert bot.send("Animals:1")["success"]
    assert len(telegram.accepted("getStickerSet")) == 1
    stuck.set()
    assert bot.send("in love")["sent"]["id"] == "HotCherry:2"
    wait_for(lambda: len(telegram.accepted("getStickerSet")) == 3)


def test_the_token_stays_out_of_errors_and_logs(bot, telegram, caplog):
    caplog.set_level(logging.DEBUG)
    telegram.mishaps["sendSticker"] = [Refusal(400, f"No route /bot{bot.token}/sendSticker")]
    assert "first-secret" not in bot.send()["error"] + caplog.text
    bot.token = "3003:revoked"
    assert "hermes gateway setup" in bot.send()["error"]
