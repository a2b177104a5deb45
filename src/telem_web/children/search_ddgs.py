"""One ddgs search. Its HTTP client can block while holding the GIL."""

import json
import sys
from typing import Any

from ddgs import DDGS
from ddgs.exceptions import DDGSException


def search(query: str, limit: int) -> dict[str, Any]:
    try:
        rows = DDGS(timeout=8).text(query, max_results=limit)
    except DDGSException as error:
        # ddgs reports an empty list as an error.
        return {"result": []} if str(error).startswith("No results") else {"error": str(error)}
    return {
        "result": [
            {"url": r.get("href"), "title": r.get("title"), "description": r.get("body")} for r in rows
        ]
    }


if __name__ == "__main__":
    json.dump(search(**json.load(sys.stdin)), sys.stdout)
