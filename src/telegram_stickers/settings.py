"""The plugin's settings, read as people type them."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

PLUGIN = "telegram-stickers"
DEFAULT_PACKS = ("TheFoods", "MelieTheCavy", "OfficeTurkey", "Animals")

_PACK = re.compile(
    r"(?:(?:https?://)?(?:www\.)?(?:t\.me|telegram\.(?:me|dog))/addstickers/|tg:(?://)?addstickers/?\?(?:\S*&)?set=|@)?"
    r"(\w{1,64})/?(?:[?#&]\S*)?",
    re.ASCII | re.IGNORECASE,
)
YES, _NO = {"true", "yes", "on", "1"}, {"false", "no", "off", "0"}


def set_command(name: str, value: str) -> str:
    return f"hermes config set plugins.entries.{PLUGIN}.settings.{name} {value}"


def pack_name(text: str) -> str | None:
    """The short name in a pasted name or link."""
    match = _PACK.fullmatch(text.strip().strip("<>\"'"))
    return match[1] if match else None


def items(value: Any) -> list[str]:
    """Parse a list, or one string of items. `hermes config set` stores '["A", "B"]' as a string on 0.19.0."""
    if isinstance(value, list | tuple):
        return [item for part in value for item in items(part)]
    return [] if value is None else re.findall(r"[^\s,;，\[\]\"'“”‘’\u200b-\u200f\ufeff]+", str(value))


def boolean(value: Any) -> bool:
    word = str(value).strip().lower()
    if word not in YES | _NO:
        raise ValueError("true or false")
    return word in YES


def _number(value: Any) -> float:
    try:
        number = float(str(value))
    except ValueError:
        number = math.nan
    if not 0 <= number < 1e9:
        raise ValueError("a number, 0 or more")
    return number


def _count(value: Any) -> int:
    return math.ceil(_number(value))


def _batch(value: Any) -> int:
    if not (count := _count(value)):
        raise ValueError("a number, 1 or more")
    return count


@dataclass(frozen=True)
class Settings:
    packs: tuple[str, ...] = ()
    owners: tuple[str, ...] = ()
    learn_packs: bool = True
    max_learned_packs: int = 100
    default_packs: bool = True
    setup: bool = True
    turn_hint: bool = True
    cooldown_seconds: float = 20
    min_messages_between: int = 6
    describe_batch: int = 30
    allow_other_chats: bool = False
    api_base: str = ""
    # What was wrong with the values given; the default stands in for each.
    problems: tuple[str, ...] = ()


_READERS: dict[object, Callable[[Any], Any]] = {
    "bool": boolean,
    "int": _count,
    "float": _number,
    "str": lambda value: str(value).strip(),
    "tuple[str, ...]": lambda value: tuple(items(value)),
}


def read_settings(given: Mapping[str, Any], problems: Sequence[str] = ()) -> Settings:
    readers = {field.name: _READERS[field.type] for field in fields(Settings) if field.name != "problems"}
    readers["describe_batch"] = _batch
    values: dict[str, Any] = {}
    problems = [*problems]
    for written, value in given.items():
        name = str(written).strip().lower().replace("-", "_")
        if name not in readers:
            problems.append(f"There is no setting {written!r}. The settings are: {', '.join(readers)}.")
        elif value is not None:
            try:
                values[name] = readers[name](value)
            except ValueError as expected:
                problems.append(
                    f"{name} must be {expected}, so its default applies: {set_command(name, 'VALUE')}"
                )

    packs: dict[str, str] = {}
    for item in values.get("packs", ()):
        if name := pack_name(item) or "":
            packs.setdefault(name.lower(), name)
        else:
            problems.append(f"{item[:80]!r} in packs is not a sticker pack. Use its t.me/addstickers/ link.")
    # A mistyped owner stays in the list: dropping it could hand ownership to whoever Hermes would suggest.
    problems += [
        f"{owner[:80]!r} in owners is not a numeric Telegram user id. /stickers in a direct chat shows yours."
        for owner in values.get("owners", ())
        if not (owner.isascii() and owner.isdecimal())
    ]
    values.update(packs=tuple(packs.values()), problems=tuple(problems))
    return Settings(**values)


def read_entry(entry: Mapping[str, Any]) -> Settings:
    """Read the plugin's entry in Hermes' configuration, where `config` is the older name of `settings`."""
    given: dict[str, Any] = {}
    misplaced = [name for name in entry if hasattr(Settings, str(name).lower())]
    for name in sorted(name for name in entry if str(name).lower() in ("config", "settings")):
        if isinstance(entry[name], dict):
            given |= entry[name]
        elif entry[name]:
            misplaced.append(name)
    problems = [
        f"{name} is ignored. Each setting must be a line like `setup: false`, indented under "
        f"plugins.entries.{PLUGIN}.settings."
        for name in misplaced
    ]
    return read_settings(given, problems)
