"""What bots have spent, and whether they may spend more."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from ..store.database import Database, Row
from ..store.events import Events
from ..store.settings import Settings

# A sum with one unknown price in it is unknown.
TOTALS = (
    "coalesce(sum(tokens), 0) AS tokens, count(*) AS calls,"
    " CASE WHEN count(cost) = count(*) THEN sum(cost) END AS cost"
)


def today() -> str:
    return time.strftime("%Y-%m-%d")


@dataclass(frozen=True)
class Spender:
    bot: str
    request: str | None = None
    turn: str | None = None
    watched: bool = False  # The person asked for it directly.


@dataclass(frozen=True)
class _Budget:
    scope: str
    label: str
    condition: str
    values: tuple[str, ...]
    tokens: int | None
    usd: float | None = None


class Budgets:
    """Events: `spent` for each model call, and `budget` when more may be spent than before."""

    def __init__(self, db: Database, events: Events, settings: Settings) -> None:
        self._db, self._events, self._settings = db, events, settings

    def record(self, spender: Spender, tokens: int, cost: float | None) -> None:
        row = vars(spender) | {"day": today(), "tokens": tokens, "cost": cost}
        with self._db.transaction():
            self._db.insert("spending", row)
            self._events.emit("spent", row)

    def daily(self, bot: str) -> Row:
        own = self._db.row("SELECT tokens, usd FROM budgets WHERE bot = ?", bot)
        return own or {"tokens": self._settings.now.daily_tokens, "usd": self._settings.now.daily_usd}

    def own(self) -> list[Row]:
        return self._db.rows("SELECT * FROM budgets ORDER BY bot")

    def set_daily(self, bot: str, tokens: int | None, usd: float | None) -> None:
        """With neither, the bot goes back to the settings' budget."""
        with self._db.transaction():
            self._db.run("DELETE FROM budgets WHERE bot = ?", bot)
            if tokens or usd:
                self._db.insert("budgets", {"bot": bot, "tokens": tokens, "usd": usd})
            self._events.emit("budget", {"bot": bot})

    def _budgets(self, spender: Spender) -> Iterator[_Budget]:
        now, day, daily = self._settings.now, today(), self.daily(spender.bot)
        scopes: list[tuple[_Budget, int]] = [
            (
                _Budget(
                    f"{spender.bot}/{day}",
                    f"{spender.bot} today",
                    "day = ? AND bot = ?",
                    (day, spender.bot),
                    **daily,
                ),
                now.unwatched_daily_tokens,
            )
        ]
        if request := spender.request:
            budget = _Budget(
                request, "this request", "request = ?", (request,), now.request_tokens, now.request_usd
            )
            scopes.append((budget, now.unwatched_request_tokens))
        for budget, default in scopes:
            if budget.tokens or budget.usd:
                yield budget
            if not budget.tokens and not spender.watched:
                yield _Budget(
                    budget.scope, budget.label, f"{budget.condition} AND NOT watched", budget.values, default
                )

    def _spent(self, spender: Spender) -> Iterator[tuple[_Budget, str]]:
        for budget in self._budgets(spender):
            used = self._db.rows(
                f"SELECT total(tokens) AS tokens, total(cost) AS usd FROM spending WHERE {budget.condition}"
                " AND seq > coalesce((SELECT seq FROM grants WHERE scope = ?), 0)",
                *budget.values,
                budget.scope,
            )[0]
            if budget.tokens and used["tokens"] >= budget.tokens:
                yield budget, f"{budget.tokens:,} tokens"
            elif budget.usd and used["usd"] >= budget.usd:
                yield budget, f"${budget.usd:g}"

    def exceeded(self, spender: Spender) -> str | None:
        """Why no model call may be made, or None."""
        for budget, amount in self._spent(spender):
            return f"The budget of {amount} for {budget.label} is spent. Continue allows as much again."
        return None

    def grant(self, spender: Spender) -> None:
        """Start the spent budgets afresh. Only the owner may."""
        with self._db.transaction():
            seq = self._db.scalar("SELECT coalesce(max(seq), 0) FROM spending")
            for budget, _ in list(self._spent(spender)):
                self._db.insert("grants", {"scope": budget.scope, "seq": seq}, replace=True)
            self._events.emit("budget", {"bot": spender.bot})

    def on_change(self, listener: Callable[[], object]) -> None:
        """Call it after each commit that may have lifted a budget."""
        for type in ("budget", "settings"):
            self._events.on(type, lambda _: self._db.after_commit(listener))
