"""The table of turns. Anyone may read it, and only the queue writes to it."""

from __future__ import annotations

import json
import sqlite3
from collections import defaultdict
from collections.abc import Collection
from dataclasses import fields, replace
from functools import lru_cache
from operator import itemgetter

from ..errors import NotFound
from ..identifiers import Author, BotName, ChatId
from ..store.database import IN_LIST, Database, to_json
from ..store.tables import assemble, parse
from .payloads import PAYLOADS, Payload
from .states import OPEN, RETRYABLE, STARTED, UNSTARTED, Activity, Kind, Reason, State
from .turn import Origin, Progress, Turn

_NAMES = [field.name for field in fields(Turn)]
_SELECT = f"SELECT {', '.join(_NAMES)} FROM turns"
_detail_columns = itemgetter("kind", "state", "reason", "origin", "payload", "progress")
_UNCOUNTED = to_json([kind for kind, payload in PAYLOADS.items() if not payload.is_counted])
_OF_BOT = "(chat = ?1 OR chat BETWEEN ?1 || ':' AND ?1 || ';') AND +bot = ?1"
_GATHERED = "json_extract(payload, '$.gathered')"
_HAS_FILES = """instr(payload, '"attachments"')"""


def _among(states: Collection[State]) -> str:
    return "state IN ({})".format(", ".join(f"'{state}'" for state in states))


_OPEN_REQUESTS = f"SELECT request FROM turns WHERE {_among(OPEN)}"


def _compact(value: Payload | Progress) -> str:
    """JSON without the fields that have their default."""
    defaults = {field.name: field.default for field in fields(value)}
    return to_json({name: item for name, item in vars(value).items() if item != defaults[name]})


@lru_cache(maxsize=512)
def _details(
    kind: str, state: str, reason: str, origin: str, payload: str, progress: str
) -> dict[str, object]:
    """Most turns have the same few, so each combination is parsed once."""
    return {
        "kind": Kind(kind),
        "state": State(state),
        "reason": Reason(reason),
        "origin": parse(Origin, json.loads(origin)),
        "payload": parse(PAYLOADS[Kind(kind)], json.loads(payload)),
        "progress": parse(Progress, json.loads(progress)),
    }


def _decode(row: sqlite3.Row) -> Turn:
    columns = dict(zip(_NAMES, row, strict=True))
    columns |= _details(*_detail_columns(columns))
    columns.update(
        bot=BotName(columns["bot"]), chat=ChatId(columns["chat"]), author=Author(columns["author"])
    )
    return assemble(Turn, columns)


def _encode(turn: Turn) -> dict[str, object]:
    details = {"payload": _compact(turn.payload), "progress": _compact(turn.progress)}
    return vars(turn) | details | {"origin": to_json(turn.origin), "lane": turn.payload.lane}


def owner_key(chat: str, key: str | None) -> str | None:
    """The key of a turn that the owner has sent to a chat with this key of their own."""
    return key and f"person/{chat}/{key}"


