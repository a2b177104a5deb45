import json

import pytest

from telegram_stickers.inbox import ReceivedSticker
from telegram_stickers.settings import DEFAULT_PACKS

from .fake_telegram import GROUP, GUEST, OWNER, Refusal


def test_configured_packs_come_first_then_the_newest_learned(bot):
    assert bot.packs() == list(DEFAULT_PACKS)
    bot.teach("SecretCats", "FilmFrogs", "HotCherry")
    bot.given["packs"] = ["hotcherry"]
    assert bot.packs() == ["HotCherry", "FilmFrogs", "SecretCats"]
    bot.given["learn_packs"] = False
    assert bot.packs() == ["HotCherry"]


@pytest.mark.parametrize("chat", [GUEST, GROUP])
def test_only_the_owner_teaches_and_only_in_a_direct_chat(bot, chat):
    bot.teach("SecretCats", chat=chat)
    assert bot.packs() == list(DEFAULT_PACKS)


def test_the_owners_setting_overrules_hermes(bot):
    bot.given["owners"] = GUEST
    bot.teach("SecretCats")
    bot.teach("HotCherry", chat=GUEST)
    assert bot.packs() == ["HotCherry"]


def test_with_no_owner_everything_says_how_to_set_one(bot):
    bot.hermes_owners = []
    remedy = f"settings.owners {OWNER}"
    assert remedy in bot.begin(pack="SecretCats")
    assert remedy not in bot.begin(pack="SecretCats")
    assert remedy in bot.command()
    assert remedy in bot.command("setup")
    assert remedy in bot.change("defaults", value="off")["error"]


def test_learning_stops_at_the_limit_and_drops_nothing(bot):
    bot.teach("SecretCats", "FilmFrogs")
    bot.given["max_learned_packs"] = 1
    bot.teach("HotCherry")
    assert bot.packs() == ["FilmFrogs", "SecretCats"]
    assert "max_learned_packs" in bot.command()


def test_a_learned_pack_is_forgotten_when_it_vanishes_but_not_in_an_outage(bot, telegram):
    bot.teach("SecretCats")
    telegram.mishaps["getStickerSet"] = [Refusal(500, "Internal Server Error")]
    assert bot.packs() == ["SecretCats"]
    del telegram.packs["SecretCats"]
    assert "TheFoods (default): 3 stickers" in bot.command("sync")


def test_a_pack_that_cannot_be_used_says_why_and_the_rest_work(bot, telegram):
    telegram.packs["HotCherry"].type = "custom_emoji"
    bot.given["packs"] = "Nonesuch HotCherry Animals"
    status = bot.command()
    assert (
        "Nonesuch (configured): not loaded (Telegram refused getStickerSet: Bad Request: STICKERSET_INVALID.)"
        in status
    )
    assert "custom emoji" in status
    assert bot.send("party")["success"]


def test_an_id_keeps_its_meaning_when_the_pack_is_edited(bot, telegram):
    bot.packs()
    first, second, third = telegram.packs["Animals"].stickers
    for stickers in ([("new", "🤖"), second, first], [("newer", "👻"), third, third, first]):
        telegram.packs["Animals"].stickers = stickers
        bot.command("sync")
    listed = bot.call("find", pack="animals")["stickers"]
    assert {sticker["id"]: sticker["emoji"] for sticker in listed} == {
        "Animals:1": "😭",
        "Animals:3": "🤔",
        "Animals:5": "👻",
    }


@pytest.mark.parametrize("chat", [GROUP, GUEST])
def test_learned_pack_names_reach_only_the_owner(bot, telegram, chat):
    bot.teach("SecretCats")
    bot.begin(chat=chat)
    found = bot.call("find", emoji="😼")
    answers = [
        found,
        bot.call("find"),
        bot.call("find", pack="nonesuch"),
        bot.call("find", pack="club"),
        bot.call("send", sticker=found["stickers"][0]["id"]),
        bot.call("send", sticker="sleeping zebra beside a lighthouse"),
        bot.call("settings", action="list"),
        bot.call("settings", action="forget_pack", pack="x"),
        bot.command("sync", chat),
        bot.command("forget x", chat),
    ]
    assert telegram.sent_uids() == ["SecretCats-1"]
    assert "SecretCats" not in json.dumps(answers)
    assert "Whiskers" not in json.dumps(answers)
    assert "SecretCats" in bot.command()


