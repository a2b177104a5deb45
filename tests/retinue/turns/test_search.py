import asyncio
from dataclasses import replace

import pytest

from retinue.store.database import Database
from retinue.store.search import terms
from retinue.turns.core import Core
from retinue.turns.entries import Entry, Role
from retinue.turns.payloads import Attachment
from retinue.turns.search import search

TEXTS = [
    "Планы на Отпуск",
    "明天去北京开会",
    'He said "100% done" (a*b)',
    "Octopuses have three hearts",
    "x^2 [ok]",
]


@pytest.fixture
def db(tmp_path):
    db = Database(tmp_path / "retinue.db")
    db.insert("chats", {"id": "alice", "bot": "alice"})
    for role in ("assistant", "tool"):
        for text in TEXTS:
            db.insert(
                "entries", {"chat": "alice", "role": role, "author": "", "text": text, "data": "{}", "at": 0}
            )
    yield db
    db.close()


def found(db, typed):
    entries = asyncio.run(search(Core(db), typed.split(), 1 << 62, 30))
    return [TEXTS.index(entry.text) for entry in entries]


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        *[("отпуск", [0]), ("НА", [0]), ("北京", [1]), ("北京开会", [1]), ('"100%', [2]), ("*", [2])],
        *[
            ("hearts octop", [3]),
            ("he", [3, 2]),
            ("hearts zz", []),
            ("NOT hearts", []),
            ("^ [ ]", [4]),
            ("?", []),
            ("%", [2]),
            ("_", []),
            ("OC", [3]),
        ],
    ],
)
def test_words_are_found_as_typed_in_any_script_and_case(db, typed, expected):
    assert found(db, typed) == expected


def test_the_index_follows_changed_and_deleted_messages(db):
    db.run("UPDATE entries SET text = ? WHERE id = 1", TEXTS[3])
    assert (found(db, "отпуск"), found(db, "hearts")) == ([], [3, 3])
    db.run("DELETE FROM chats")
    assert db.rows("SELECT rowid FROM entry_search('hearts')") == []


def test_a_short_word_is_found_however_long_ago_it_was_said(db):
    copy = "INSERT INTO entries (chat, role, author, text, data, at)"
    copy += " SELECT chat, role, author, 'filler', data, at FROM entries"
    for _ in range(9):
        db.run(copy)
    assert found(db, "北京") == [1]


def test_accents_phrases_attachments_and_answers_are_found_and_forgotten(db):
    core = Core(db)
    files = {"attachments": (Attachment("a", "Budget 2027.xlsx", False),)}
    cafe = core.entries.add(Entry("alice", Role.USER, "user", "Meet at the Café Zoë", data=files))
    asked = core.entries.add(Entry("alice", Role.TOOL, "@alice", "", data={"name": "clarify"}))
    core.entries.amend(replace(asked, text='{"question": "Which colour?", "user_response": "Teal"}'))

    def ids(query):
        return [entry.id for entry in asyncio.run(search(core, terms(query), 1 << 62, 30))]

    for query in ("cafe", "CAFÉ zoe", "oë", '"at the cafe"', "“the café” meet", "budget xlsx"):
        assert ids(query) == [cafe.id], query
    assert (ids("colour teal"), ids('"cafe the"'), ids("user_response")) == ([asked.id], [], [])
    db.run("DELETE FROM chats")
    assert db.rows("SELECT rowid FROM entry_search('cafe OR teal OR colour')") == []
