"""Stands in for the native HTTP client of ddgs, which no test could keep on loopback, and for the engines.

The query says what they do.
"""

import html
import json
import os
import time
from types import SimpleNamespace
from urllib.parse import unquote


class TimeoutError(Exception):
    pass


class Client:
    def __init__(self, **_):
        pass

    def __getattr__(self, name):
        return lambda *_, **__: None

    def request(self, method, url, **options):
        asked = unquote(f"{url} {options}")
        if "wikipedia.org" in url:
            page = {"query": {"pages": {"1": {"extract": "A drink."}}}}
            found = (
                ["", ["Tea"], [], ["https://en.wikipedia.org/wiki/Tea"]]
                if "encyclopedia" in asked
                else ["", []]
            )
            return _response(200, json.dumps(found if "opensearch" in url else page))
        if "grokipedia" in url:
            return _response(200, '{"results": []}')
        if "hang" in asked:
            time.sleep(60)
        if "crash" in asked:
            os._exit(9)
        if "refused" in asked:
            return _response(202 if "duckduckgo" in url else 429, "Too many requests")
        if "nothing" in asked or "duckduckgo" not in url:
            return _response(200, "<html><body></body></html>")
        query = (options.get("data") or options["params"])["q"]
        body = f"asked {query!r} in process {os.getpid()} with key {os.environ.get('EXA_API_KEY')}"
        link = f'<a href="https://example.org/shared/">{html.escape(body)}</a>'
        return _response(200, f'<div class="result__body"><h2>From ddgs</h2>{link}</div>')


def _response(status, text):
    return SimpleNamespace(status_code=status, text=text, content=text.encode())
