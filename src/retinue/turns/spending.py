"""The record of every model call: its tokens, and its cost at Hermes' or the owner's price."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, fields, replace
from datetime import timedelta
from typing import cast

from typing_extensions import TypedDict

from ..identifiers import BotName
from ..store.database import IN_LIST, Database, to_json
from ..store.events import Events, EventType, Signal
from ..store.settings import Settings
from ..store.tables import parse
from .turn import Trust, Turn

COUNTS = ("tokens", "calls", "fresh", "cached", "output", "estimated")
_SUMS = ", ".join(f"coalesce(sum({count}), 0) AS {count}" for count in COUNTS)
# A sum with one unknown price in it is unknown.
_TOTALS = f"{_SUMS}, CASE WHEN count(cost) = count(*) THEN sum(cost) END AS cost"
_AT_OWNERS_PRICE = (
    "UPDATE spending SET cost = (SELECT (fresh * price.input + spending.cached * price.cached"
    " + spending.output * price.output) / 1e6 FROM prices price WHERE model = unpriced_model)"
)


@dataclass(frozen=True, kw_only=True)
class Split:
    """What some tokens were. It is all zero for a call of which only the sum is known."""

    fresh: int = 0  # Input that the provider's cache did not hold, including what was written to it.
    cached: int = 0
    output: int = 0  # Including reasoning.
    estimated: int = 0  # How many of all these the provider did not report.


NO_SPLIT = Split()


@dataclass(frozen=True, kw_only=True)
class Totals(Split):
    """What some model calls took together. A `cost` of None is unknown."""

    tokens: int = 0
    calls: int = 0
    cost: float | None = None


NOTHING_SPENT = Totals()


class DailyUsage(TypedDict):
    """A bot's totals on one day. It is no data class, because a report takes thousands."""

    day: str
    bot: str
    tokens: int
    calls: int
    fresh: int
    cached: int
    output: int
    estimated: int
    cost: float | None


@dataclass(frozen=True)
class ModelCall(Split):
    bot: BotName
    day: str
    request: str
    turn: str
    watched: bool  # It answered the owner's own message.
    tokens: int
    cost: float | None


@dataclass(frozen=True)
class Price:
    """The owner's price for a model that Hermes has none for, in dollars for a million tokens."""

    model: str
    input: float
    cached: float
    output: float


SPENT = EventType[ModelCall]("spent")
PRICE_CHANGED = Signal[str]()  # With the model's name.


def is_watched(turn: Turn) -> bool:
    """Whether the turn answers the owner's own message."""
    return turn.origin.trust is Trust.OWNER


