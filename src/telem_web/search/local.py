"""Searches without Telem, through Hermes' own providers and ddgs, all at once."""

from __future__ import annotations

import functools
import html
import re

from ..arguments import SearchRequest
from ..deadline import Deadline
from ..errors import Failure
from ..hermes import web
from ..options import Options
from ..router import describe, objects
from ..settings import SECTION, Settings
from ..workers import WorkerPool
from . import searxng
from .results import ProviderResults, Result

_DEFAULT_RESULTS = 5
# Not every provider knows `site:`, so ask for enough to have some left after filtering.
_FILTERED_RESULTS = 20
_HIGHLIGHT = re.compile(r"</?(?:b|em|strong)>")

_ddgs = WorkerPool("search.ddgs_engines", crash_message="It crashed. `hermes logs` has the details.")


def providers(settings: Settings, options: Options) -> list[web.Provider]:
    available = web.search_providers()
    wanted = settings.local_providers
    if unknown := set(wanted or ()).difference(*map(web.names_of, available)):
        raise Failure(
            f"{SECTION}.local_providers names {', '.join(sorted(unknown))}, but Hermes has only "
            f"{', '.join(provider.name for provider in available) or 'none'} set up. "
            "Correct the setting, or run `hermes tools`."
        )
    usable = [
        provider
        for provider in available
        if web.names_of(provider).isdisjoint(options.excluded)
        and (wanted is None or web.names_of(provider).intersection(wanted))
    ]
    if not usable:
        raise Failure(
            "No search provider is available. Set one up with `hermes tools`, set TELEM_API_KEY, "
            f"or check providersExclude and {SECTION}.local_providers."
        )
    return usable


def search(
    queries: list[str], request: SearchRequest, settings: Settings, options: Options
) -> list[list[ProviderResults]]:
    """Return each provider's results for each query."""
    asked = providers(settings, options)
    sites = " OR ".join(f"site:{domain}" for domain in request.include_domains)
    limit = request.num_results or (_FILTERED_RESULTS if sites else _DEFAULT_RESULTS)
    deadline = Deadline(settings.local_seconds)
    jobs = [
        functools.partial(_ask, provider, f"{query} {sites}".rstrip(), limit, deadline)
        for query in queries
        for provider in asked
    ]
    outcomes = iter(deadline.gather(jobs))
    return [[_listing(provider.name, next(outcomes)) for provider in asked] for _ in queries]


def _ask(provider: web.Provider, query: str, limit: int, deadline: Deadline) -> web.SearchData:
    if provider.name == "ddgs":
        found: web.SearchData = _ddgs.call("search", query.encode(), deadline, limit=limit)
        return found
    if provider.name == "searxng":
        return searxng.search(query, limit, deadline)
    answer = provider.search(query, limit)
    if not answer.get("success"):
        raise Failure(answer.get("error"))
    data: web.SearchData = answer["data"]
    return data


def _listing(name: str, data: web.SearchData | Failure) -> ProviderResults:
    if isinstance(data, Failure):
        return ProviderResults(name, failed=True, problem=describe(data.args[0]))
    rows = [
        Result(str(row.get("url")).strip(), _plain(row.get("title")), [_plain(row.get("description"))])
        for row in objects(data.get("web"))
    ]
    if outage := data.get("outage"):
        advice = "so results may be missing" if rows else "so nothing was found"
        return ProviderResults(
            name, rows, failed=not rows, problem=f"{describe(outage)}, {advice}. Try again later."
        )
    if name == "ddgs" and not rows:
        return ProviderResults(
            name, problem="it also finds nothing when its engines turn it away; try again later"
        )
    # Hermes' anonymous providers pass a query on to each other.
    return ProviderResults(str(data.get("served_by") or name), rows)


def _plain(value: object) -> str:
    return html.unescape(_HIGHLIGHT.sub("", str(value or "")))
