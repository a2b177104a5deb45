"""Reads pages through Telem."""

from __future__ import annotations

import functools
from dataclasses import dataclass
from typing import Any

from .. import router
from ..deadline import Deadline
from ..errors import Blocked, Failure, InvalidRequest
from ..responses import FetchResult
from ..settings import Credentials
from . import screening
from .page import Page

_BATCH = 5
# Finding passages needs the whole page, and Telem sends 20,000 characters unless asked for more.
_WHOLE_PAGE = {"inline_max_chars": 1_000_000}


@dataclass(frozen=True)
class TelemReader:
    """Reads pages through Telem for one call."""

    credentials: Credentials
    options: dict[str, Any]
    metadata: dict[str, Any]
    deadline: Deadline

    def read(self, urls: list[str]) -> dict[str, Page | Failure]:
        pages = self._read([urls[start : start + _BATCH] for start in range(0, len(urls), _BATCH)])
        # One URL that Telem will not take fails its whole batch, so then each is asked for alone.
        if len(rejected := [url for url in urls if isinstance(pages[url], InvalidRequest)]) > 1:
            pages |= self._read([[url] for url in rejected])
        return pages

    def _read(self, batches: list[list[str]]) -> dict[str, Page | Failure]:
        answers = self.deadline.gather([functools.partial(self._post, batch) for batch in batches])
        return {
            url: answer if isinstance(answer, Failure) else _page(url, index, answer)
            for batch, answer in zip(batches, answers, strict=True)
            for index, url in enumerate(batch)
        }

    def _post(self, urls: list[str]) -> list[dict[str, Any]]:
        def post(options: dict[str, Any]) -> Any:
            body = {"urls": urls, "metadata": self.metadata} | ({"options": options} if options else {})
            return router.call(self.credentials, "/v1/fetch", body, self.deadline)

        try:
            answer = post(self.options | _WHOLE_PAGE)
        except InvalidRequest:  # A deployment may not allow that much.
            answer = post(self.options)
        runs = router.objects(answer.get("preprocessor_runs") if isinstance(answer, dict) else None)
        return [run for run in runs if run.get("preprocessor_name") == "web_fetch"]


def _page(url: str, index: int, runs: list[dict[str, Any]]) -> Page | Failure:
    matching = [r for r in runs if r.get("query") == url] or [
        r for r in runs if r.get("batch_index") == index
    ]
    run = matching[0] if matching else {}
    rows = router.objects(router.payload(run).get("fetched_results"))
    result = FetchResult.model_validate(rows[0] if rows else {})
    status = result.http_status
    if status < 400 and result.status != "failed" and result.content.strip():
        return Page(_final_url(result, url), result.title, result.content, truncated=result.content_truncated)
    reason = result.error or run.get("error")
    reason = reason or (f"HTTP {status}" if status >= 400 else "it got no text")
    return Failure(
        f"Telem could not read the page: {router.describe(reason).rstrip('.')}. Try another source."
    )


def _final_url(result: FetchResult, asked: str) -> str:
    try:
        return screening.without_tokens(str(screening.parse(result.canonical_url or result.url)))
    except Blocked:
        return asked
