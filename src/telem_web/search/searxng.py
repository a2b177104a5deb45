"""Searches the user's SearXNG instance. Hermes' own provider does not pass on which engines failed."""

from __future__ import annotations

import httpx
from pydantic import BaseModel, ValidationError

from ..deadline import Deadline
from ..errors import Failure
from ..hermes import web
from ..http_clients import pooled_client, shared
from ..responses import Lenient

_client = shared(pooled_client)


class _Result(Lenient):
    url: str = ""
    title: str = ""
    content: str = ""
    score: float = 0


class _Response(BaseModel):
    results: list[_Result]
    # Each is an engine's name and the reason.
    unresponsive_engines: list[list[object]] = []


def search(query: str, limit: int, deadline: Deadline) -> web.SearchData:
    if not (address := web.searxng_url()):
        raise Failure("SEARXNG_URL is not set. Run `hermes tools`.")
    try:
        response = _client().get(
            f"{address}/search", params={"q": query, "format": "json", "pageno": 1}, timeout=deadline.check()
        )
    except (httpx.RequestError, httpx.InvalidURL) as error:
        raise Failure(f"SearXNG cannot be reached ({error}). Check SEARXNG_URL.") from None
    if not response.is_success:
        advice = " Allow the json format in its settings.yml." if response.status_code == 403 else ""
        raise Failure(f"SearXNG returned HTTP {response.status_code}.{advice}")
    try:
        answer = _Response.model_validate_json(response.content)
    except ValidationError:
        raise Failure("SearXNG's answer is not a list of results. Check SEARXNG_URL.") from None
    best = sorted(answer.results, key=lambda result: -result.score)[:limit]
    failed = ", ".join(f"{entry[0]} ({entry[1]})" for entry in answer.unresponsive_engines if entry[1:])
    return {
        "web": [{"url": row.url, "title": row.title, "description": row.content} for row in best],
        "outage": failed and f"{failed} did not answer",
    }
