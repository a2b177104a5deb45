"""Whom a message in a room addresses, and whom it tells to stop."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache

from ..bots.handles import Handles, Teammate, without_code

EVERYONE, PERSON = "all", "user"
# After a digit, a quotation mark stands for inches and opens nothing.
_QUOTED = re.compile(
    r'^[ \t]*>.*$|(?<![0-9])"[^"\n]{0,500}"|[“„][^”“\n]{0,500}[”“]|«[^»\n]{0,500}»'
    r"|(?<!\w)['‘][^'’\n]{0,500}['’](?!\w)",
    re.MULTILINE,
)
# In these patterns each mention is one \x01, padded to its length with \x02.
_PLAIN = str.maketrans("\x01\x02\r\t\xa0", "\0\0   ")
_NAMES = r"\x01\x02*+(?:(?:[ ,&]|\band\b)++\x01\x02*+){0,9}"
_STOP = r"(?:please )?(?:stop|halt|pause|hold|стоп)"
# A stop is a whole sentence or its first clause, with nothing else in it.
_ORDER = re.compile(
    rf"(?:^|(?<=[.;!?] ))[ \t]{{0,8}}(?:{_STOP}[ :]+{_NAMES}|{_NAMES}[ ,:]+{_STOP})"
    r"(?:,? (?:please|now))?(?= *(?:$|[.;!,]))",
    re.IGNORECASE | re.MULTILINE,
)


@dataclass(frozen=True)
class Addressing:
    called: list[str]  # In order, and may hold EVERYONE and PERSON.
    stopped: list[str]
    only_stops: bool


def room_handles(teammates: Iterable[Teammate]) -> Handles:
    return Handles([*teammates, Teammate(EVERYONE, "everyone"), Teammate(PERSON, PERSON)])


@lru_cache(maxsize=1)
def with_room_handles(handles: Handles) -> Handles:
    return room_handles(handles.teammates.values())


def read(text: str, handles: Handles, *, strict: bool = True) -> Addressing:
    """Quoted words are someone else's: they neither call nor stop."""
    plain = _QUOTED.sub(lambda match: "\0" * len(match[0]), without_code(text.translate(_PLAIN)))
    mentions = handles.mentions(plain, strict=strict)
    shape = list(plain)
    for mention in mentions:
        shape[mention.start : mention.end] = "\x01".ljust(mention.end - mention.start, "\x02")
    orders = list(_ORDER.finditer("".join(shape)))
    stopping = {position for order in orders for position in range(*order.span())}
    stopped = dict.fromkeys(str(mention.name) for mention in mentions if mention.start in stopping)
    called = dict.fromkeys(str(mention.name) for mention in mentions if mention.start not in stopping)
    rest = any(char.isalnum() for position, char in enumerate(text) if position not in stopping)
    return Addressing(list(called), list(stopped), bool(orders) and not rest)
