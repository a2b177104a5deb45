"""Reads Telem's options from one source: a `telem.json`, or the TELEM_* variables.

The SDK's resolver is not asked. It drops the fetch keys, and hides which level an exclusion came from.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .errors import Failure
from .files import read_object
from .hermes import profile
from .settings import names

_TIERS = ("minimalist", "default", "extended", "max")
_FLAGS = {"true": True, "1": True, "false": False, "0": False}
_EXCLUSION = re.compile("provider.*exclu|exclu.*provider", re.IGNORECASE)


def _word(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError("a string")
    return value.strip().lower()


def _tier(value: Any) -> str:
    if (tier := _word(value)) not in _TIERS:
        raise ValueError(f"one of {', '.join(_TIERS)}")
    return tier


def _flag(value: Any) -> bool:
    if (word := str(value).strip().lower()) not in _FLAGS:
        raise ValueError("true or false")
    return _FLAGS[word]


def _count(value: str) -> int:
    if not re.fullmatch("[1-9][0-9]{0,2}", value):
        raise ValueError("a whole number, 1 or more")
    return int(value)


def _overrides(value: Any) -> dict[str, Any]:
    if not (isinstance(value, dict) and all(isinstance(raw, dict) for raw in value.values())):
        raise ValueError("an object that holds an object for each provider")
    return {_word(name): raw for name, raw in value.items() if raw}


Reader = Callable[[Any], Any]

_KEYS: dict[str, Reader] = {
    "tier": _tier,
    "fields": names,
    "providersInclude": names,
    "providersExclude": names,
    "fullContent": _flag,
    "providerOverrides": _overrides,
    "autoRouting": _word,
    "fetchProviders": names,
    "fetchTier": _tier,
    "fetchNoCache": _flag,
}
_READERS = _KEYS | {"topic": _word, "maxRoutingProviders": _count}
# Of two variables for one key, the later wins.
_VARIABLES = {
    "TELEM_TIER": "tier",
    "TELEM_FIELDS": "fields",
    "TELEM_PROVIDERS": "providersInclude",
    "TELEM_PROVIDERS_INCLUDE": "providersInclude",
    "TELEM_PROVIDERS_EXCLUDE": "providersExclude",
    "TELEM_FULL_CONTENT": "fullContent",
    "TELEM_AUTO_ROUTING": "autoRouting",
    "TELEM_FETCH_PROVIDERS": "fetchProviders",
    "TELEM_FETCH_TIER": "fetchTier",
    "TELEM_FETCH_NO_CACHE": "fetchNoCache",
    "TELEM_TOPIC": "topic",
    "TELEM_MAX_ROUTING_PROVIDERS": "maxRoutingProviders",
}


@dataclass
class OptionSource:
    """The valid options of one source, and a warning for each entry that was ignored."""

    values: dict[str, Any] = field(default_factory=dict)
    ignored: list[str] = field(default_factory=list)
    # Whether something that was ignored may have been meant to exclude a provider.
    lost_exclusions: bool = False

    def add(self, key: str, written: Any, where: str) -> None:
        if written in (None, "", [], {}):
            return
        try:
            if (value := _READERS[key](written)) not in ("", [], {}):
                self.values[key] = value
        except ValueError as expected:
            self.ignore(key, f"ignoring {where}: it must be {expected}")

    def ignore(self, written: str, warning: str) -> None:
        self.ignored.append(warning)
        self.lost_exclusions |= bool(_EXCLUSION.search(written))


def from_variables() -> OptionSource:
    source = OptionSource()
    for variable, key in _VARIABLES.items():
        source.add(key, profile.variable(variable), variable)
    return source


def from_file(folder: Path) -> OptionSource:
    source, path = OptionSource(), folder / "telem.json"
    try:
        entries = read_object(path, _KEYS)
    except Failure as failure:
        source.ignore(_raw_text(path), str(failure))
        return source
    for key, written in entries.items():
        if key in _KEYS:
            source.add(key, written, f"{key} in {path}")
        elif key != "$schema":
            source.ignore(key, f"ignoring {key} in {path}: the keys are {', '.join(_KEYS)}")
    return source


def _raw_text(path: Path) -> str:
    """Return the words of a broken file, in UTF-16 too. One that cannot be opened may hold any key."""
    try:
        return path.read_bytes()[:20_000].replace(b"\0", b"").decode("latin-1")
    except OSError:
        return " ".join(_KEYS)
