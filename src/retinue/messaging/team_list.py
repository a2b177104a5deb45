"""The teammates that a bot's prompt lists, and `find_teammates` for the rest of a large team."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Collection, Sequence
from datetime import date
from functools import lru_cache

from ..bots.directory import Directory
from ..bots.handles import Handles, Teammate
from ..errors import RetinueError
from ..hermes.backend import Prompt
from ..hermes.rpc import Params
from ..identifiers import BotName
from ..turns.core import Core
from ..turns.turn import Turn
from . import wording

LISTED = 30
_ENTRIES_READ = 500
_STEM = 6  # Letters that make "invoices" and "invoicing" one word.
_WORD = re.compile(r"[\u0e00-\u0e7f\u3040-\u9fff]|[^\W_]+")  # Some scripts have no spaces.

_TOOL: Params = {
    "name": "find_teammates",
    "description": "Find teammates that your list leaves out, by words of their name or role.",
    "parameters": {
        "type": "object",
        "properties": {
            "query": {"type": "string", "description": "Empty for all of them."},
            "page": {"type": "integer"},
        },
    },
}


def _words(text: str) -> set[str]:
    return {word[:_STEM] for word in _WORD.findall(text.casefold())}


def _about(teammate: Teammate) -> str:
    return f"{teammate.name} {teammate.title} {teammate.description}"


def _scores(teammates: Sequence[Teammate], text: str) -> dict[str, float]:
    """How well each fits the text. A word counts for more the fewer bots have it."""
    wanted = _words(text)
    shared = {teammate.name: _words(_about(teammate)) & wanted for teammate in teammates}
    holders = Counter(word for words in shared.values() for word in words)
    weights = {word: math.log(1 + len(teammates) / count) for word, count in holders.items()}
    return {name: math.fsum(weights[word] for word in words) for name, words in shared.items()}


def most_relevant(me: Teammate, others: Sequence[Teammate], contacts: Collection[str]) -> list[Teammate]:
    """Those it has worked with, then those with a role like its own, then those on this machine."""
    scores = _scores(others, _about(me))

    def rank(one: Teammate) -> tuple[bool, float, bool, str]:
        return one.name not in contacts, -scores[one.name], BotName(one.name).is_remote, one.name

    return sorted(others, key=rank)[:LISTED]


def _others(handles: Handles, bot: str) -> list[Teammate]:
    return [teammate for name, teammate in handles.teammates.items() if name != bot]


class TeamList:
    def __init__(self, core: Core, directory: Directory) -> None:
        self._core, self._directory = core, directory
        self._briefing = lru_cache(maxsize=256)(self._write_briefing)
        core.prompts.add_tool(_TOOL["name"], self._find)

    def add_to(self, prompt: Prompt, bot: str) -> None:
        handles = self._directory.handles
        prompt.briefing = self._briefing(handles, bot, self._core.settings.today())
        if len(handles.teammates) > LISTED + 1:
            prompt.tools.append(_TOOL)

    def _write_briefing(self, handles: Handles, bot: str, day: date) -> str:
        """Written once a day or when the team changes, since each change costs the provider's cache."""
        me, others = handles.teammates[bot], _others(handles, bot)
        if len(others) <= LISTED:
            return wording.briefing(me, others)
        entries = self._core.entries.page(bot, None, _ENTRIES_READ)[0]
        contacts = {name for entry in entries if (name := entry.author.bot)}
        return wording.briefing(me, most_relevant(me, others, contacts), has_more=True)

    def _find(self, turn: Turn, arguments: Params, call: str) -> Params:
        query, page = str(arguments.get("query") or "").strip(), str(arguments.get("page") or 1)
        if not re.fullmatch(r"[1-9][0-9]{0,5}", page):
            raise RetinueError("Give `page` as a whole number from 1.")
        others = _others(self._directory.handles, turn.bot)
        scores = _scores(others, query)
        found = [teammate for teammate in others if scores[teammate.name] or not query]
        found.sort(key=lambda teammate: (-scores[teammate.name], teammate.name))
        shown = found[(int(page) - 1) * LISTED :][:LISTED]
        return {"teammates": list(map(wording.line, shown)), "pages": math.ceil(len(found) / LISTED)}
