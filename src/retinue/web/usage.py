"""What the bots have spent, summed as the chart and its table show it."""

from __future__ import annotations

import datetime
from collections import defaultdict
from typing import Annotated

from fastapi import APIRouter, Query

from ..api.callers import TheTeam
from ..store.database import Row
from ..turns.traces import usage

router = APIRouter()
_COLOURS = 6  # The bots that spent less than these share one more.


def _total(rows: list[Row]) -> Row:
    """`cost` is of the days whose prices are all known, and `unknown` says that there are others."""
    known = [row["cost"] for row in rows if row["cost"] is not None]
    counts = {name: sum(row[name] for row in rows) for name in ("tokens", "calls")}
    return counts | {"cost": sum(known) if known else None, "unknown": len(known) < len(rows)}


def _by_bot(rows: list[Row]) -> list[Row]:
    groups = defaultdict(list)
    for row in rows:
        groups[row["bot"]].append(row)
    return sorted(({"bot": bot} | _total(own) for bot, own in groups.items()), key=lambda row: -row["tokens"])


def report(rows: list[Row], days: list[str], day: str) -> Row:
    """Each day's tokens by colour, and each bot's totals for one `day` or for all."""
    rows = [row for row in rows if days[0] <= row["day"] <= days[-1]]
    bots = _by_bot(rows)
    colours = {row["bot"]: min(place, _COLOURS) for place, row in enumerate(bots)}
    columns = {one: [0] * (_COLOURS + 1) for one in days}
    for row in rows:
        columns[row["day"]][colours[row["bot"]]] += row["tokens"]
    if day:
        bots = _by_bot([row for row in rows if row["day"] == day])
    return {
        "total": _total(rows),
        "days": [{"day": one, "tokens": tokens} for one, tokens in columns.items()],
        "bots": [row | {"colour": colours[row["bot"]]} for row in bots],
    }


@router.get("/usage")
async def show(team: TheTeam, days: Annotated[int, Query(ge=1, le=366)], day: str = "") -> Row:
    """The days are the server's."""
    dates = [str(datetime.date.today() - datetime.timedelta(ago)) for ago in reversed(range(days))]
    return report(usage(team.core, days), dates, day)
