"""Whether a bot may spend more: its budgets, and the owner's grants to go on past them."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from ..store.database import IN_LIST, Database, to_json
from ..store.events import Events, EventType
from ..store.settings import Settings
from .spending import PRICE_CHANGED, Spending, is_watched
from .turn import Turn


@dataclass(frozen=True)
class DailyBudget:
    tokens: int | None
    usd: float | None


@dataclass(frozen=True)
class BotBudget(DailyBudget):
    """A bot's own daily budget, in place of the one in the settings."""

    bot: str


@dataclass(frozen=True)
class BudgetChange:
    bot: str  # Empty if a price has changed.


@dataclass(frozen=True)
class SpentBudget:
    """A budget that allows no further model call."""

    scope: str
    label: str
    amount: str

    @property
    def cause(self) -> str:
        return f"The budget of {self.amount} for {self.label} is spent."

    def __str__(self) -> str:
        return f"{self.cause} Choose Continue to allow another {self.amount}."


@dataclass(frozen=True)
class _Scope:
    """The model calls that count against a budget, as a condition on the table `spending`."""

    name: str
    label: str
    condition: str
    values: tuple[str, ...]


BUDGET_CHANGED = EventType[BudgetChange]("budget")


class Budgets:
    def __init__(self, db: Database, events: Events, settings: Settings, spending: Spending) -> None:
        self._db, self._events, self._settings, self._spending = db, events, settings, spending
        events.on(PRICE_CHANGED, lambda _: events.emit(BUDGET_CHANGED, BudgetChange("")))

    def _today(self) -> str:
        return str(self._settings.today())

    def daily(self, bot: str) -> DailyBudget:
        own = self._db.rows("SELECT tokens, usd FROM budgets WHERE bot = ?", bot)
        now = self._settings.now
        return DailyBudget(*own[0]) if own else DailyBudget(now.daily_tokens, now.daily_usd)

    def has_own(self, bot: str) -> bool:
        return bool(self._db.value("SELECT 1 FROM budgets WHERE bot = ?", bot))

    def own(self) -> list[BotBudget]:
        return [BotBudget(**row) for row in self._db.rows("SELECT * FROM budgets ORDER BY bot")]

    def set_daily(self, bot: str, tokens: int | None, usd: float | None) -> None:
        """Give a bot a budget of its own. With neither amount, it goes back to the one in the settings."""
        with self._db.transaction():
            self._db.run("DELETE FROM budgets WHERE bot = ?", bot)
            if tokens or usd:
                self._db.insert("budgets", {"bot": bot, "tokens": tokens, "usd": usd})
            self._events.emit(BUDGET_CHANGED, BudgetChange(bot))

    def _spent(self, turn: Turn) -> Iterator[SpentBudget]:
        now, day = self._settings.now, self._today()
        of_day = _Scope(f"{turn.bot}/{day}", f"{turn.bot} today", "day = ? AND bot = ?", (day, turn.bot))
        of_request = _Scope(turn.request, "this request", "request = ?", (turn.request,))
        for scope, budget, unwatched_tokens in (
            (of_day, self.daily(turn.bot), now.unwatched_daily_tokens),
            (of_request, DailyBudget(now.request_tokens, now.request_usd), now.unwatched_request_tokens),
        ):
            if budget.tokens or budget.usd:
                yield from self._check(scope, "1", budget)
            if not budget.tokens and not is_watched(turn):
                yield from self._check(scope, "NOT watched", DailyBudget(unwatched_tokens, None))

    def _check(self, scope: _Scope, counted: str, budget: DailyBudget) -> Iterator[SpentBudget]:
        granted = self._db.value("SELECT seq FROM grants WHERE scope = ?", scope.name) or 0
        tokens, usd = self._spending.after(granted, f"{scope.condition} AND {counted}", *scope.values)
        if budget.tokens and tokens >= budget.tokens:
            yield SpentBudget(scope.name, scope.label, f"{budget.tokens:,} tokens")
        elif budget.usd and usd >= budget.usd:
            yield SpentBudget(scope.name, scope.label, f"${budget.usd:g}")

    def limits(self, turn: Turn) -> bool:
        """Whether the turn is under any budget. What the owner does not watch always is."""
        now, daily = self._settings.now, self.daily(turn.bot)
        return not is_watched(turn) or any([daily.tokens, daily.usd, now.request_tokens, now.request_usd])

    def exceeded(self, turn: Turn) -> SpentBudget | None:
        """The budget that keeps the turn from making a model call, if there is one."""
        return next(self._spent(turn), None)

    def grant(self, turn: Turn) -> None:
        """Start the turn's spent budgets afresh. Only the owner may."""
        with self._db.transaction():
            seq = self._spending.newest_call()
            for budget in list(self._spent(turn)):
                self._db.insert("grants", {"scope": budget.scope, "seq": seq}, replace=True)
            self._events.emit(BUDGET_CHANGED, BudgetChange(turn.bot))

    def rename_bot(self, old: str, new: str) -> None:
        self._db.run("UPDATE OR REPLACE budgets SET bot = ? WHERE bot = ?", new, old)
        renamed = "?2 || substr(scope, length(?1) + 1)"
        self._db.run(f"UPDATE OR REPLACE grants SET scope = {renamed} WHERE scope GLOB ?1 || '/*'", old, new)

    def erase_bot(self, bot: str) -> None:
        self._db.run("DELETE FROM budgets WHERE bot = ?", bot)
        self._db.run("DELETE FROM grants WHERE scope GLOB ? || '/*'", bot)

    def delete_grants(self, requests: Collection[str]) -> None:
        """Delete the grants of these requests, and those of past days."""
        self._db.run(f"DELETE FROM grants WHERE scope {IN_LIST}", to_json(list(requests)))
        self._db.run("DELETE FROM grants WHERE scope GLOB '*/*' AND scope NOT GLOB '*/' || ?", self._today())