class Turns:
    def __init__(self, db: Database) -> None:
        self._db = db

    def _where(self, condition: str, *values: object) -> list[Turn]:
        return [_decode(row) for row in self._db.rows(f"{_SELECT} WHERE {condition}", *values)]

    def _first(self, condition: str, *values: object) -> Turn | None:
        return next(iter(self._where(condition, *values)), None)

    def _in_states(self, states: Collection[State], condition: str = "1", *values: object) -> list[Turn]:
        return self._where(f"{_among(states)} AND {condition} ORDER BY +seq", *values)

    def find(self, id: str | None) -> Turn | None:
        return self._first("id = ?", id)

    def get(self, id: str) -> Turn:
        if turn := self.find(id):
            return turn
        raise NotFound(f"There is no turn {id!r}. `retinue status` lists the unfinished ones.")

    def by_id(self, ids: Collection[str]) -> dict[str, Turn]:
        return {turn.id: turn for turn in self._where(f"id {IN_LIST}", to_json(list(ids)))}

    def with_key(self, key: str | None) -> Turn | None:
        return self._first("key = ?", key) if key else None

    def newest_with_key_from(self, prefix: str) -> Turn | None:
        return self._first("key BETWEEN ?1 AND ?1 || '~' ORDER BY +seq DESC LIMIT 1", prefix)

    def ids_in_requests(self, requests: Collection[str]) -> set[str]:
        return set(self._db.column(f"SELECT id FROM turns WHERE request {IN_LIST}", to_json(list(requests))))

    def in_states(self, *states: State) -> list[Turn]:
        """Those in any of the states, oldest first."""
        return self._in_states(states)

    def held_for(self, reason: Reason) -> list[Turn]:
        return self._in_states([State.HELD], "reason = ?", reason)

    def of_request(self, request: str) -> list[Turn]:
        return self._where("request = ? ORDER BY +seq", request)

    def open_of_request(self, request: str) -> list[Turn]:
        return self._in_states(OPEN, "request = ?", request)

    def open_of_bot(self, bot: str) -> list[Turn]:
        return self._in_states(OPEN, "bot = ?", bot)

    def open_in(self, chat: str, lane: str = "") -> list[Turn]:
        return self._in_states(OPEN, "chat = ? AND lane = ?", chat, lane)

    def count_open_in(self, chat: str, lane: str) -> int:
        sql = f"SELECT count(*) FROM turns WHERE {_among(OPEN)} AND chat = ? AND lane = ?"
        return int(self._db.value(sql, chat, lane))

    def oldest_open_in(self, chat: str, lane: str) -> Turn | None:
        oldest = f"SELECT min(seq) FROM turns WHERE {_among(OPEN)} AND chat = ? AND lane = ?"
        return self._first(f"seq = ({oldest})", chat, lane)

    def gathered_in(self, chat: str) -> list[Turn]:
        """The answers that wait in a chat for other answers."""
        return self._in_states(UNSTARTED, f"chat = ? AND lane IS NULL AND {_GATHERED}", chat)

    def waiting_in(self, chat: str) -> list[Turn]:
        """The first turns of the chat's tasks that wait for teammates."""
        waits = "+chat = ? AND json_extract(progress, '$.waiting_for') IS NOT NULL"
        return self._where(f"request IN ({_OPEN_REQUESTS}) AND {waits}", chat)

    def open_shown_in(self, chat: str) -> list[Turn]:
        return self._in_states(OPEN, "? IN (chat, json_extract(payload, '$.room'))", chat)

    def open_of_peer(self, machine: str) -> list[Turn]:
        """The unfinished turns of the requests that a machine began."""
        return self._in_states(OPEN, "json_extract(origin, '$.peer') = ?", machine)

    def of_peer(self, machine: str, ids: Collection[str]) -> list[Turn]:
        """Those among the turns that belong to a request which the machine began."""
        return self._where(
            f"id {IN_LIST} AND json_extract(origin, '$.peer') = ?", to_json(list(ids)), machine
        )

    def count_waiting_of_peer(self, machine: str) -> int:
        sql = f"SELECT count(*) FROM turns WHERE {_among(UNSTARTED)} AND json_extract(origin, '$.peer') = ?"
        return int(self._db.value(sql, machine))

    def first_queued_in(self, chat: str, limit: int) -> list[str]:
        """The ids of the oldest queued turns in a chat's main line."""
        sql = "SELECT id FROM turns WHERE state = 'queued' AND chat = ? AND lane = '' ORDER BY seq LIMIT ?"
        return self._db.column(sql, chat, limit)

    def ahead_of(self, turn: Turn) -> Turn | None:
        """The queued or started turn that comes right before this one in its lane."""
        before = f"{_among((State.QUEUED, *STARTED))} AND chat = ? AND lane = ? AND seq < ?"
        return self._first(f"{before} ORDER BY seq DESC LIMIT 1", turn.chat, turn.payload.lane, turn.seq)

    def queued_for_machine(self, machine: str) -> list[Turn]:
        return self._in_states([State.QUEUED], "bot GLOB ? AND lane IS NOT NULL", f"*@{machine}")

    def caused_by(self, id: str) -> list[Turn]:
        return self._where("parent = ?", id)

    def with_children(self, ids: Collection[str]) -> list[Turn]:
        """Those turns, and the ones that they caused."""
        return self._where(f"id {IN_LIST} OR parent {IN_LIST}", *[to_json(list(ids))] * 2)

    def next_in_line(self) -> list[Turn]:
        """The first queued turn of each lane in which none has started, oldest first."""
        first = "SELECT min(seq) FROM turns WHERE state = 'queued' AND lane IS NOT NULL GROUP BY chat, lane"
        busy = (
            f"SELECT 1 FROM turns other WHERE {_among(STARTED)} AND chat = turns.chat AND lane = turns.lane"
        )
        return self._where(f"seq IN ({first}) AND NOT EXISTS ({busy}) ORDER BY 1")

    def is_busy(self, chat: str, lane: str = "") -> bool:
        sql = f"SELECT 1 FROM turns WHERE {_among(STARTED)} AND chat = ? AND lane = ?"
        return bool(self._db.value(sql, chat, lane))

    def is_behind_started(self, turn: Turn) -> bool:
        sql = f"SELECT 1 FROM turns WHERE {_among(STARTED)} AND chat = ? AND lane = '' AND seq < ?"
        return bool(self._db.value(sql, turn.chat, turn.seq))

    def ended_behind(self, turn: Turn) -> list[Turn]:
        """The later turns of its chat's main line that ended without having started."""
        if turn.payload.lane != "":
            return []
        unstarted = "lane = '' AND started IS NULL AND finished IS NOT NULL"
        return self._where(f"chat = ? AND seq > ? AND {unstarted} ORDER BY seq", turn.chat, turn.seq)

    def last_started(self, chat: str) -> Turn | None:
        newest = "chat = ? AND started IS NOT NULL AND lane = '' ORDER BY seq DESC LIMIT 1"
        return self._first(newest, chat)

    def was_running(self, chats: Collection[str], at: float) -> bool:
        """Whether a turn ran in one of the chats at that time."""
        during = "?2 BETWEEN started AND coalesce(finished, ?2)"
        sql = f"SELECT 1 FROM turns WHERE chat {IN_LIST} AND {during} LIMIT 1"
        return bool(self._db.value(sql, to_json(list(chats)), at))

    def activity(self, bot: str) -> Activity:
        has = f"SELECT 1 FROM turns WHERE state = ? AND bot = ? AND {_GATHERED} IS NULL LIMIT 1"
        return next((state for state in Activity if self._db.value(has, state, bot)), Activity.IDLE)

    def requests_in(self, chat: str) -> set[str]:
        """The unfinished requests that have had a turn in the chat."""
        here = "SELECT 1 FROM turns other WHERE other.request = turns.request AND +other.chat = ?"
        return set(
            self._db.column(f"SELECT request FROM turns WHERE {_among(OPEN)} AND EXISTS ({here})", chat)
        )

    def open_requests(self) -> list[str]:
        """Those with an unfinished turn, newest first."""
        return self._db.column(f"SELECT id FROM turns WHERE id IN ({_OPEN_REQUESTS}) ORDER BY +seq DESC")

    def endings(self, requests: Collection[str]) -> dict[str, list[tuple[State, float | None]]]:
        """For each request, the state of each of its turns and when that ended."""
        found = defaultdict(list)
        sql = f"SELECT request, state, finished FROM turns WHERE request {IN_LIST}"
        for request, state, finished in self._db.rows(sql, to_json(list(requests))):
            found[request].append((State(state), finished))
        return found

    def count_against_limit(self, request: str) -> int:
        held = f"state = 'held' AND reason IN ('{Reason.LIMIT}', '{Reason.SHARE}')"
        sql = f"SELECT count(*) FROM turns WHERE request = ? AND kind NOT {IN_LIST} AND NOT ({held})"
        return int(self._db.value(sql, request, _UNCOUNTED))

    def attachment_ids(self) -> set[str]:
        files = "SELECT json_extract(value, '$.id') FROM turns, json_each(payload, '$.attachments')"
        answers = "SELECT json_extract(value, '$.id') FROM turns, json_each(progress, '$.answer_files')"
        unfinished = f"request IN ({_OPEN_REQUESTS})"
        return set(self._db.column(f"{files} WHERE {_HAS_FILES} UNION {answers} WHERE {unfinished}"))

    def has_any_of(self, bot: str) -> bool:
        return bool(self._db.value(f"SELECT 1 FROM turns WHERE {_OF_BOT} LIMIT 1", bot))

    def unannounced(self) -> list[Turn]:
        """Those that another process has changed."""
        return self._where("unannounced ORDER BY +seq")

    def insert(self, turn: Turn, *, announced: bool) -> Turn:
        row = _encode(turn) | {"seq": None, "unannounced": not announced}
        return replace(turn, seq=self._db.insert("turns", row))

    def save(self, before: Turn, turn: Turn) -> None:
        stored = _encode(before)
        if changes := {name: value for name, value in _encode(turn).items() if value != stored[name]}:
            assignments = ", ".join(f"{name} = ?" for name in changes)
            self._db.run(f"UPDATE turns SET {assignments} WHERE id = ?", *changes.values(), turn.id)

    def set_announced(self, id: str, announced: bool) -> None:
        self._db.run(
            "UPDATE turns SET unannounced = ?2 WHERE id = ?1 AND unannounced != ?2", id, not announced
        )

    def rename_bot(self, old: BotName, new: BotName) -> None:
        renamed_key = "'person/' || ?2 || substr(key, length(?1) + 8)"
        self._db.run(
            "UPDATE turns SET bot = ?2, chat = ?2 || substr(chat, length(?1) + 1),"
            f" key = iif(key GLOB 'person/*', {renamed_key}, key) WHERE {_OF_BOT}",
            old,
            new,
        )
        self._db.run("UPDATE turns SET author = ? WHERE author = ?", Author.of_bot(new), Author.of_bot(old))
        may_go_on = f"({_among(RETRYABLE)} OR request IN ({_OPEN_REQUESTS}))"
        for turn in self._where(f"{may_go_on} AND instr(payload, ?)", to_json(old)):
            self.save(turn, replace(turn, payload=turn.payload.renamed(old, new)))

    def erase_bot(self, bot: BotName) -> None:
        """Remove the words of the ended turns that the bot had or wrote. Their places in traces stay."""
        self._erase(f"({_OF_BOT} OR author = ?2)", bot, Author.of_bot(bot))

    def erase_chats(self, chats: Collection[str]) -> int:
        """Remove the words of the chats' ended turns, and return how many those are."""
        return self._erase(f"chat {IN_LIST}", to_json(list(chats)))

    def _erase(self, condition: str, *values: object) -> int:
        kept = "json_object('room', json_extract(payload, '$.room'), 'routine', '')"
        return self._db.run(
            f"UPDATE turns SET text = '', reply = '', erased = 1, payload = {kept}, progress = '{{}}',"
            f" detail = iif(reason IN ('{Reason.DELETED}', '{Reason.MISSING}'), detail, ''),"
            " key = iif(key GLOB 'person/*', NULL, key)"
            f" WHERE {condition} AND NOT {_among(OPEN)}",
            *values,
        )

    def is_erased(self, id: str) -> bool:
        return bool(self._db.value("SELECT erased FROM turns WHERE id = ?", id))

    def newest_requests(self, limit: int) -> list[str]:
        sql = "SELECT id FROM turns WHERE parent IS NULL AND NOT erased ORDER BY seq DESC LIMIT ?"
        return self._db.column(sql, limit)

    def expired_requests(self, kept: int, limit: int) -> list[str]:
        """Ended requests that began before the newest `kept` turns. One in a lane of its own is left out."""
        recent = "(SELECT max(seq) FROM turns) - ?1"
        alive = f"SELECT 1 FROM turns other WHERE request = turns.id AND ({_among(OPEN)} OR seq > {recent})"
        old = f"seq <= {recent} AND +parent IS NULL AND coalesce(lane, '') = '' AND NOT EXISTS ({alive})"
        return self._db.column(f"SELECT id FROM turns WHERE {old} LIMIT ?2", kept, limit)

    def delete_requests(self, requests: Collection[str]) -> list[str]:
        """Returns the ids of their turns."""
        ids = list(self.ids_in_requests(requests))
        self._db.run(f"DELETE FROM turns WHERE id {IN_LIST}", to_json(ids))
        return ids
