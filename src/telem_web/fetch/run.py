"""Runs one fetch call, from its arguments to its report."""

from __future__ import annotations

import functools
from dataclasses import replace
from typing import Any

from .. import lineage
from ..arguments import FetchRequest
from ..cache import Cache
from ..deadline import Deadline, attempt
from ..errors import Blocked, Failure
from ..hermes import safety
from ..options import load_options
from ..sessions import Session
from ..settings import Credentials, load_credentials, load_settings
from ..text import Report, printable
from . import hosted, local, report, screening
from .page import Page
from .report import UrlOutcome

Outcomes = dict[str, Page | Failure]

_cache: Cache[Page] = Cache(capacity=50_000_000)

_COPY = "From the copy read in the last ten minutes. Fetch with no goal or offset for a new one."
_NOT_WHOLE = "whole_page was not applied: Telem decides what it keeps of a page."
_REREAD = "The page was read again. If it has changed since the offset was given, the text has moved."


def run(arguments: dict[str, Any], budget: int, session: Session | None) -> Report:
    request = FetchRequest.parse(arguments)
    # Two spellings of one address become one entry; each refusal stays.
    cleaned = list(dict.fromkeys(attempt(functools.partial(screening.clean, url)) for url in request.urls))
    outcomes = _Call(request, session).read([url for url in cleaned if isinstance(url, str)])
    items = [
        UrlOutcome(url, outcomes[url]) if isinstance(url, str) else UrlOutcome("", url) for url in cleaned
    ]
    return report.write(items, request, budget)


class _Call:
    def __init__(self, request: FetchRequest, session: Session | None) -> None:
        self._request = request
        self._session = session
        self._settings = load_settings()
        self._credentials = load_credentials(self._settings)
        self._options = load_options().fetch if self._credentials else {}
        self._is_blocked = safety.blocklist()

    def read(self, urls: list[str]) -> Outcomes:
        outcomes = {url: cached for url in urls if (cached := attempt(functools.partial(self._cached, url)))}
        missing = [url for url in urls if url not in outcomes]
        credentials = self._credentials
        fresh = self._through_telem(missing, credentials) if credentials else self._locally(missing)
        for url, page in fresh.items():
            if isinstance(page, Page):
                # Offsets count the characters that are shown.
                page = replace(page, text=printable(page.text))
                _cache.put((url, self._request.whole_page), page, len(page.text))
                page = _with_note(page, _REREAD) if self._request.offset else page
            outcomes[url] = page
        return outcomes

    def _cached(self, url: str) -> Page | None:
        """Return the cached copy to continue from. A page that was shown whole is read afresh."""
        screening.check_site(url, self._is_blocked)
        request = self._request
        if not (page := _cache.get((url, request.whole_page))):
            return None
        if request.offset:
            return page
        if request.goal and len(page.text) > request.max_chars and not self._options.get("no_cache"):
            return _with_note(page, _COPY)
        return None

    def _locally(self, urls: list[str]) -> Outcomes:
        deadline = Deadline(self._settings.local_seconds)
        platform = self._session.platform if self._session else ""
        read = local.LocalReader(self._is_blocked, deadline, self._request.whole_page, platform).read
        return dict(zip(urls, deadline.gather([functools.partial(read, url) for url in urls]), strict=True))

    def _through_telem(self, urls: list[str], credentials: Credentials) -> Outcomes:
        settings = self._settings
        deadline = Deadline(settings.telem_seconds)
        checks = deadline.gather([functools.partial(screening.check_address, url) for url in urls])
        outcomes: Outcomes = {url: refusal for url, refusal in zip(urls, checks, strict=True) if refusal}
        metadata = lineage.metadata(
            "fetch", self._request.goal, self._session, share=settings.share_conversation
        )
        reader = hosted.TelemReader(credentials, self._options, metadata, deadline)
        for url, page in reader.read([url for url in urls if url not in outcomes]).items():
            outcomes[url] = (
                page
                if isinstance(page, Failure)
                else attempt(functools.partial(self._check_telem_page, page))
            )
        if settings.fallback_to_local and not deadline.stopped:
            incomplete = [url for url, outcome in outcomes.items() if _is_incomplete(outcome)]
            outcomes |= {
                url: _combine(outcomes[url], page) for url, page in self._locally(incomplete).items()
            }
        return outcomes

    def _check_telem_page(self, page: Page) -> Page:
        # Telem follows redirects out of our sight.
        screening.check_site(page.url, self._is_blocked)
        return _with_note(page, _NOT_WHOLE) if self._request.whole_page else page


def _is_incomplete(outcome: Page | Failure) -> bool:
    if isinstance(outcome, Page):
        return outcome.truncated or _NOT_WHOLE in outcome.notes
    return not isinstance(outcome, Blocked)


def _combine(telems: Page | Failure, ours: Page | Failure) -> Page | Failure:
    if isinstance(ours, Page):
        why = telems if isinstance(telems, Failure) else "Telem sent only part of it."
        return _with_note(ours, f"Read directly. {why}")
    tried = f"Reading it directly failed. {ours}"
    return Failure(f"{telems} {tried}") if isinstance(telems, Failure) else _with_note(telems, tried)


def _with_note(page: Page, note: str) -> Page:
    return replace(page, notes=(*page.notes, note))
