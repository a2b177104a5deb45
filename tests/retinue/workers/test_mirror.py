"""Hermes' database is the record of a chat, so what is undone there goes here too."""

import sqlite3
from contextlib import closing

import pytest

from retinue.scripted.model import text_of
from tests.support.server import echo

pytestmark = pytest.mark.hermes


def texts(team, bot):
    return [entry["text"] for entry in team.entries(bot)]


@pytest.mark.parametrize("how", ["undo", "rewrite"])
def test_a_message_undone_in_hermes_leaves_the_chat_and_the_bots_mind(team, how):
    team.add_profile(how)
    for text in ("ok", "run true", "ok"):
        team.ask(how, text)
    before = team.entries(how)
    team.take_back(how, how)
    assert team.entries(how) == before[:-2]
    team.take_back(how, how)
    assert team.entries(how) == before[:2]
    team.ask(how, "ok")
    assert texts(team, how) == ["ok", "echo: ok"] * 2
    assert [text_of(one) for one in team.model.requests[-1].messages[1:]] == ["ok", "echo: ok", "ok"]


def test_undoing_after_a_compaction_takes_one_exchange_and_leaves_the_archive(team):
    team.add_profile("packed", {"compression": {"protect_last_n": 2, "protect_first_n": 1, "threshold": 0.9}})
    team.model.script = lambda request: echo(request) if request.tools else "## Summary\nTHE-SUMMARY"
    for text in ["ok", *(f"note {n}\n" + "word " * 9000 for n in range(8)), "ok", "ok"]:
        team.ask("packed", text)
    before = texts(team, "packed")
    assert "Compacted" in team.ask("packed", "/new")
    team.take_back("packed")
    assert texts(team, "packed")[:-2] == before[:-2]


def test_what_was_undone_before_retinue_looked_is_never_shown(team):
    team.add_profile("unseen")
    for text in ("kept", "regretted"):
        team.ask("unseen", text)
    team.take_back("unseen")
    team.ask("unseen", "later")
    team.add_profile("newcomer")
    with closing(sqlite3.connect(team.profile("unseen") / "state.db")) as db:
        db.execute("VACUUM INTO ?", [str(copy := team.profile("newcomer") / "copy.db")])
    copy.rename(copy.with_name("state.db"))
    assert texts(team, "newcomer") == ["kept", "echo: kept", "later", "echo: later"]


def test_a_chat_follows_a_database_that_is_restored_from_a_backup(team):
    team.add_profile("restored")
    for text in ("old", "lost"):
        team.ask("restored", text)
    with closing(sqlite3.connect(team.profile("restored") / "state.db")) as db, db:
        db.execute("DELETE FROM messages WHERE id > 2")
        db.execute("UPDATE sqlite_sequence SET seq = 2 WHERE name = 'messages'")
    team.ask("restored", "new")
    assert texts(team, "restored") == ["old", "echo: old", "new", "echo: new"]