def test_a_search_in_one_pack_lists_it_when_nothing_fits(bot):
    assert [s["id"] for s in bot.call("find", query="lol", pack="Office Turkey")["stickers"]] == [
        "OfficeTurkey:4"
    ]
    assert (
        len(bot.call("find", query="zebra", pack="t.me/addstickers/OfficeTurkey", limit="3")["stickers"]) == 3
    )
    assert "whole number" in bot.call("find", limit="many")["error"]


def banned(bot):
    return [sticker.id for sticker in bot.profile.catalog().stickers if sticker.banned]


def test_banning_in_words_with_a_correction_and_an_undo(bot):
    bot.send("Animals:1")
    bot.send("Animals:2")
    assert '"ban"' in bot.begin("don't send this one")
    bot.change("ban")
    assert banned(bot) == ["Animals:2"]
    bot.change("ban", sticker="previous")
    assert banned(bot) == ["Animals:1"]
    assert not bot.send("crying")["success"]
    assert not bot.send("Animals:1")["success"]
    bot.change("unban")
    assert banned(bot) == []


def test_a_reply_to_a_sticker_says_which_one_is_meant(bot):
    bot.send("Animals:1")
    bot.begin(replies_to=ReceivedSticker("TheFoods-2", "TheFoods"))
    bot.call("settings", action="ban")
    assert banned(bot) == ["TheFoods:2"]
    assert "back in use" in bot.command("unban thefoods:2")
    assert "out of use" in bot.command("ban Animals:3", chat=None)
    assert banned(bot) == ["Animals:3"]


def test_packs_are_removed_by_title_or_by_sticker_and_the_defaults_stay_away(bot):
    bot.teach("HotCherry", "SecretCats", "FilmFrogs")
    bot.packs()
    assert "FilmFrogs" in bot.change("forget_pack")["saved"]
    assert "SecretCats" in bot.change("forget_pack", pack="whiskers")["saved"]
    bot.send("cherries")
    assert "HotCherry" in bot.change("forget_pack")["saved"]
    assert "No sticker packs yet" in bot.send()["error"]
    assert bot.begin() == ""
    bot.change("defaults", value="on")
    bot.change("forget_pack", pack="turkey")
    assert bot.packs() == ["TheFoods", "MelieTheCavy", "Animals"]


def test_a_configured_pack_can_only_be_removed_on_the_server(bot):
    bot.given["packs"] = "Animals"
    assert "hermes config set" in bot.command("forget Animals")
    assert bot.packs() == ["Animals"]


def test_removing_all_packs_needs_a_yes_in_the_next_turn(bot):
    bot.teach("HotCherry", "SecretCats")
    for _ in range(2):
        assert bot.call("settings", action="forget_all", confirm=True)["needs_confirmation"]
    bot.begin("something else")
    assert bot.change("forget_all", confirm=True)["needs_confirmation"]
    assert bot.change("forget_all", confirm=True)["success"]
    assert bot.packs() == []


@pytest.mark.parametrize("chat", [GUEST, GROUP])
def test_only_the_owner_changes_anything_beyond_their_chat(bot, chat):
    for command in [
        "describe",
        "ban Animals:1",
        "unban Animals:1",
        "about Animals:1 x",
        "forget Animals",
        "setup",
        "off 5",
    ]:
        assert "Only the bot's owner" in bot.command(command, chat)
    for action in [
        "ban",
        "unban",
        "forget_pack",
        "forget_all",
        "defaults",
        "setup_start",
        "setup_finish",
        "setup_skip",
    ]:
        assert "Only the bot's owner" in bot.change(action, chat)["error"]
    assert "Only the bot's owner" in bot.change("pace", chat, where="groups", every="often")["error"]