class Spending:
    def __init__(self, db: Database, events: Events, settings: Settings) -> None:
        self._db, self._events, self._settings = db, events, settings

    def _today(self) -> str:
        return str(self._settings.today())

    def record(
        self, turn: Turn, tokens: int, cost: float | None, split: Split = NO_SPLIT, model: str = ""
    ) -> None:
        call = ModelCall(
            turn.bot, self._today(), turn.request, turn.id, is_watched(turn), tokens, cost, **vars(split)
        )
        unpriced_model = model if model and cost is None else None
        with self._db.transaction():
            seq = self._db.insert("spending", vars(call) | {"unpriced_model": unpriced_model})
            if unpriced_model:
                self._db.run(f"{_AT_OWNERS_PRICE} WHERE seq = ?", seq)
                call = replace(call, cost=self._db.value("SELECT cost FROM spending WHERE seq = ?", seq))
            self._events.emit(SPENT, call)

    def of_request(self, request: str) -> Totals:
        return Totals(**self._db.rows(f"SELECT {_TOTALS} FROM spending WHERE request = ?", request)[0])

    def _grouped(self, column: str, requests: Collection[str]) -> dict[str, Totals]:
        sql = f"SELECT {column}, {_TOTALS} FROM spending WHERE request {IN_LIST} GROUP BY {column}"
        rows = self._db.rows(sql, to_json(list(requests)))
        return {id: Totals(cost=cost, **dict(zip(COUNTS, counts, strict=True))) for id, *counts, cost in rows}

    def by_turn(self, request: str) -> dict[str, Totals]:
        return self._grouped("turn", [request])

    def by_request(self, requests: Collection[str]) -> dict[str, Totals]:
        return self._grouped("request", requests)

    def calls_of(self, request: str) -> dict[int, ModelCall]:
        """Each model call of the request, by a number that grows with every call."""
        columns = ", ".join(field.name for field in fields(ModelCall))
        rows = self._db.rows(f"SELECT seq, {columns} FROM spending WHERE request = ? AND turn != ''", request)
        return {row["seq"]: parse(ModelCall, dict(row)) for row in rows}

    def usage(self, days: int) -> list[DailyUsage]:
        """The totals for each bot on each of the last days."""
        since = str(self._settings.today() - timedelta(days - 1))
        sql = f"SELECT day, bot, {_TOTALS} FROM spending WHERE day >= ? GROUP BY day, bot"
        names = ("day", "bot", *COUNTS, "cost")
        return [cast(DailyUsage, dict(zip(names, row, strict=True))) for row in self._db.rows(sql, since)]

    def prices(self) -> list[Price]:
        return [Price(**row) for row in self._db.rows("SELECT * FROM prices ORDER BY model")]

    def unpriced_models(self) -> list[str]:
        """The models that have been used and have a price neither from Hermes nor from the owner."""
        unpriced = "cost IS NULL AND unpriced_model IS NOT NULL"
        return self._db.column(f"SELECT DISTINCT unpriced_model FROM spending WHERE {unpriced} ORDER BY 1")

    def set_price(self, model: str, price: Price | None) -> None:
        """Set or remove the owner's price. It holds for the model's earlier calls too."""
        with self._db.transaction():
            self._db.run("DELETE FROM prices WHERE model = ?", model)
            if price:
                self._db.insert("prices", vars(price))
            self._db.run(f"{_AT_OWNERS_PRICE} WHERE unpriced_model = ?", model)
            self._events.emit(PRICE_CHANGED, model)

    def newest_call(self) -> int:
        """The number of the newest model call, or 0."""
        return int(self._db.value("SELECT coalesce(max(seq), 0) FROM spending"))

    def after(self, call: int, condition: str, *values: object) -> tuple[float, float]:
        """The tokens and the known cost of the later model calls that meet the condition."""
        sql = f"SELECT total(tokens), total(cost) FROM spending WHERE {condition} AND seq > ?"
        [(tokens, usd)] = self._db.rows(sql, *values, call)
        return tokens, usd

    def rename_bot(self, old: str, new: str) -> None:
        self._db.run("UPDATE spending SET bot = ? WHERE bot = ?", new, old)

    def detach(self, requests: Collection[str]) -> None:
        """Keep the calls of requests that are being deleted only as part of each day's totals."""
        ids = to_json(list(requests))
        self._db.run(f"UPDATE spending SET request = NULL, turn = NULL WHERE request {IN_LIST}", ids)
        # Today's calls stay apart, because a grant counts from one of them on.
        past, group = (
            "request IS NULL AND day < ?1",
            "bot, day, watched, cost IS NULL, coalesce(unpriced_model, '')",
        )
        newest = self.newest_call()
        several = (
            f"({group}) IN (SELECT {group} FROM spending WHERE {past} GROUP BY {group} HAVING count(*) > 1)"
        )
        self._db.run(
            f"INSERT INTO spending (bot, day, watched, unpriced_model, {', '.join(COUNTS)}, cost)"
            f" SELECT bot, day, watched, unpriced_model, {_TOTALS} FROM spending"
            f" WHERE {past} AND {several} GROUP BY {group}",
            self._today(),
        )
        self._db.run(f"DELETE FROM spending WHERE {past} AND seq <= ?2 AND {several}", self._today(), newest)
