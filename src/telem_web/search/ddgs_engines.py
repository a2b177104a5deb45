"""Searches through ddgs. This runs in a worker process, since its HTTP client can block holding the GIL."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ddgs import DDGS
from ddgs.base import BaseSearchEngine
from ddgs.exceptions import DDGSException

from ..errors import Failure

# These look up one article by its title, and answer when every search engine refuses.
_ENCYCLOPEDIAS = ("wikipedia", "grokipedia")

# ddgs reports nothing of an engine that failed, so each engine's outcome is recorded on its way there.
_answered: set[str] = set()
_failed: set[str] = set()
_search_engine = BaseSearchEngine.search


def _recording_search(engine: BaseSearchEngine[Any], *arguments: Any, **options: Any) -> list[Any] | None:
    _failed.add(engine.name)
    # An engine that was refused returns None; one that cannot connect raises.
    if (rows := _search_engine(engine, *arguments, **options)) is not None:
        _failed.discard(engine.name)
        if rows:
            _answered.add(engine.name)
    return rows


BaseSearchEngine.search = _recording_search  # type: ignore[method-assign,assignment]


@dataclass(frozen=True)
class Answer:
    """The rows, in the form of Hermes' providers, and what was wrong with the engines behind them."""

    web: list[dict[str, str]]
    outage: str


def search(query: bytes, *, limit: int) -> Answer:
    _answered.clear()
    _failed.clear()
    problem = ""
    try:
        found = DDGS(timeout=8).text(query.decode(), max_results=limit)
    except DDGSException as error:
        # ddgs reports an empty list as an error.
        found, problem = [], "" if str(error).startswith("No results") else str(error)
    outage = ""
    if _answered.issubset(_ENCYCLOPEDIAS) and (failed := _failed.difference(_ENCYCLOPEDIAS)):
        outage = f"{', '.join(sorted(failed))} refused or did not answer"
    elif problem:
        raise Failure(problem)
    elif _answered and _answered.issubset(_ENCYCLOPEDIAS):
        outage = "only an encyclopedia answered"
    rows = [{"url": row["href"], "title": row["title"], "description": row["body"]} for row in found]
    return Answer(rows, outage)
