"""Schedules as people type them. The result is in Hermes' own form, which every release reads alike."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta

from croniter import croniter  # type: ignore[import-untyped]

from ..errors import RetinueError
from ..text import one_line
from .times import Schedule

_EXAMPLES = 'Try "every weekday at 9am", "every 2h", "tomorrow at 17:30", or cron such as "0 9 * * 1-5".'
_DAYS = ("Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday")
_DAY = r"(sun|mon|tue|wed|thu|fri|sat)(?:day|sday|nesday|rsday|urday|rs|r|(?<=tue)s)?"
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"({'|'.join(_MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?"
_WEEKDAYS, _WEEKEND = {1, 2, 3, 4, 5}, {0, 6}
_MINUTES = {"m": 1, "h": 60, "d": 1440, "w": 10_080}
_SPAN = r"(\d{1,6}(?:\.\d+)?) ?(m|mins?|minutes?|h|hrs?|hours?|d|days?|w|weeks?)(?![a-z])"
_CLOCK = r"(\d{1,2})(?:[:.](\d\d)(?::00)?)? ?(am|pm)?"
_CRON_FIELD = rf"(?:[\d*/,#?lw-]|sun|mon|tue|wed|thu|fri|sat|{'|'.join(_MONTHS)})+"
_NUMBERS = "one two three four five six seven eight nine ten eleven twelve".split()  # noqa: SIM905
_SYNONYMS = {
    r"[\"“”'‘’`!]|\.$": "",
    r"\boclock\b": "",
    r"[–—]": "-",
    r"(?<![a-z])([ap])\.m\b\.?": r"\1m",
    r"\b(each|once (an?|per|every))\b": "every",
    r"\bhourly\b": "every hour",
    r"\b(daily|everyday)\b": "every day",
    r"\bnightly\b": "every night",
    r"\bweekly\b": "every week",
    r"\b(monthly|of (the|every) month)\b": "every month",
    r"\b(noon|midday)\b": "12pm",
    r"\btoday(?= at midnight)": "tonight",
    r"\bmidnight\b": "12am",
    r"(?<=at )(\d)h(\d\d)\b": r"0\1:\2",
    r"(?<=at )(\d\d)h(\d\d)\b": r"\1:\2",
    r"\btonight\b": "today night",
    r"\bhalf(?: an)?[ -]hour\b": "30m",
    r"\bevery other\b": "every 2",
    r"\b(?:an?|(?<=every ))\s?(minute|hour)\b": r"1 \1",
    r"\bin a (day|week)\b": r"in 1 \1",
} | {rf"\b{word}\b": str(number) for number, word in enumerate(_NUMBERS, 1)}


class _Phrase:
    """What is left of the text, as its parts are taken out."""

    def __init__(self, typed: str) -> None:
        self.typed = one_line(typed)
        self.rest = unicodedata.normalize("NFKC", self.typed).lower()
        for pattern, meaning in _SYNONYMS.items():
            self.rest = re.sub(pattern, meaning, self.rest).strip()

    def take(self, pattern: str) -> list[re.Match[str]]:
        whole = re.compile(rf"(?<![\w:.])(?:{pattern})(?![\w:])")
        found = list(whole.finditer(self.rest))
        self.rest = whole.sub(" ", self.rest)
        return found

    def finish(self) -> None:
        self.take("every|once|at|on|in|the|and|day")
        if self.rest.strip(" ,&;@/"):
            raise self.unclear(_EXAMPLES)

    def unclear(self, remedy: str) -> RetinueError:
        return RetinueError(f"Cannot read the schedule {self.typed!r}. {remedy}")


def _cron(phrase: _Phrase, expression: str, display: str) -> Schedule:
    if not croniter.is_valid(expression):
        raise phrase.unclear(
            "Cron has five fields: minute 0-59, hour 0-23, day 1-31, month 1-12, weekday 0-7."
        )
    return {"kind": "cron", "expr": expression, "display": display}


def _once(at: datetime, now: datetime) -> Schedule:
    if not 1970 < at.year < 9999:
        raise RetinueError(f"The year {at.year} is too far away. Give a time in the near future.")
    if at.timestamp() <= now.timestamp():
        raise RetinueError(f"{at:%Y-%m-%d %H:%M} has passed. Give a time in the future.")
    at = at if at.tzinfo else at.astimezone()
    return {"kind": "once", "run_at": at.isoformat(), "display": f"once at {at:%Y-%m-%d %H:%M}"}


def _span(phrase: _Phrase, lead: str) -> int | None:
    """The minutes in "every 1h 30m" or "in 2 days"."""
    if not (found := phrase.take(rf"{lead} ?(?:{_SPAN}(?: and|,)? ?)*{_SPAN}")):
        return None
    minutes = sum(float(count) * _MINUTES[unit[0]] for count, unit in re.findall(_SPAN, found[0][0]))
    if len(found) > 1 or minutes % 1 or not 1 <= minutes <= 3660 * _MINUTES["d"]:
        raise phrase.unclear("Give one length of time, in whole minutes, from a minute to ten years.")
    return int(minutes)


def _days(phrase: _Phrase) -> tuple[set[int], bool]:
    """The days of the week that are named, and whether their wording means every week."""

    def number(name: str) -> int:
        return [day[:3].lower() for day in _DAYS].index(name)

    days = set(_WEEKDAYS if phrase.take("(?:week|work(?:ing)?|business) ?days?") else ())
    days |= _WEEKEND if phrase.take("weekends?") else set()
    for found in phrase.take(rf"(?:from )?{_DAY} ?(?:-|to|through|thru) ?{_DAY}"):
        first, last = number(found[1]), number(found[2])
        days |= {(first + step) % 7 for step in range((last - first) % 7 + 1)}
    named = phrase.take(rf"{_DAY}(s)?")
    weekly = bool(days) or len(named) > 1 or any(found[2] for found in named)
    return days | {number(found[1]) for found in named}, weekly


def _name_days(days: set[int]) -> str:
    for group, name in ((_WEEKDAYS, "weekday"), (_WEEKEND, "weekend")):
        if days == group:
            return name
    return ", ".join(_DAYS[day] for day in sorted(days)) if 0 < len(days) < 7 else "day"


def _field(numbers: set[int]) -> str:
    return ",".join(map(str, sorted(numbers))) or "*"


def _clock(phrase: _Phrase, hours: str, minutes: str | None, half: str | None) -> time:
    hour = int(hours)
    if not half and 1 <= hour <= 6 and len(hours) == 1:
        typed = f"{hour}:{minutes}" if minutes else hour
        raise phrase.unclear(f"Say {typed}am or {typed}pm.")
    if hour > 23 or int(minutes or 0) > 59 or (half == "am" and hour > 12):
        raise phrase.unclear("A day has no such time.")
    return time(hour % 12 + 12 * (half == "pm") if half else hour, int(minutes or 0))


def _half(found: Sequence[str | None], following: Sequence[str | None]) -> str | None:
    """The am or pm of a time. "7 to 11pm" shares the one that follows, and "9 to 5pm" cannot."""
    hours, _, half = found
    shares = hours and hours[0] != "0" and int(hours) <= 12 and int(hours) % 12 < int(following[0] or 0) % 12
    return half or (following[2] if shares else None)


def _clocks(phrase: _Phrase, *, on_days: bool) -> tuple[list[time], bool]:
    """The times of day, and whether they are past the midnight that ends the days which were named."""
    parts = [found[1] for found in phrase.take("(morning|afternoon|evening|night)s?")]
    if len(parts) > 1:
        raise phrase.unclear('Give the times with am and pm, such as "every day at 8am and 6pm".')
    clocks, typed = set(), phrase.take(_CLOCK)
    phrase.finish()
    for found in typed:
        # "2 at night" is in the morning.
        early = parts == ["morning"] or (parts == ["night"] and int(found[1]) in (*range(6), 12))
        implied = ("am" if early else "pm") if parts else _half(found.groups(), typed[-1].groups())
        clocks.add(_clock(phrase, found[1], found[2], found[3] or implied))
    if not clocks:
        raise phrase.unclear('Say at what time, such as "every day at 9am".')
    if on_days and not parts and "midnight" in phrase.typed.lower():
        raise phrase.unclear('Say "at 00:00" for the start of that day, or "night at 12" for its end.')
    late = {on_days and parts in (["night"], ["evening"]) and clock.hour < 6 for clock in clocks}
    if len(late) > 1:
        raise phrase.unclear("Those times fall on different days. Make two routines.")
    return sorted(clocks), late.pop()


def _interval(phrase: _Phrase, minutes: int) -> Schedule:
    unit = next(unit for unit in "wdhm" if minutes % _MINUTES[unit] == 0)
    display = f"every {minutes // _MINUTES[unit]}{unit}"
    days, _ = _days(phrase)
    window = phrase.take(rf"(?:from|between) {_CLOCK} ?(?:to|and|until|-) ?{_CLOCK}")
    if re.search(r"\d", phrase.rest):
        raise phrase.unclear('An interval has no time of day. Name the days: "every Mon and Thu at 9am".')
    phrase.finish()
    if not days and not window:
        return {"kind": "interval", "minutes": minutes, "display": display}
    first, last = time(0), time(23)
    if window:
        start, stop = window[0].groups()[:3], window[0].groups()[3:]
        first, last = _clock(phrase, start[0], start[1], _half(start, stop)), _clock(phrase, *stop)
        display += f" from {first:%H:%M} to {last:%H:%M}"
    if (60 % minutes and minutes % 60) or minutes > 720 or first.minute or last.minute or first >= last:
        raise phrase.unclear(
            'Use whole hours within one day, and an interval that divides an hour, as in "every 15 '
            'minutes from 9am to 5pm".'
        )
    # A step of minutes fills each of its hours, so it must leave out the one at which the window ends.
    end = last.hour - bool(window and minutes < 60)
    steps = f"*/{minutes} {first.hour}-{end}" if minutes < 60 else f"0 {first.hour}-{end}/{minutes // 60}"
    expression = f"{steps} * * {_field(days)}".replace(f" {end}-{end} ", f" {end} ")
    return _cron(phrase, expression, display + (f" every {_name_days(days)}" if days else ""))


def _repeating(phrase: _Phrase, clocks: list[time], dates: str, days: set[int], display: str) -> Schedule:
    hours, minutes = {clock.hour for clock in clocks}, {clock.minute for clock in clocks}
    if len(hours) * len(minutes) != len(clocks):
        raise phrase.unclear(
            "A routine's times must all be at the same minute past the hour. Make two routines."
        )
    display += " at " + " and ".join(f"{clock:%H:%M}" for clock in clocks)
    return _cron(phrase, f"{_field(minutes)} {_field(hours)} {dates} * {_field(days)}", display)


def _monthly(phrase: _Phrase) -> Schedule:
    found = phrase.take(r"(\d{1,2})(?:st|nd|rd|th)|day (\d{1,2})|first|last")
    dates = {"L" if one[0] == "last" else str(int(one[1] or one[2] or 1)) for one in found}
    if not dates or not dates <= {"L", *map(str, range(1, 32))}:
        raise phrase.unclear('Say on which day, such as "every month on the 1st at 9am".')
    ordered = sorted(dates, key=lambda date: int(date.replace("L", "32")))
    named = " and ".join("the last day" if date == "L" else f"day {date}" for date in ordered)
    clocks, next_day = _clocks(phrase, on_days=True)
    if next_day:
        raise phrase.unclear('That night ends on the next day. Name that day, with a time such as "1am".')
    return _repeating(phrase, clocks, ",".join(ordered), set(), f"every month on {named}")


def _named_date(today: date, month: str, day: str, year: str | None) -> date:
    """With no year, the next one that has this day."""
    place = _MONTHS.index(month) + 1, int(day)
    return date(int(year) if year else today.year + (place < (today.month, today.day)), *place)


def _date(phrase: _Phrase, today: date) -> date | None:
    dates = {today + timedelta(found[0] == "tomorrow") for found in phrase.take("today|tomorrow")}
    try:
        dates |= {date.fromisoformat(found[0]) for found in phrase.take(r"\d{4}-\d\d-\d\d")}
        day, year = r"(\d{1,2})(?:st|nd|rd|th)?", r"(?:,? (\d{4}))?"
        for found in phrase.take(rf"{day} (?:of )?{_MONTH}{year}"):
            dates.add(_named_date(today, found[2], found[1], found[3]))
        for found in phrase.take(rf"{_MONTH} {day}{year}"):
            dates.add(_named_date(today, *found.groups()))
    except ValueError:
        raise phrase.unclear("The calendar has no such day. Write it as year-month-day.") from None
    if len(dates) > 1:
        raise phrase.unclear("Give one day.")
    return next(iter(dates), None)


def _by_the_calendar(phrase: _Phrase, now: datetime) -> Schedule:
    if phrase.take("every month"):
        return _monthly(phrase)
    if phrase.take(rf"every \d+ {_DAY}s?"):
        raise phrase.unclear('Cron cannot skip weeks. Use an interval, such as "every 2 weeks".')
    needs_days, coming = phrase.take("every week"), phrase.take("next|this|once")
    repeats = needs_days or phrase.take("every")
    day, (days, weekly) = _date(phrase, now.date()), _days(phrase)
    if needs_days and not days:
        raise phrase.unclear('Say on which day, such as "every Monday at 9am".')
    clocks, next_day = _clocks(phrase, on_days=bool(day) or 0 < len(days) < 7)
    if (repeats or weekly) and not day and not coming:
        days = {(day + next_day) % 7 for day in days}
        return _repeating(phrase, clocks, "*", days, f"every {_name_days(days)}")
    if coming and len(days) == 1 and not day:
        ahead = (days.pop() - now.isoweekday()) % 7
        day = now.date() + timedelta(ahead or (7 if coming[0][0] == "next" else 0))
    if not day or days or repeats or len(clocks) > 1:
        raise phrase.unclear('Say if it repeats ("every Monday at 9am") or not ("next Monday at 9am").')
    at = datetime.combine(day, clocks[0], now.tzinfo)
    # Said at half past twelve, "tonight at 1" is in half an hour.
    is_this_night = "tonight" in phrase.typed.lower() and at > now
    return _once(at + timedelta(next_day and not is_this_night and day < date.max), now)


def read(typed: str, now: datetime) -> Schedule:
    """`now` is in the person's zone, or has none if that is the machine's."""
    phrase = _Phrase(typed)
    text = re.sub(r"^@(?=every )|^cron:? ", "", phrase.rest)
    if re.fullmatch(rf"[\d*][\d*/,-]*(?: {_CRON_FIELD}){{4}}", text):
        return _cron(phrase, text.upper(), text.upper())
    shorthand = {
        "@hourly": "0 * * * *",
        "@daily": "0 0 * * *",
        "@weekly": "0 0 * * 0",
        "@monthly": "0 0 1 * *",
    }
    if expression := shorthand.get(phrase.typed.lower()):
        return _cron(phrase, expression, expression)
    if re.fullmatch(r"\d{4}-\d\d-\d\dt[\d:.]+(z|[+-][\d:]+)?", text):
        try:
            at = datetime.fromisoformat(text.upper())
        except ValueError:
            raise phrase.unclear("The calendar has no such time.") from None
        return _once(at if at.tzinfo else at.replace(tzinfo=now.tzinfo), now)
    if re.fullmatch(_SPAN, text):
        raise phrase.unclear(f'Say "every {text}" to repeat, or "in {text}" to run once.')
    if re.search(r"\d ?s(ec(ond)?s?)?\b|\bsecond\b", text):
        raise phrase.unclear(f"Schedules go by whole minutes. {_EXAMPLES}")
    if minutes := _span(phrase, "in"):
        phrase.finish()
        return _once(datetime.fromtimestamp(int(now.timestamp()) + 60 * minutes, now.tzinfo), now)
    if minutes := _span(phrase, "every"):
        return _interval(phrase, minutes)
    return _by_the_calendar(phrase, now)
