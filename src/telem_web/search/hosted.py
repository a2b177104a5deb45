"""Searches through Telem."""

from __future__ import annotations

import json
import re
from typing import Any

from .. import router
from ..arguments import SearchRequest
from ..deadline import Deadline
from ..errors import Failure
from ..options import Options
from ..responses import ProviderRun, SearchResult
from ..settings import Credentials
from ..text import clip, one_line
from .results import ProviderResults, Result

_OLDEST_SCHEMA = 2
_MOST_EXCERPTS = 4
_EXCERPT_CHARS = 1_000


def search(
    queries: list[str],
    request: SearchRequest,
    options: Options,
    metadata: dict[str, Any],
    credentials: Credentials,
    deadline: Deadline,
) -> list[list[ProviderResults]]:
    """Return each provider's results for each query."""
    inputs = [{"query": query} for query in queries]
    body = {
        "user_input": inputs if len(inputs) > 1 else inputs[0],
        "postprocessor_names": [],
        "metadata": metadata,
    }
    asked = {"num_results", "published_after", "published_before", "include_domains"}
    if block := options.search | request.model_dump(include=asked, exclude_defaults=True):
        body["search"] = block
    answer = router.call(credentials, "/v1/interactions", body, deadline)

    version = answer.get("normalized_schema_version") if isinstance(answer, dict) else None
    if not isinstance(version, int) or version < _OLDEST_SCHEMA:
        raise Failure(
            f"Version error: this Telem router sends schema version {one_line(repr(version), 20)}, and "
            f"{_OLDEST_SCHEMA} or later is needed. Update it, or point TELEM_BASE_URL at a current one."
        )

    listings: list[list[ProviderResults]] = [[] for _ in queries]
    for run in router.objects(answer.get("preprocessor_runs")):
        index = run.get("batch_index")
        if not (isinstance(index, int) and 0 <= index < len(queries)):
            index = queries.index(run["query"]) if run.get("query") in queries else None
        if index is not None or len(queries) == 1:
            listings[index or 0].append(_listing(run))
    return listings


def _listing(run: dict[str, Any]) -> ProviderResults:
    name = one_line(str(run.get("preprocessor_name") or "unnamed"), 30)
    payload = router.payload(run)
    if run.get("status") == "failed" or not isinstance(payload.get("results"), list):
        return ProviderResults(name, failed=True, problem=router.describe(run.get("error")))

    parsed = [SearchResult.model_validate(row) for row in router.objects(payload["results"])]
    rows = [_row(result) for result in parsed if result.url]
    envelope = ProviderRun.model_validate(payload)
    lost = len(rows) < len(payload["results"]) or any(
        warning.get("code") == "normalize_failed" for warning in envelope.warnings
    )
    extras = [("Answer", envelope.answer)] if envelope.answer else []
    for label, data in (("Entities", envelope.entities), ("Verticals", envelope.verticals)):
        if data:
            extras.append((label, json.dumps(data, ensure_ascii=False)))
    groups = [group for group in envelope.related.values() if isinstance(group, list)]
    related = [item for group in groups for item in group if isinstance(item, str)]
    return ProviderResults(
        name, rows, lost and not rows, "some results were unreadable" if lost else "", extras, related
    )


def _row(result: SearchResult) -> Result:
    excerpts = [clip(excerpt, _EXCERPT_CHARS) for excerpt in result.excerpt[:_MOST_EXCERPTS]]
    texts = [result.summary, *excerpts, result.full_content.get("content")]
    return Result(
        result.url.strip(),
        result.title,
        list(dict.fromkeys(text for text in texts if text and isinstance(text, str))),
        re.sub(r"T\d.*", "", result.publish_date),
        str(result.source.get("author") or ""),
    )
