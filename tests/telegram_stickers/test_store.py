import json
import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from telegram_stickers.errors import StickerError
from telegram_stickers.legacy import import_legacy
from telegram_stickers.store import Store

from .bot import Bot
from .fake_telegram import FORUM, GROUP, OWNER


def listed(i, uid, emoji):
    return {"i": i, "emoji": emoji, "file_id": f"1001.webp/{uid}", "uid": uid, "thumb": "", "kind": "static"}


# The pack has been reordered on Telegram since this catalog was written.
CHERRIES = [listed(1, "HotCherry-3", "😭"), listed(2, "HotCherry-1", "😂"), listed(3, "HotCherry-2", "😍")]
ORIGINAL = {
    "catalog.json": {
        "version": 2,
        "bot_id": "1001",
        "packs": {"HotCherry": {"title": "Hot Cherry", "stickers": CHERRIES}},
    },
    "descriptions.json": {
        "HotCherry-1": {"text": "juggling", "source": "owner", "at": 1},
        "HotCherry-2": {"text": "", "source": "failed", "tries": 2},
    },
    "state.json": {
        "muted": [str(GROUP)],
        "banned": ["HotCherry-3"],
        "last_banned": ["hotcherry:1"],
        "learned": [{"pack": "HotCherry", "at": 20}, {"pack": "SecretCats", "at": 10}],
        "chats": {str(OWNER): {"recent": ["HotCherry:2"]}, str(FORUM): {"on_request": True}},
        "pace": {"direct": 12, "groups": "3"},
        "defaults_off": True,
    },
}


def write_original(home, files):
    folder = home / "plugin-data/telegram-stickers"
    folder.mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        (folder / name).write_text(
            content if isinstance(content, str) else json.dumps(content), encoding="utf-8-sig"
        )
    return folder


def test_the_originals_files_are_imported_once_and_left_untouched(tmp_path, telegram):
    folder = write_original(tmp_path, ORIGINAL)
    before = {name: (folder / name).read_bytes() for name in ORIGINAL}
    bot = Bot(tmp_path, telegram)
    bot.given["setup"] = True
    assert "Sticker setup" not in bot.begin()
    assert bot.command("sync").splitlines() == [
        "Stickers: 6 in 2 pack(s), 1 with a description.",
        "• HotCherry (learned): 3 stickers",
        "• SecretCats (learned): 3 stickers",
        f"Here ({OWNER}): on, at most once in 6 of your messages.",
        "In groups: on, at most once in 3 messages.",
        f"Off in: {GROUP}. Undo with /stickers on CHAT_ID.",
        "Banned: HotCherry:1.",
    ]
    assert "only on request" in bot.command(chat=FORUM)
    assert bot.call("find", query="juggling")["stickers"][0]["id"] == "HotCherry:2"
    assert bot.send("😂")["sent"]["id"] == "SecretCats:2"
    assert "3 of 3" in bot.command("describe", chat=None)

    bot.change("unban")
    bot.command(f"on {GROUP}")
    bot.restart()
    assert "Banned" not in bot.command() and "Off in" not in bot.command()
    assert {name: (folder / name).read_bytes() for name in ORIGINAL} == before


def test_a_damaged_file_is_reported_and_imported_once_repaired(tmp_path, telegram):
    write_original(tmp_path, {"state.json": '{"muted": ["-5"'})
    bot = Bot(tmp_path, telegram)
    assert "state.json was not imported" in bot.command()
    write_original(tmp_path, {"state.json": {"muted": [-5]}})
    bot.restart()
    assert "Off in: -5" in bot.command()


KEYS = "packs stickers uid file_id i text tries chats recent gap muted banned learned pack pace setup"
JUNK = st.recursive(
    st.none() | st.integers() | st.floats() | st.sampled_from(["", "x", "x:1", "failed", "active"]),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=6)
    ),
)


@settings(max_examples=40)
@given(content=JUNK)
def test_mistyped_values_never_stop_the_import(tmp_path_factory, content):
    folder = write_original(tmp_path_factory.mktemp("junk"), dict.fromkeys(ORIGINAL, json.dumps(content)))
    assert import_legacy(folder, Store(folder)) == []


WRITER = """
import pathlib, sys
from telegram_stickers.store import Store
store = Store(pathlib.Path(sys.argv[1]))
for _ in range(200):
    with store.transaction():
        store.set("count", store.get("count", 0) + 1)
"""


def test_processes_that_create_and_write_the_store_at_once_lose_nothing(tmp_path):
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, tmp_path]) for _ in range(4)]
    assert [writer.wait() for writer in writers] == [0] * 4
    assert Store(tmp_path).get("count") == 800


def test_a_store_of_the_first_release_opens_whole(tmp_path, telegram):
    """store_format_1.sql is a dump of a store that release 0.1.0 wrote."""
    folder = write_original(tmp_path, {})
    old = sqlite3.connect(folder / "stickers.db")
    old.executescript(Path(__file__).with_name("store_format_1.sql").read_text(encoding="utf-8"))
    tables = [name for (name,) in old.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
    before = {table: old.execute(f"SELECT * FROM {table}").fetchall() for table in tables}
    old.close()

    bot = Bot(tmp_path, telegram)
    for table, rows in before.items():
        assert [row[: len(rows[0])] for row in bot.profile.store.run(f"SELECT * FROM {table}")] == rows
    status = bot.command()
    assert all(fact in status for fact in ("HotCherry (learned)", f"Off in: {GROUP}", "Banned: HotCherry:3"))
    assert bot.send("juggling", FORUM)["success"]
    bot.react("👍", chat=FORUM)
    assert "Likelier here" in bot.command(chat=FORUM)
    assert "too soon" in bot.exchange("react", emoji="👍")["error"]


def test_a_store_from_a_newer_release_or_a_damaged_one_is_left_alone(tmp_path):
    sqlite3.connect(tmp_path / "stickers.db").execute("PRAGMA user_version = 999").connection.close()
    with pytest.raises(StickerError, match="Update the plugin"):
        Store(tmp_path)
    (tmp_path / "damaged").mkdir()
    (tmp_path / "damaged/stickers.db").write_text("not a database " * 100)
    with pytest.raises(StickerError, match="move it out"):
        Store(tmp_path / "damaged")
