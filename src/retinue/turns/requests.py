"""A request is all that one message causes. It has one limit on hops and one on turns, on any machines.

A machine that sends a turn away lends some of the request's turns along with it, lends more when those run
out, and gets back what was not used. So branches that run at the same time cannot spend the same turns.
"""

from __future__ import annotations

from ..store.database import Database, Row
from ..store.settings import Settings
from .turn import OUTGOING, REMOTE, Turn

# Why a turn is held. `share` needs nobody: it ends when another machine lends turns, or returns them.
HOLDS = {
    "limit": "This request has reached its limit on bot messages. Continue lets it go on.",
    "share": "Another machine has the rest of this request's turns. It goes on when some come from there.",
}
_COUNTS = f"""
    SELECT *, (
        SELECT count(*) FROM turns WHERE request = ?1 AND kind NOT IN {REMOTE, OUTGOING}
        AND NOT (state = 'held' AND reason IN {tuple(HOLDS)})
    ) AS turns, (SELECT coalesce(sum(lent), 0) FROM loans WHERE request = ?1) AS lent,
    EXISTS (SELECT 1 FROM loans WHERE request = ?1 AND used < lent) AS may_return
    FROM requests WHERE id = ?1
"""


class Requests:
    def __init__(self, db: Database, settings: Settings) -> None:
        self._db, self._settings = db, settings

    def begin(self, id: str, now: float, hops_left: int | None, turns_left: int | None) -> int:
        """Returns the hops of the request's first turn. The stricter machine's limits hold."""
        share = None if turns_left is None else turns_left + 1
        self._db.insert("requests", {"id": id, "created": now, "share": share})
        return 0 if hops_left is None else max(0, self._settings.now.max_hops - hops_left)

    def _row(self, id: str) -> Row:
        return self._db.row("SELECT * FROM requests WHERE id = ?", id) or {}

    def is_stopped(self, id: str) -> bool:
        return bool(self._row(id).get("stopped"))

    def stop(self, id: str) -> None:
        self._db.update("requests", id, {"stopped": 1})

    def allowances(self, id: str) -> int:
        """How often the limits have been lifted, plus one."""
        return int(self._row(id)["allowances"])

    def allow_again(self, id: str, *, past_share: bool) -> None:
        more = self._settings.now.max_turns * past_share
        self._db.run(
            "UPDATE requests SET allowances = allowances + 1, share = share + ? WHERE id = ?", more, id
        )

    def share(self, id: str) -> int | None:
        return self._row(id).get("share")

    def widen_share(self, id: str, share: int) -> None:
        self._db.run("UPDATE requests SET share = max(share, ?) WHERE id = ?", share, id)

    def hops_left(self, id: str, hops: int) -> int:
        return self._settings.now.max_hops * self.allowances(id) - hops

    def _free(self, id: str) -> tuple[int, str]:
        """How many more turns the request may have here, and what holds the one after those."""
        row = self._db.rows(_COUNTS, id)[0]
        limit, taken = self._settings.now.max_turns * row["allowances"], row["turns"] + row["lent"]
        if row["share"] is not None and row["share"] < limit:
            return row["share"] - taken, "share"
        return limit - taken, "share" if row["may_return"] else "limit"

    def hold(self, id: str, hops: int = 0) -> str | None:
        """Which of the `HOLDS` keeps one more turn back, if any."""
        if self.hops_left(id, hops) < 0:
            return "limit"
        free, reason = self._free(id)
        return None if free > 0 else reason

    def lent(self, turn: Turn) -> int:
        return int(self._db.scalar("SELECT lent FROM loans WHERE turn = ?", turn.id) or 0)

    def lend(self, turn: Turn, at_least: int = 0) -> int:
        """Set half of the free turns aside for what this one causes elsewhere. Returns its whole loan."""
        free = max(0, self._free(turn.request)[0])
        self._db.run(
            "INSERT INTO loans VALUES (?1, ?2, ?3, 0) ON CONFLICT DO UPDATE SET lent = lent + ?3",
            turn.id,
            turn.request,
            min(free, max(at_least, free // 2)),
        )
        return self.lent(turn)

    def account(self, turn: Turn, used: int, *, closed: bool) -> None:
        """Note how much of a loan has been used. What is left of a `closed` one is free again."""
        self._db.run(
            "UPDATE loans SET used = ?2, lent = iif(?3, min(lent, ?2), lent)"
            " WHERE turn = ?1 AND (used != ?2 OR ?3)",
            turn.id,
            used,
            closed,
        )
