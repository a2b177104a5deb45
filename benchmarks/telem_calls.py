"""Whole tool calls against loopback servers, in a scratch Hermes home.

    python -m benchmarks.telem_calls

Each time is the shortest of several by the wall clock, which a busy machine disturbs least.
"""

from __future__ import annotations

import json
import os
import random
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import httpx
import telem as sdk

from telem_web import sessions, tools
from tests.telem_web.servers import KEY, Request, Response, Site, Telem, row

PROVIDERS = ("exa", "tavily", "brave", "parallel", "ceramic", "seltz", "you")
SLOW_SECONDS = 1.0
SESSION = "benchmark"


def milliseconds(call: Callable[[], object], repeats: int) -> float:
    call()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return 1000 * min(times)


def prose(chance: random.Random, words: int) -> str:
    return " ".join(f"word{chance.randrange(5_000)}" for _ in range(words)) + "."


def use(tool: Callable[..., str], **arguments: Any) -> None:
    result = tool(arguments, session_id=SESSION)
    if not result.startswith("<untrusted") or "ailed: " in result:
        raise SystemExit(result)


def overhead(telem: Telem, count: int) -> None:
    """What a call costs beyond the bare request. The server replays one answer, so it does little."""
    chance = random.Random(count)
    telem.results = {
        name: lambda query: [
            row(f"https://site{chance.randrange(25)}.example/{query}", prose(chance, 8), prose(chance, 60))
            for _ in range(5)
        ]
        for name in PROVIDERS
    }
    queries = [f"query{n}" for n in range(count)]
    body = {"user_input": [{"query": query} for query in queries]}
    with httpx.Client(base_url=telem.url, headers={"Authorization": f"Bearer {KEY}"}) as client:
        recorded = Response(client.post("/v1/interactions", json=body).content, type="application/json")
        telem.interruptions = [recorded] * 1_000
        bare = milliseconds(lambda: client.post("/v1/interactions", json=body), 100)

    def through_sdk() -> None:
        with sdk.Telem() as client:
            client.search(queries)

    ours = milliseconds(lambda: use(tools.telem_search, queries=queries, goal="a goal"), 100)
    theirs = milliseconds(through_sdk, 30)
    telem.interruptions = []
    print(
        f"  {count:2} x {len(PROVIDERS)} providers x 5 rows: request {bare:.1f} ms; overhead of the tool "
        f"{ours - bare:.1f} ms, of a new SDK client for each call {theirs - bare:.1f} ms"
    )


def slow_pages(site: Site) -> None:
    def slowly(request: Request) -> Response:
        time.sleep(SLOW_SECONDS)
        return Response(f"<p>{prose(random.Random(0), 12)}</p>" * 500)

    urls = [site.add(f"/slow/{n}", slowly) for n in range(5)]
    one, five = (milliseconds(lambda n=n: use(tools.telem_fetch, urls=urls[:n]), 3) for n in (1, 5))
    print(f"  pages: one {one:.0f} ms, five {five:.0f} ms, {five / one:.2f} times")


def slow_providers(configure: Callable[..., None]) -> None:
    from agent.web_search_provider import WebSearchProvider
    from agent.web_search_registry import register_provider

    class Slow(WebSearchProvider):
        name = "slow"

        def is_available(self) -> bool:
            return True

        def search(self, query: str, limit: int = 5) -> dict[str, Any]:
            time.sleep(SLOW_SECONDS)
            return {"success": True, "data": {"web": [{"url": f"https://{self.name}.example/"}]}}

    names = [f"slow{n}" for n in range(5)]
    for name in names:
        register_provider(type(name, (Slow,), {"name": name})())
    times = []
    for count in (1, 5):
        configure(mode="local", local_providers=names[:count])
        times.append(milliseconds(lambda: use(tools.telem_search, queries=["tea"]), 3))
    print(f"  providers: one {times[0]:.0f} ms, five {times[1]:.0f} ms, {times[1] / times[0]:.2f} times")


def page_sizes(site: Site) -> None:
    chance = random.Random(0)
    for paragraphs in (10, 1_000, 9_000):
        html = "".join(f"<h2>Part {n}</h2><p>{prose(chance, 60)}</p>" for n in range(paragraphs))
        url = site.add(f"/{paragraphs}", html)
        read, goal, onward = (
            milliseconds(lambda url=url, more=more: use(tools.telem_fetch, urls=[url], **more), 9)
            for more in ({}, {"goal": prose(chance, 8)}, {"offset": 1_000})
        )
        print(
            f"  {len(html) / 1e3:5.0f} kB: read {read:.1f} ms, with a goal {goal:.1f} ms, on {onward:.1f} ms"
        )


def main() -> None:
    with tempfile.TemporaryDirectory() as home, Telem() as telem, Site() as site:
        os.environ.update(HOME=home, HERMES_HOME=home, TERMINAL_CWD=home)
        os.environ.update(TELEM_API_KEY=KEY, TELEM_BASE_URL=telem.url)

        def configure(**settings: Any) -> None:
            config = {
                "model": {"default": "m", "context_length": 200_000},
                "security": {"allow_private_urls": True},
                "plugins": {"entries": {"telem": {"settings": settings}}},
            }
            (Path(home) / "config.yaml").write_text(json.dumps(config))

        configure()
        history = [{"role": role, "content": "Some words. " * 200} for role in ("user", "assistant")] * 50
        sessions.on_request(session_id=SESSION, model="m", conversation_history=history)
        print("A search through Telem, 100 messages into a conversation")
        for count in (1, 5, 32):
            overhead(telem, count)
        configure(mode="local")
        print("Fetching one page with no key, and reading on from the cache")
        page_sizes(site)
        print(f"Servers that take {SLOW_SECONDS:g} s")
        slow_pages(site)
        slow_providers(configure)


if __name__ == "__main__":
    main()
