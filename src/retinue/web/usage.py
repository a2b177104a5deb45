"""What the bots have spent, summed as the chart and its table show it."""

from __future__ import annotations

import datetime
from collections import defaultdict
from dataclasses import dataclass
from typing import Annotated, Final

from fastapi import APIRouter, Query

from ..store.settings import Settings
from ..turns.spending import DailyUsage, Spending, Split

_SPLIT: Final = ("fresh", "cached", "output", "estimated")
_COLOURS = 6  # The bots that spent less than these share one more.


@dataclass(frozen=True)
class Sum(Split):
    tokens: int
    calls: int
    cost: float | None  # Of the days whose prices are all known.
    unknown: bool  # There are other days.

    @classmethod
    def of(cls, rows: list[DailyUsage]) -> Sum:
        known = [row["cost"] for row in rows if row["cost"] is not None]
        tokens, calls = sum(row["tokens"] for row in rows), sum(row["calls"] for row in rows)
        split = {name: sum(row[name] for row in rows) for name in _SPLIT}
        return cls(tokens, calls, sum(known) if known else None, len(known) < len(rows), **split)


@dataclass(frozen=True)
class BotSum(Sum):
    bot: str
    colour: int


@dataclass(frozen=True)
class Column:
    day: str
    tokens: list[int]  # By colour.


@dataclass(frozen=True)
class UsageReport:
    total: Sum
    days: list[Column]
    bots: list[BotSum]


def _by_bot(rows: list[DailyUsage]) -> list[tuple[str, Sum]]:
    groups = defaultdict(list)
    for row in rows:
        groups[row["bot"]].append(row)
    return sorted(((bot, Sum.of(own)) for bot, own in groups.items()), key=lambda pair: -pair[1].tokens)


def report(rows: list[DailyUsage], days: list[str], day: str) -> UsageReport:
    """Each day's tokens by colour, and each bot's totals for one `day` or for all."""
    rows = [row for row in rows if days[0] <= row["day"] <= days[-1]]
    sums = _by_bot(rows)
    colours = {bot: min(place, _COLOURS) for place, (bot, _) in enumerate(sums)}
    columns = {one: [0] * (_COLOURS + 1) for one in days}
    for row in rows:
        columns[row["day"]][colours[row["bot"]]] += row["tokens"]
    if day:
        sums = _by_bot([row for row in rows if row["day"] == day])
    bots = [BotSum(**vars(total), bot=bot, colour=colours[bot]) for bot, total in sums]
    return UsageReport(Sum.of(rows), [Column(*column) for column in columns.items()], bots)


def add_routes(api: APIRouter, spending: Spending, settings: Settings) -> None:
    @api.get("/usage")
    async def show_usage_report(days: Annotated[int, Query(ge=1, le=366)], day: str = "") -> UsageReport:
        """The days are the owner's."""
        dates = [str(settings.today() - datetime.timedelta(ago)) for ago in reversed(range(days))]
        return report(spending.usage(days), dates, day)
