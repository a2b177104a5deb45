"""Telem and web sites, on loopback."""

import json
import threading
import uuid
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

KEY = "tlm_4fT9xQ2mZ7vB1nK8sLw3"
OTHER_KEY = "tlm_Hq5Rz0cY6uD2eJ9aXp7M"


@dataclass
class Request:
    path: str
    headers: dict
    body: dict | None
    client_port: int

    @property
    def query(self):
        return parse_qs(urlsplit(self.path).query)


@dataclass
class Response:
    """A body of dict or list is sent as JSON; an iterator of bytes is streamed."""

    body: str | bytes | dict | list | Iterable[bytes] = ""
    status: int = 200
    type: str | None = "text/html; charset=utf-8"
    headers: dict = field(default_factory=dict)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        content = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.path, self.headers, json.loads(content or "null"), self.client_address[1])
        self.server.requests.append(request)
        with suppress(ConnectionError):
            self._send(self.server.answer(request))

    do_POST = do_CONNECT = do_GET

    def _send(self, response):
        body, kind = response.body, response.type
        if isinstance(body, dict | list):
            body, kind = json.dumps(body), "application/json"
        body = body.encode() if isinstance(body, str) else body
        framing = {"Content-Length": len(body)} if isinstance(body, bytes) else {"Connection": "close"}
        self.send_response(response.status)
        for name, value in (framing | {"Content-Type": kind} | response.headers).items():
            if value is not None:
                self.send_header(name, str(value))
        self.end_headers()
        for chunk in [body] if isinstance(body, bytes) else body:
            self.wfile.write(chunk)

    def log_message(self, *_):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.requests = []
        # A handler that must hang waits for this.
        self.closing = threading.Event()

    def handle_error(self, *_):
        pass

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()


class Site(_Server):
    def __init__(self):
        super().__init__()
        self._pages = {}

    def add(self, path, page, **options):
        """Serve a body, or what a function of the request returns. Gives the page's URL."""
        self._pages[path] = page if callable(page) else lambda request: Response(page, **options)
        return self.url + path

    def redirect(self, path, target):
        return self.add(path, "", status=302, headers={"Location": target})

    def searxng(self, find, unresponsive=()):
        """Act as a SearXNG instance, for Hermes' provider of that name. `find` maps a query to rows."""
        outage = {"unresponsive_engines": list(unresponsive)}
        self.add("/search", lambda request: Response({"results": find(request.query["q"][0])} | outage))

    def answer(self, request):
        page = self._pages.get(urlsplit(request.path).path)
        return page(request) if page else Response("Not found", 404)


_SEARCH_OPTIONS = {
    *("tier", "fields", "providers", "provider_overrides", "num_results", "include_raw"),
    *("include_full_content", "auto_routing", "max_routing_providers", "topic"),
    *("published_after", "published_before", "include_domains"),
}
_FETCH_OPTIONS = {"providers", "inline_content", "inline_max_chars", "content_format", "tier", "no_cache"}
_PROVIDERS = ["exa", "tavily", "brave", "parallel", "ceramic", "seltz", "you"]


def row(url, title="A title", summary="A summary.", **more):
    return {"url": url, "title": title, "summary": summary} | more


class Telem(_Server):
    """`results` maps a provider to its rows, to a function of the query that gives them, to a whole
    payload, or to the message of its failure. `pages` maps a URL to its text or to a whole row.
    Responses put in `interruptions` are sent first."""

    def __init__(self):
        super().__init__()
        self.results = {"exa": [row("https://example.org/a")]}
        self.pages = {}
        self.interruptions = []
        self.version = 2
        self.most_inline_chars = 1_000_000

    @property
    def sent(self):
        return self.requests[-1].body

    def answer(self, request):
        if self.interruptions:
            interruption = self.interruptions.pop(0)
            return interruption(request) if callable(interruption) else interruption
        if request.headers["Authorization"] not in (f"Bearer {KEY}", f"Bearer {OTHER_KEY}"):
            return Response({"detail": "Invalid API key"}, 401)
        if request.path == "/v1/preprocessors":
            return Response({"preprocessors": [{"name": name} for name in _PROVIDERS]})
        route = {"/v1/interactions": self._search, "/v1/fetch": self._fetch}.get(request.path)
        return route(request.body) if route else Response({"detail": "Not Found"}, 404)

    def _search(self, body):
        inputs = body["user_input"] if isinstance(body["user_input"], list) else [body["user_input"]]
        if problem := _search_problem(inputs, body.get("search", {})):
            return Response({"detail": problem}, 400)
        runs = []
        for index, entry in enumerate(inputs):
            for name, found in self.results.items():
                found = found(entry["query"]) if callable(found) else found
                payload = {"results": found} if isinstance(found, list) else found
                runs.append(_run(name, entry["query"], index, payload))
        return _interaction(runs, normalized_schema_version=self.version)

    def _fetch(self, body):
        options = body.get("options", {})
        inline = options.get("inline_max_chars", 20_000)
        problems = {
            "Unknown field": set(body) - {"urls", "metadata", "options"} or set(options) - _FETCH_OPTIONS,
            "Give 1 to 5 URLs": not 1 <= len(body["urls"]) <= 5,
            "inline_max_chars is too large": inline > self.most_inline_chars,
            "Unsupported URL": any(url.endswith("/unsupported") for url in body["urls"]),
        }
        if problem := next((message for message, found in problems.items() if found), None):
            return Response({"error": {"code": "invalid_request", "message": problem}}, 400)
        runs = []
        for index, url in enumerate(body["urls"]):
            page = self.pages.get(url)
            if isinstance(page, str):
                page = {"title": "A page", "content": page[:inline], "content_truncated": len(page) > inline}
            payload = {"fetched_results": [{"url": url, "status": "succeeded"} | page]} if page else "No page"
            runs.append(_run("web_fetch", url, index, payload))
        return _interaction(runs[::-1])


def _search_problem(inputs, options):
    include, exclude = (options.get("providers", {}).get(half) for half in ("include", "exclude"))
    problems = {
        "Give 1 to 32 queries": not 1 <= len(inputs) <= 32,
        "Unknown option": set(options) - _SEARCH_OPTIONS,
        "Give tier or fields": "tier" in options and "fields" in options,
        "Unknown provider": {*(include or []), *(exclude or [])} - set(_PROVIDERS),
        "Empty or conflicting selection": include == [] or set(include or []) & set(exclude or []),
        "Override for an unselected provider": set(options.get("provider_overrides", []))
        - set(include or []),
        "Unknown routing mode": options.get("auto_routing") == "off",
        "Give 1 to 20 results": not 1 <= options.get("num_results", 5) <= 20,
    }
    return next((message for message, found in problems.items() if found), None)


def _run(name, query, index, payload):
    run = {"id": str(uuid.uuid4()), "preprocessor_name": name, "query": query, "batch_index": index}
    if isinstance(payload, str):
        return run | {"status": "failed", "output_payload": None, "error": {"type": "E", "message": payload}}
    return run | {"status": "succeeded", "output_payload": payload, "error": None}


def _interaction(runs, **more):
    ids = {"session_id": str(uuid.uuid4()), "interaction_id": str(uuid.uuid4())}
    return Response(ids | {"status": "succeeded", "preprocessor_runs": runs} | more)
