import tempfile
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from retinue.errors import Conflict
from retinue.store.database import Database
from retinue.store.events import KEPT, Events, EventType

NUMBER = EventType[int]("number")


@settings(max_examples=25)
@given(st.lists(st.tuples(st.lists(st.integers(0, 9), max_size=3), st.booleans()), max_size=8), st.data())
def test_a_follower_and_a_late_reader_see_exactly_what_was_committed(transactions, data):
    with tempfile.TemporaryDirectory() as folder:
        events = Events(db := Database(Path(folder) / "retinue.db"))
        with events.follow() as follower:
            followed = []
            follower.send = followed.append
            for numbers, commits in transactions:
                with suppress(LookupError), db.transaction():
                    for number in numbers:
                        events.emit(NUMBER, number)
                    if not commits:
                        raise LookupError
        committed = [number for numbers, commits in transactions if commits for number in numbers]
        assert [(event.seq, int(event.data)) for event in followed] == list(enumerate(committed, 1))
        after = data.draw(st.integers(0, len(committed)))
        assert events.since(after) == followed[after:]
        db.close()


def test_a_reader_from_before_the_kept_events_or_from_another_database_starts_over(tmp_path):
    events = Events(db := Database(tmp_path / "retinue.db"))
    with db.transaction():
        for _ in range(KEPT + 1000):
            events.emit(NUMBER, 0)
    assert [event.type for after in (5, 10**9) for event in events.since(after)] == ["reset", "reset"]
    assert len(events.since(1000)) == KEPT


def test_a_database_from_a_newer_retinue_is_refused(tmp_path):
    Database(tmp_path / "retinue.db").insert("migrations", {"name": "9999_future"})
    with pytest.raises(Conflict, match="Update Retinue"):
        Database(tmp_path / "retinue.db")
