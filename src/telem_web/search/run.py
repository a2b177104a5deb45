"""Runs one search call, from its arguments to its report."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from .. import lineage
from ..arguments import SearchRequest
from ..cache import Cache
from ..deadline import Deadline
from ..errors import Failure
from ..hermes import safety
from ..options import Options, load_options
from ..secrets import find_secret
from ..sessions import Session
from ..settings import load_credentials, load_settings
from ..text import Report
from . import hosted, local, report
from .report import Section
from .results import ProviderResults, fuse, is_within

_MOST_QUERY_CHARS = 2_000


@dataclass
class _Answer:
    listings: list[ProviderResults]
    notes: list[str] = field(default_factory=list)

    @property
    def failed(self) -> bool:
        return all(listing.failed for listing in self.listings)

    @property
    def size(self) -> int:
        return sum(500 + sum(map(len, row.texts)) for listing in self.listings for row in listing.rows)


_cache: Cache[_Answer] = Cache(capacity=5_000_000)


def run(arguments: dict[str, Any], budget: int, session: Session | None) -> Report:
    request = SearchRequest.parse(arguments)
    is_wanted = _host_filter(request)
    refusals = {query: reason for query in request.queries if (reason := _refusal(query))}
    queries = [query for query in request.queries if query not in refusals]

    filters = request.model_dump_json(exclude={"queries", "goal", "offset"})
    answers = {query: kept for query in queries if request.offset and (kept := _cache.get((query, filters)))}
    warnings: list[str] = []
    if missing := [query for query in queries if query not in answers]:
        options = load_options()
        warnings = options.warnings
        for query, answer in _ask(missing, request, options, session).items():
            answers[query] = answer
            if not answer.failed:
                _cache.put((query, filters), answer, answer.size)

    sections = [
        Section("(withheld)", error=refusals[query])
        if query in refusals
        else _section(query, answers[query], is_wanted)
        for query in request.queries
    ]
    notes = list(dict.fromkeys(note for answer in answers.values() for note in answer.notes))
    return report.write(sections, warnings + notes, request.offset, budget)


def _refusal(query: str) -> str | None:
    if len(query) > _MOST_QUERY_CHARS:
        return f"Not sent: the query is over {_MOST_QUERY_CHARS:,} characters long. Shorten it."
    if secret := find_secret(query):
        return f"Not sent: the query holds {secret}. Search again without it."
    return None


def _host_filter(request: SearchRequest) -> Callable[[str], bool]:
    is_blocked = safety.blocklist()

    def is_wanted(host: str) -> bool:
        if request.include_domains and not is_within(host, request.include_domains):
            return False
        return not is_within(host, request.exclude_domains) and not is_blocked(host)

    return is_wanted


def _section(query: str, answer: _Answer, is_wanted: Callable[[str], bool]) -> Section:
    if answer.failed:
        return Section(query, answer.listings, error="No provider answered.")
    return Section(query, answer.listings, fuse(answer.listings, is_wanted))


def _ask(
    queries: list[str], request: SearchRequest, options: Options, session: Session | None
) -> dict[str, _Answer]:
    settings = load_settings()
    dated = bool(request.published_after or request.published_before)

    def ask_locally(queries: list[str], notes: list[str]) -> dict[str, _Answer]:
        if dated:
            notes.append(
                "The date filter was not applied: these providers have none. Check each page's date."
            )
        found = local.search(queries, request, settings, options)
        return {query: _Answer(listings, notes) for query, listings in zip(queries, found, strict=True)}

    if not (credentials := load_credentials(settings)):
        return ask_locally(queries, [])

    metadata = lineage.metadata("search", request.goal, session, share=settings.share_conversation)
    deadline = Deadline(settings.telem_seconds)
    [found] = deadline.gather(
        [lambda: hosted.search(queries, request, options, metadata, credentials, deadline)]
    )
    may_fall_back = settings.fallback_to_local and not deadline.stopped
    if isinstance(found, Failure):
        if not may_fall_back:
            raise found
        return ask_locally(queries, [f"Other providers answered, because Telem did not. {found}"])

    notes = ["The date filter was applied; results with no known date stay in."] if dated else []
    answers = {query: _Answer(listings, notes) for query, listings in zip(queries, found, strict=True)}
    if may_fall_back and (unanswered := [query for query in queries if answers[query].failed]):
        answers |= ask_locally(unanswered, ["Other providers answered where all of Telem's had failed."])
    return answers
