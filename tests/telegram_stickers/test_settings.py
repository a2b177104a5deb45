from pathlib import Path

import pytest
from ruamel.yaml import YAML

import telegram_stickers
from telegram_stickers.botapi import BotApi, server_address
from telegram_stickers.errors import StickerError
from telegram_stickers.settings import Settings, read_entry, read_settings

from .fake_telegram import TOKEN


@pytest.mark.parametrize(
    "packs",
    [
        ["Cats", "Dogs_2"],
        "Cats, Dogs_2",
        "Cats\r\nDogs_2\r\n",
        '["Cats", "Dogs_2"]',
        "[“Cats”, “Dogs_2”]",
        ["https://t.me/addstickers/Cats?x=1", "tg://addstickers?set=Dogs_2"],
        "HTTP://T.ME/AddStickers/Cats/, <telegram.me/addstickers/Dogs_2#top>",
        ["\ufeffCats\u200b", "cats", " Dogs_2 ", None],
    ],
)
def test_pack_names_are_read_as_people_paste_them(packs):
    assert read_settings({"packs": packs}) == Settings(packs=("Cats", "Dogs_2"))


def test_values_may_be_strings():
    read = read_settings({"setup": "No", "cooldown_seconds": "0.5", "describe_batch": " 7", "owners": "1, 2"})
    assert read == Settings(setup=False, cooldown_seconds=0.5, describe_batch=7, owners=("1", "2"))


@pytest.mark.parametrize(
    ("given", "remedy"),
    [
        ({"cooldown_seconds": -1}, "a number, 0 or more"),
        ({"min_messages_between": "nan"}, "a number, 0 or more"),
        ({"allow_other_chats": "maybe"}, "true or false"),
        ({"packs": "https://t.me/addemoji/Cats"}, "t.me/addstickers/"),
        ({"describe_batch": 0}, "a number, 1 or more"),
        ({"pack": "Cats"}, "The settings are: packs"),
    ],
)
def test_a_bad_value_names_the_remedy_and_leaves_the_default(given, remedy):
    read = read_settings(given)
    assert read == Settings(problems=read.problems)
    assert remedy in read.problems[0]


@pytest.mark.parametrize("section", ["settings", "Settings", "config"])
def test_names_are_read_in_any_letter_case(section):
    entry = {section: {"Packs": "Cats", "turn-hint": "OFF"}}
    assert read_entry(entry) == Settings(packs=("Cats",), turn_hint=False)


@pytest.mark.parametrize("entry", [{"settings": None, "packs": "Cats"}, {"settings": "packs:Cats"}])
def test_a_misplaced_setting_is_reported(entry):
    [problem] = read_entry(entry).problems
    assert "indented under plugins.entries.telegram-stickers.settings" in problem


@pytest.mark.parametrize("proxy", ["me:hunter2@127.0.0.1:9", "http://me:hunter2@127.0.0.1:port"])
def test_a_mistyped_proxy_names_the_remedy_and_not_its_password(telegram, proxy):
    with pytest.raises(StickerError, match="TELEGRAM_PROXY as http://HOST:PORT") as raised:
        BotApi(TOKEN, telegram.url, proxy).call("getMe")
    assert "hunter2" not in str(raised.value)


@pytest.mark.parametrize("owner", ["@alice", "１１"])
def test_a_mistyped_owner_makes_no_one_else_the_owner(bot, owner):
    bot.given["owners"] = owner
    assert "Only the bot's owner" in bot.command("setup")
    assert "numeric Telegram user id" in bot.command(chat=None)


def test_the_example_file_shows_every_default():
    example = YAML().load(Path(telegram_stickers.__file__).with_name("config.example.yaml"))
    given = example["plugins"]["entries"]["telegram-stickers"]["settings"]
    assert read_settings(given) == Settings()
    assert {*given, "problems"} == vars(Settings()).keys()


@pytest.mark.parametrize(
    "address", ["bots.example", "ftp://bots.example", "http://bots.example", "https://", "https://a:b"]
)
def test_an_address_that_could_expose_the_token_is_refused(address):
    with pytest.raises(StickerError, match="https://"):
        server_address(address, "")


def test_the_server_is_the_gateways_unless_set():
    assert server_address("", "") == "https://api.telegram.org"
    assert server_address("", "http://bot-api:8081/bot") == "http://bot-api:8081"
    assert server_address("http://localhost:8081/", "https://other.example/bot") == "http://localhost:8081"
