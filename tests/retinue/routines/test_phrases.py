import itertools
from contextlib import suppress
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from retinue.errors import RetinueError
from retinue.routines import times
from retinue.routines.phrases import read

BERLIN = ZoneInfo("Europe/Berlin")
NOW = datetime(2027, 3, 24, 12, tzinfo=BERLIN)  # A Wednesday, four days before the clocks go forward.

MEANINGS = {
    "0 9 * * 1,2,3,4,5": [
        "every weekday at 9am",
        "  Every  Weekday at 9 A.M. ",
        "“weekdays 9:00”",
        "Mon–Fri at 09:00",
        "9am every weekday",
        "monday to friday at nine o'clock",
        "every\u00a0weekday at ９am",
    ],
    "0 19 * * *": ["every evening at 7", "daily at 19:00", "each day at 7pm.", "once a day at 7 p.m."],
    "0 0 * * *": ["every day at midnight", "every night at 12", "@daily"],
    "0 2 * * *": ["nightly at 2", "every day at 02:00", "every day at 2h00"],
    "0 12 * * 0,6": ["weekends at noon", "every sat & sun at 12pm"],
    "30 8 * * 1,3,5": ["every Mon, Wed and Fri at 8:30", "mon/wed/fri 8.30am"],
    "0 9 * * 2": ["tuesdays at 9", "weekly on tues at 9am", "every Tuesday morning at 9"],
    "0 9,17 * * *": ["every day at 9am and 5pm"],
    "0 19,23 * * *": ["every day at 7 and 11pm"],
    "0 1 * * 6": ["every Friday night at 1", "friday nights at 1am every week"],
    "*/30 19-22 * * *": ["every 30 minutes from 7 to 11pm"],
    "*/30 9-16 * * *": ["every 30 minutes from 9 to 5pm"],
    "2027-03-25T00:00:00+01:00": ["tonight at midnight", "today at midnight", "tomorrow at 00:00"],
    "2027-03-26T01:00:00+01:00": ["tomorrow night at 1"],
    "0 9 1,15 * *": ["monthly on the 1st and 15th at 9am"],
    "0 18 L * *": ["last day of the month at 6pm"],
    "*/15 9-16 * * 1,2,3,4,5": ["every 15 minutes from 9am to 5pm on weekdays"],
    "0 0-23/2 * * 0,6": ["every 2h on weekends"],
    "0 9 * * 1-5": ["0 9 * * 1-5", "'0  9 * *  1-5'", "cron: 0 9 * * 1-5"],
    "0 9 * * MON": ["0 9 * * mon"],
    120: ["every 2h", "every two hours", "Every 120 mins", "every other hour"],
    90: ["every 1h30m", "every 1.5 hours", "every 1 hour and 30 minutes"],
    60: ["hourly", "every hour", "once an hour"],
    30: ["every half hour"],
    1: ["every minute"],
    2880: ["every other day"],
    "2027-03-24T12:20:00+01:00": ["in 20 minutes", "today at 12:20", "2027-03-24T12:20"],
    "2027-03-24T13:00:00+01:00": ["in an hour"],
    "2027-03-24T20:00:00+01:00": ["tonight at 8"],
    "2027-03-25T17:30:00+01:00": ["tomorrow at 17:30", "5:30pm tomorrow", "2027-03-25 17:30"],
    "2027-03-29T09:00:00+02:00": ["next monday at 9am", "March 29th at 9am", "29 mar 2027, 9:00"],
    "2028-01-05T09:30:00+01:00": ["jan 5 at 9h30", "9:30 on the 5th of January"],
}


def meaning(typed):
    schedule = read(typed, NOW)
    return schedule.get("expr") or schedule.get("minutes") or schedule["run_at"]


@pytest.mark.parametrize(
    ("typed", "meant"), [(one, meant) for meant, ways in MEANINGS.items() for one in ways]
)
def test_a_schedule_means_the_same_however_it_is_typed_and_as_it_is_shown(typed, meant):
    assert meaning(typed) == meant
    assert meaning(read(typed, NOW)["display"]) == meant


