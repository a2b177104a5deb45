"""A database that is locked, full or damaged."""

import asyncio
import json
import sqlite3
from contextlib import closing

import pytest

from retinue.errors import Conflict, StorageUnavailable
from retinue.store.database import Database, to_json
from retinue.store.problems import diagnose
from retinue.store.tables import Cache


@pytest.fixture
def path(tmp_path):
    return tmp_path / "retinue.db"


@pytest.fixture
def db(path):
    with closing(Database(path, seconds_for_lock=0)) as db:
        yield db


def test_a_write_waits_for_another_programs_lock(db, path):
    async def scenario():
        with closing(sqlite3.connect(path, isolation_level=None)) as other:
            other.execute("BEGIN IMMEDIATE")
            db.eventually(lambda: db.insert("workers", {"mark": "late"}))
            assert "has locked" in db.problem
        await db.flush()

    asyncio.run(scenario())
    assert (db.column("SELECT mark FROM workers"), db.problem) == (["late"], "")


def test_a_full_disk_is_named_and_takes_back_what_changed_in_memory(db):
    cache = Cache(db)
    cache.update(kept=1, removed=2)
    db.rows("PRAGMA max_page_count = 1")
    with pytest.raises(StorageUnavailable, match="is full"), db.transaction():
        cache.update(kept=3, added=4)
        del cache["removed"]
        db.insert("workers", {"mark": "x" * 1_000_000})
    assert dict(cache) == {"kept": 1, "removed": 2}
    db.rows("PRAGMA max_page_count = 100000")
    db.check_writable()
    assert db.problem == ""


@pytest.mark.parametrize("start", [0, 4096], ids=["its header", "its tables"])
def test_a_damaged_file_is_named_with_the_remedy(path, start):
    Database(path).close()
    assert diagnose(path) is None
    with path.open("r+b") as file:
        file.seek(start)
        file.write(b"not a database " * 2000)
    assert "is damaged" in diagnose(path)
    with pytest.raises(Conflict, match="restore the file from a backup"):
        Database(path)


def test_an_idle_team_neither_writes_nor_takes_the_lock(local):
    local.reply(local.send("alice", "hi"), "hello")
    local.settle()
    statements = []
    local.core.db._connection.set_trace_callback(statements.append)
    team = local.team
    for check in (team.roster._check, team.dispatcher.check, team.registry._check, team.channels._check):
        local.run(check)
    for check in (team._clock._check, team._delivery._check, team._prune):
        local.run(check)
    assert statements and all(statement.lstrip().startswith("SELECT") for statement in statements)


def test_stop_works_even_while_nothing_can_be_saved(local):
    turns = local.send("alice", "running"), local.send("alice", "queued")
    with local.full_disk():
        local.run(local.team.conversations.stop, "alice")
    local.run(local.core.db.flush)
    assert ([local.now(turn).state for turn in turns], len(local.starts)) == (["stopped"] * 2, 1)


def test_half_a_surrogate_pair_is_never_stored_in_json():
    assert json.loads(to_json({"command": "echo \ud83d \U0001f600"})) == {"command": "echo ? \U0001f600"}
