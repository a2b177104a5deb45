"""Who a handle or an `@mention` means."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

from ..checks import comparable
from ..errors import Conflict
from ..hermes.profiles import MAIN
from ..identifiers import BotName

_CODE = re.compile(r"(```|~~~).*?(?:\1|\Z)|``[^\n]*?``|`[^`\n]*`|\b[a-z]{2,10}://\S+", re.DOTALL)
# The `@` of an e-mail address or a path follows one of these characters.
# So does a mention in a script without spaces, whose name no domain could begin with.
_UNSPACED = re.compile(r"[\u0e00-\u0e7f\u3040-\u9fff\uac00-\ud7af]")
_AT = re.compile(
    rf"(?:(?<![A-Za-z0-9_.+/@\\-])@|(?<=[A-Za-z0-9])@(?={_UNSPACED.pattern}))"
    r"(?=([^\n@]{1,120}(?:(?<=\w)@[\w-]{1,64})?))"
)
_EMPHASIS = re.compile(r"(?<![A-Za-z0-9_])_{1,3}(?=@)")
_ALTERNATIVES = re.compile(r"(?<![A-Za-z0-9/])@[^\s/]{1,120}(?:/@[^\s/]{1,120})+")
_WORD = re.compile(r"[^\s!-,.:-@\[-^`{-~\u2010-\u2027\u3001\u3002\uff01-\uff0f\uff1a-\uff1f«»]+")
_DOMAIN_OR_REFERENCE = re.compile(r"[.:][A-Za-z0-9]")


def fold(text: str) -> str:
    """The same for all the ways to type one handle."""
    return "-".join(_WORD.findall(unicodedata.normalize("NFKC", text).casefold().replace("_", " "))).strip(
        "-"
    )


def without_code(text: str) -> str:
    """The text with code and URLs blanked, so that positions still hold."""
    return _CODE.sub(lambda match: "\0" * len(match[0]), text)


def _set_apart(text: str) -> str:
    """The text with a plain `@` for a wide one, and spaces for the marks in `_@a_` and `@a/@b`."""
    text = _EMPHASIS.sub(lambda marks: " " * len(marks[0]), text.replace("\uff20", "@"))
    return _ALTERNATIVES.sub(lambda names: names[0].replace("/", " "), text)


@dataclass(frozen=True)
class Teammate:
    name: str
    title: str
    description: str = ""
    handle: str = ""  # For a bot on another machine: a shorter name that means only it.
    aliases: tuple[str, ...] = ()


@dataclass(frozen=True)
class Mention:
    name: BotName
    start: int
    end: int


class Handles:
    """All the ways to name a set of bots. Where a title fits several, the only one on this machine wins."""

    def __init__(self, teammates: Iterable[Teammate]) -> None:
        self.teammates = {teammate.name: teammate for teammate in teammates}
        self._forms: dict[str, list[str]] = {}
        self._exact = {mate.handle: name for name, mate in self.teammates.items() if mate.handle}
        self._exact |= {name: name for name in self.teammates}
        self._titles: dict[str, list[str]] = {}
        for teammate in self.teammates.values():
            self._titles.setdefault(comparable(teammate.title), []).append(teammate.name)
            title = fold(teammate.title)
            for form in {title, title.replace("-", ""), *map(fold, (teammate.name, *teammate.aliases))}:
                self._forms.setdefault(form, []).append(teammate.name)
        if MAIN in self.teammates:
            self._exact.setdefault("hermes", MAIN)

    def lookup(self, typed: str, *, strict: bool = True) -> str | None:
        """The bot with this name or title. One that fits several raises if `strict`, and else is None."""
        if name := self._exact.get(plain := comparable(typed)):
            return name
        # An exact title comes first, since titles such as C++ and C# differ only in what folding drops.
        names = self._titles.get(plain) or self._forms.get(fold(typed) or "@", [])
        names = [name for name in names if not BotName(name).is_remote] or names
        if len(names) > 1 and strict:
            choices = ", ".join(f"@{self.teammates[name].handle or name}" for name in sorted(names))
            raise Conflict(f"@{typed} could be several bots. Use one of: {choices}.")
        return names[0] if len(names) == 1 else None

    def mentions(self, text: str, *, strict: bool = True) -> list[Mention]:
        """The longest title wins. What names no bot is left alone; what names several, unless `strict`."""
        found = []
        for at in _AT.finditer(_set_apart(without_code(text))):
            rest = at[1].partition("\0")[0]
            words = list(_WORD.finditer(rest))[:6]
            if not words or words[0].start() or _DOMAIN_OR_REFERENCE.match(rest, words[0].end()):
                continue
            ends = {word.end() for word in words}
            # In these scripts the sentence goes on with no space after the name.
            ends.update(match.start() for match in _UNSPACED.finditer(rest, 1, words[0].end()))
            for end in sorted(ends, reverse=True):
                if name := self.lookup(rest[:end], strict=strict):
                    found.append(Mention(BotName(name), at.start(), at.start() + 1 + end))
                    break
        return found
