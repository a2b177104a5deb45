"""Time zones by name. Throughout Retinue, a zone of None is the machine's."""

from __future__ import annotations

import os
import re
import time
from datetime import datetime
from functools import lru_cache
from zoneinfo import ZoneInfo, available_timezones

from .errors import RetinueError

# In which a browser or a shell says where it is.
ZONE_HEADER = "X-Retinue-Timezone"


def find_zone(name: str) -> ZoneInfo:
    """The zone with this name or city, however its case was typed."""
    try:
        return ZoneInfo(name)
    except (LookupError, ValueError, OSError):
        wanted = name.casefold().replace(" ", "_")
        for known in sorted(available_timezones()):
            if wanted in (known.casefold(), known.casefold().rpartition("/")[2]):
                return ZoneInfo(known)
    raise RetinueError(f"There is no time zone {name[:60]!r}. Give one such as Europe/Berlin or UTC.")


def zone_name(zone: ZoneInfo | None) -> str:
    """The machine's zone has a name if TZ or /etc/localtime gives one, and else only an abbreviation."""
    if zone:
        return zone.key
    named = os.environ.get("TZ") or os.path.realpath("/etc/localtime")
    name = named.lstrip(":").rpartition("/zoneinfo/")[2]
    return name if re.fullmatch(r"[A-Za-z]+(/[\w+-]+)+", name) else time.strftime("%Z")


@lru_cache(maxsize=64)
def agree(one: ZoneInfo | None, other: ZoneInfo | None) -> bool:
    """Whether their clocks show the same for the coming year."""
    days = (time.time() + day * 86_400 for day in range(366))
    return one == other or all(
        datetime.fromtimestamp(at, one).astimezone(one).utcoffset()
        == datetime.fromtimestamp(at, other).astimezone(other).utcoffset()
        for at in days
    )
