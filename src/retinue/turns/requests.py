"""A request is all that one message causes. It has one limit on hops and one on turns, on any machines.

A machine that sends a turn away reserves some of the request's turns for it, reserves more when those run
out, and gets back what was not used. So branches that run at the same time cannot spend the same turns.
"""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from ..store.database import IN_LIST, Database, to_json
from ..store.settings import Settings
from .states import Reason
from .table import Turns
from .turn import Turn

# Why a turn is held. A share needs nobody: the hold ends when another machine gives turns, or returns them.
HOLDS = {
    Reason.LIMIT: (
        "This request has reached its limit on bot messages. Choose Continue to allow another {turns} turns."
    ),
    Reason.SHARE: (
        "The remaining turns that this request may run are reserved on another machine. It "
        "resumes when that machine frees some."
    ),
}


@dataclass(frozen=True)
class Allowance:
    """What a request from another machine has left of that machine's limits. None is no limit."""

    hops: int | None = None
    turns: int | None = None


class Requests:
    def __init__(self, db: Database, settings: Settings, turns: Turns) -> None:
        self._db, self._settings, self._turns = db, settings, turns

    def begin(self, id: str, now: float, left: Allowance | None) -> int:
        """Record a request, and return the hops of its first turn. The stricter machine's limits hold."""
        left = left or Allowance()
        share = None if left.turns is None else left.turns + 1
        self._db.insert("requests", {"id": id, "created": now, "share": share})
        return 0 if left.hops is None else max(0, self._settings.now.max_hops - left.hops)

    def is_stopped(self, id: str) -> bool:
        return bool(self._db.value("SELECT stopped FROM requests WHERE id = ?", id))

    def stop(self, id: str) -> None:
        self._db.run("UPDATE requests SET stopped = 1 WHERE id = ?", id)

    def allowances(self, id: str) -> int:
        """How often the limits have been lifted, plus one."""
        return int(self._db.value("SELECT allowances FROM requests WHERE id = ?", id) or 1)

    def allow_again(self, id: str, *, past_share: bool) -> None:
        more = self._settings.now.max_turns * past_share
        self._db.run(
            "UPDATE requests SET allowances = allowances + 1, share = share + ? WHERE id = ?", more, id
        )

    def share(self, id: str) -> int | None:
        """How many turns the machine that began the request lets it have here."""
        share: int | None = self._db.value("SELECT share FROM requests WHERE id = ?", id)
        return share

    def widen_share(self, id: str, share: int) -> None:
        self._db.run("UPDATE requests SET share = max(share, ?) WHERE id = ?", share, id)

    def hops_left(self, id: str, hops: int) -> int:
        return self._settings.now.max_hops * self.allowances(id) - hops

    def _free(self, id: str) -> tuple[int, Reason]:
        """How many more turns the request may have here, and what holds the one after those."""
        sql = "SELECT total(reserved), max(used < reserved) FROM reservations WHERE request = ?"
        [(reserved, may_return)] = self._db.rows(sql, id)
        limit, share = self._settings.now.max_turns * self.allowances(id), self.share(id)
        taken = self._turns.count_against_limit(id) + int(reserved)
        if share is not None and share < limit:
            return share - taken, Reason.SHARE
        return limit - taken, Reason.SHARE if may_return else Reason.LIMIT

    def hold(self, id: str, hops: int = 0) -> Reason | None:
        """Which of the `HOLDS` keeps one more turn back, if any."""
        if self.hops_left(id, hops) < 0:
            return Reason.LIMIT
        free, reason = self._free(id)
        return None if free > 0 else reason

    def describe(self, hold: Reason) -> str:
        return HOLDS[hold].format(turns=self._settings.now.max_turns)

    def reserved(self, turn: Turn) -> int:
        return int(self._db.value("SELECT reserved FROM reservations WHERE turn = ?", turn.id) or 0)

    def reserve(self, turn: Turn, at_least: int = 0) -> int:
        """Set half of the free turns aside for what this one causes elsewhere, and return all that it has."""
        free = max(0, self._free(turn.request)[0])
        self._db.run(
            "INSERT INTO reservations VALUES (?1, ?2, ?3, 0)"
            " ON CONFLICT DO UPDATE SET reserved = reserved + ?3",
            turn.id,
            turn.request,
            min(free, max(at_least, free // 2)),
        )
        return self.reserved(turn)

    def note_used(self, turn: Turn, used: int, *, final: bool) -> None:
        """Note how many reserved turns have been used. If that is `final`, the rest are free again."""
        self._db.run(
            "UPDATE reservations SET used = ?2, reserved = iif(?3, min(reserved, ?2), reserved)"
            " WHERE turn = ?1 AND (used != ?2 OR ?3)",
            turn.id,
            used,
            final,
        )

    def delete(self, ids: Collection[str]) -> None:
        self._db.run(f"DELETE FROM requests WHERE id {IN_LIST}", to_json(list(ids)))
        self._db.run(f"DELETE FROM reservations WHERE request {IN_LIST}", to_json(list(ids)))
