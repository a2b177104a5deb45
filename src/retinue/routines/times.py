"""When a schedule, in the form that Hermes stores, comes due."""

from __future__ import annotations

import itertools
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from croniter import croniter  # type: ignore[import-untyped]

Schedule = dict[str, Any]
MOST_COUNTED = 1000
_GRACE_SECONDS = 120
# A clock that is set back by less than this repeats no run.
_SMALL_CORRECTION_SECONDS = 900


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
            # By the wall clock, so that 9:00 stays 9:00 when the clocks change.
            walls = croniter(schedule["expr"], datetime.fromtimestamp(moment, zone).replace(tzinfo=None))
            while True:
                if (at := walls.get_next(datetime).replace(tzinfo=zone).timestamp()) > moment:
                    yield (moment := at)


def upcoming(schedule: Schedule, zone: ZoneInfo | None, first: float | None) -> list[float]:
    return [] if first is None else [first, *itertools.islice(after(schedule, zone, first), 2)]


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