@pytest.mark.parametrize(
    ("typed", "remedy"),
    [
        ("2h", '"every 2h" to repeat, or "in 2h"'),
        ("every day at 5", "5am or 5pm"),
        ("every Friday at 4:30", "4:30am or 4:30pm"),
        ("every Friday at midnight", "start of that day"),
        ("every Friday night at 11 and 1", "different days"),
        ("0001-01-01t00:00", "too far away"),
        ("9999-12-31 night at 1", "too far away"),
        ("daily", "at what time"),
        ("monday at 9am", "if it repeats"),
        ("at 9am", "if it repeats"),
        ("weekly at 9am", "which day"),
        ("monthly at 9am", "which day"),
        ("every day at 25:00", "no such time"),
        ("every day at 9:15 and 17:30", "two routines"),
        ("every day except sunday at 9am", "Try"),
        ("every day at 9am EST", "Try"),
        ("every other monday at 9am", "skip weeks"),
        ("every 8 mondays at 9am", "skip weeks"),
        ("first monday of the month at 9am", "Try"),
        ("every 2 days at 9am", "no time of day"),
        ("every 30 seconds", "whole minutes"),
        ("every 0m", "from a minute"),
        ("every 7 minutes on weekdays", "divides an hour"),
        ("today at 8am", "has passed"),
        ("2027-02-30 09:00", "no such day"),
        ("0 25 * * *", "five fields"),
        ("* * * * * *", "Try"),
    ],
)
def test_an_unclear_schedule_is_refused_with_the_remedy(typed, remedy):
    with pytest.raises(RetinueError, match=remedy):
        read(typed, NOW)


WORDS = sorted({word for ways in MEANINGS.values() for way in ways for word in way.split()})


@settings(max_examples=400)
@given(st.lists(st.sampled_from(WORDS) | st.text(max_size=3), max_size=6).map(" ".join))
def test_any_text_is_a_schedule_that_reads_back_or_a_refusal(typed):
    schedule = None
    with suppress(RetinueError):
        schedule = read(typed, NOW)
    assert schedule is None or read(schedule["display"], NOW) == schedule


def some(first, last):
    return st.none() | st.sets(st.integers(first, last), min_size=1, max_size=3)


@settings(max_examples=150, deadline=None)
@given(
    st.sets(st.sampled_from([0, 20, 40]), min_size=1),
    some(3, 23),  # The clocks change between two and three.
    some(1, 31) | st.just({1, 30}),
    some(0, 6),
    st.datetimes(datetime(2027, 1, 1), datetime(2029, 1, 1)) | st.just(datetime(2027, 2, 20)),
)
def test_the_next_runs_are_those_that_a_walk_through_the_calendar_finds(minutes, hours, dates, days, start):
    def fits(at):
        wall = datetime.fromtimestamp(at, BERLIN)
        on_day = [wall.day in dates] if dates else []
        on_day += [wall.isoweekday() % 7 in days] if days else []
        return wall.minute in minutes and wall.hour in (hours or range(24)) and any(on_day or [True])

    fields = [",".join(map(str, sorted(values or "*"))) for values in (minutes, hours, dates, None, days)]
    moment = start.replace(tzinfo=BERLIN).timestamp() // 1200 * 1200
    walked = filter(fits, itertools.count(moment + 1200, 1200))
    found = times.after({"kind": "cron", "expr": " ".join(fields)}, BERLIN, moment)
    assert list(itertools.islice(found, 4)) == list(itertools.islice(walked, 4))


@pytest.mark.parametrize("day", [datetime(2027, 3, 28, tzinfo=BERLIN), datetime(2027, 10, 31, tzinfo=BERLIN)])
def test_when_the_clocks_change_a_step_goes_on_and_a_time_of_day_comes_once(day):
    def dues(typed):
        found = times.after(read(typed, NOW), BERLIN, day.timestamp())
        return list(itertools.takewhile(lambda at: at < (day + timedelta(1)).timestamp(), found))

    assert {b - a for a, b in itertools.pairwise(dues("every 20 minutes on weekends"))} == {1200}
    assert len(dues("every day at 2:30am")) == 1


def test_a_day_that_short_months_lack_is_noticed():
    days = ["28th", "31st", "1st and 30th", "31st and last day"]
    skips = [times.skips_months(read(f"monthly on the {day} at 9am", NOW)) for day in days]
    assert skips == [False, True, True, False]


def test_nine_stays_nine_when_the_clocks_change():
    dues = itertools.islice(times.after(read("daily at 9am", NOW), BERLIN, NOW.timestamp()), 7)
    assert [f"{datetime.fromtimestamp(at, BERLIN):%d %H}" for at in dues] == [
        f"{day} 09" for day in range(25, 32)
    ]


@pytest.mark.parametrize(
    ("typed", "late", "missed"),
    [
        ("every 1h", 5, 0),
        ("every 1h", 600, 1),
        ("0 * * * *", 7500, 3),
        ("0 * * * *", 7205, 2),
        ("* * * * *", 1e8, 1000),
    ],
)
def test_a_time_is_missed_unless_a_run_now_still_meets_it(typed, late, missed):
    assert times.missed(read(typed, NOW), BERLIN, NOW.timestamp(), NOW.timestamp() + late) == missed
