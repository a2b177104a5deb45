"""When a schedule, in the form that Hermes stores, comes due."""

from __future__ import annotations

import itertools
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from croniter import croniter  # type: ignore[import-untyped]

Schedule = dict[str, Any]
MOST_COUNTED = 1000
_GRACE_SECONDS = 120
# A clock that is set back by less than this repeats no run.
_SMALL_CORRECTION_SECONDS = 900


def _days(fields: str, start: date) -> Iterator[date]:
    """The days that cron's last three fields name. Past a month's end, croniter can skip a 1st."""
    while True:
        days = croniter(f"0 0 {fields}", datetime(start.year, start.month, start.day) - timedelta(minutes=1))
        end = (start.replace(day=28) + timedelta(4)).replace(day=1)
        while (day := days.get_next(datetime).date()) < end:
            yield day
        start = end


def _cron_times(expression: str, zone: ZoneInfo | None, moment: float) -> Iterator[float]:
    """By the wall clock, from a little before `moment` on, so that 9:00 stays 9:00 when the clocks change."""
    fields = expression.split()
    minutes, hours = (
        range(count) if "*" in values else values
        for values, count in zip(croniter.expand(expression)[0], (60, 24), strict=False)
    )
    # A step goes on through an hour that repeats. A time of day comes once.
    is_step = fields[0].startswith("*") or len(hours) == 24
    for day in _days(" ".join(fields[2:5]), datetime.fromtimestamp(moment - 7200, zone).date()):
        found = set()
        for hour, minute in itertools.product(hours, minutes):
            wall = datetime(day.year, day.month, day.day, hour, minute, tzinfo=zone)
            found.add(first := wall.timestamp())
            if is_step:
                found.add(max(first, wall.replace(fold=1).timestamp()))
        yield from sorted(found)


def skips_months(schedule: Schedule) -> bool:
    """Whether it names a day of each month that some months do not have."""
    return schedule["kind"] == "cron" and bool(
        re.fullmatch(r"\S+ \S+ (\d+,)*(29|30|31) \* \S+", schedule["expr"])
    )


def after(
    schedule: Schedule, zone: ZoneInfo | None, moment: float, anchor: float | None = None
) -> Iterator[float]:
    """The due times later than `moment`. An interval counts from `anchor`, or else from `moment`."""
    # A schedule that was mangled by hand, or names 30 February, never comes due.
    with suppress(KeyError, TypeError, ValueError):
        if schedule["kind"] == "interval" and (step := 60 * schedule["minutes"]) > 0:
            anchor = moment if anchor is None else anchor
            yield from itertools.count(anchor + step * (1 + (moment - anchor) // step), step)
        elif schedule["kind"] == "once":
            if (at := datetime.fromisoformat(schedule["run_at"]).timestamp()) > moment:
                yield at
        elif schedule["kind"] == "cron":
            for at in _cron_times(schedule["expr"], zone, moment):
                if at > moment:
                    yield (moment := at)


def upcoming(schedule: Schedule, zone: ZoneInfo | None, first: float | None) -> list[float]:
    if first is None or schedule.get("webhook"):
        return []
    return [first, *itertools.islice(after(schedule, zone, first), 2)]


def is_too_late(schedule: Schedule, zone: ZoneInfo | None, due: float | None) -> bool:
    """Whether `due` is later than the schedule's next time, as it is once the clock has been set back."""
    if due is None or schedule.get("kind") == "once":
        return False
    return due > next(after(schedule, zone, time.time() + _SMALL_CORRECTION_SECONDS), due)


def missed(schedule: Schedule, zone: ZoneInfo | None, due: float, now: float) -> int:
    """How many times from `due` on have passed, not counting one that a run now would still meet."""
    later = itertools.takewhile(lambda at: at <= now, after(schedule, zone, due))
    passed = [due, *itertools.islice(later, MOST_COUNTED - 1)]
    return len(passed) - (now - passed[-1] <= _GRACE_SECONDS)
