"""The tools as the model sees them. Hermes' tool catalogue shows only a first sentence's 60 characters."""

from typing import Any

MOST_QUERIES = 32
MOST_URLS = 10
MOST_DOMAINS = 20
MOST_RESULTS = 20
PAGE_CHARS = 20_000

_STRINGS = {"type": "array", "items": {"type": "string"}}


def _batch(key: str, description: str) -> dict[str, Any]:
    """Return the schema of a list of queries or URLs.

    Current Hermes rejects a call that the schema does not allow before we can repair it. So items may
    be objects, and the batch is not listed as `required`, which would rule out `query` and `url`.
    """
    wrapped = {"type": "object", "properties": {key: {"type": "string"}}}
    return {"type": "array", "items": {"anyOf": [{"type": "string"}, wrapped]}, "description": description}


SEARCH = {
    "name": "telem_search",
    "description": (
        "Search the web with several queries and providers at once. Put related queries in one call: they "
        "run together and come back grouped per query, with titles, URLs and snippets. When a snippet is "
        "not enough, read the page with telem_fetch. A list marked Partial names the offset to go on from."
    ),
    "parameters": {
        "type": "object",
        "properties": {
            "queries": _batch("query", f"Required: 1 to {MOST_QUERIES} search queries, as strings."),
            "goal": {"type": "string", "description": "A few words on what you are trying to find out."},
            "published_after": {"type": "string", "description": "Earliest date of publication, YYYY-MM-DD."},
            "published_before": {"type": "string", "description": "Latest date of publication, YYYY-MM-DD."},
            "include_domains": _STRINGS | {"description": "Only these sites, such as python.org."},
            "exclude_domains": _STRINGS | {"description": "Leave out these sites."},
            "num_results": {
                "type": "integer",
                "description": f"Results to ask of each provider, 1 to {MOST_RESULTS}. Default 5.",
            },
            "offset": {"type": "integer", "description": "Results to skip, to continue a partial list."},
        },
    },
}

FETCH = {
    "name": "telem_fetch",
    "description": (
        "Read pages, PDFs, Office files and feeds, several at once. Give a goal: a long page then returns "
        "its opening plus the passages that match, wherever they lie. A page marked Partial names the "
        "offset to read on from."
    ),
    "parameters": {
        "type": "object",
        "properties": {
            "urls": _batch("url", f"Required: 1 to {MOST_URLS} web addresses, as strings."),
            "goal": {
                "type": "string",
                "description": "What you want from the pages, in the language and words that they would use.",
            },
            "offset": {"type": "integer", "description": "Read straight on from this character."},
            "max_chars": {"type": "integer", "description": f"Characters per page. Default {PAGE_CHARS}."},
            "whole_page": {
                "type": "boolean",
                "description": "Keep menus, sidebars and comments too. Use it if something seems missing.",
            },
        },
    },
}
