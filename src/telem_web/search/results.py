"""Search results, whoever found them, and their fusion into one list."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from urllib.parse import unquote

# The usual constant of reciprocal rank fusion: agreement between providers outweighs one top rank.
_RANK_DAMPING = 60

_URL = re.compile(
    r"https?://(?:[^/?#\s]*@)?(?P<host>\[[^\]]+\]|[^/?#:\s]+)(?P<port>:\d+)?"
    r"(?P<path>/[^?#]*)?(?:\?(?P<query>[^#]*))?(?:#(?P<fragment>.*))?",
    re.IGNORECASE,
)
_TRACKING = ("utm_", "gclid=", "fbclid=", "msclkid=", "srsltid=", "mc_cid=", "mc_eid=")
_MOST_URL_CHARS = 2_000


@dataclass
class Result:
    """One provider's result. `texts` holds the summary first, then any excerpts and full content."""

    url: str
    title: str = ""
    texts: list[str] = field(default_factory=list)
    date: str = ""
    author: str = ""


@dataclass
class ProviderResults:
    """One provider's results for one query. `extras` are labelled texts, such as its own answer."""

    provider: str
    rows: list[Result] = field(default_factory=list)
    failed: bool = False
    problem: str = ""
    extras: list[tuple[str, str]] = field(default_factory=list)
    related: list[str] = field(default_factory=list)


@dataclass
class Hit:
    """One page, with all that its providers said about it."""

    identity: str
    host: str
    row: Result
    providers: list[str] = field(default_factory=list)
    score: float = 0


def identify(url: str) -> tuple[str, str] | None:
    """Return the host, and a key that all spellings of the address share, or None for no web address."""
    parts = _URL.fullmatch(url) if len(url) <= _MOST_URL_CHARS and url.isprintable() else None
    if not parts:
        return None
    host = parts["host"].lower().rstrip(".")
    if not host.isascii():
        host = ".".join(a if a.isascii() else f"xn--{a.encode('punycode').decode()}" for a in host.split("."))
    port = "" if parts["port"] in (None, ":80", ":443") else parts["port"]
    path = unquote(parts["path"] or "").rstrip("/")
    query = "&".join(
        sorted(p for p in (parts["query"] or "").split("&") if p and not p.startswith(_TRACKING))
    )
    # Single-page apps keep their route in the fragment.
    route = parts["fragment"] if (parts["fragment"] or "").startswith(("/", "!")) else ""
    return host, f"{host.removeprefix('www.')}{port}{path}?{query}#{route}"


def is_within(host: str, domains: Iterable[str]) -> bool:
    return any(host == domain or host.endswith(f".{domain}") for domain in domains)


def fuse(listings: Iterable[ProviderResults], is_wanted: Callable[[str], bool]) -> list[Hit]:
    """Merge the lists by reciprocal rank, with each page once. `is_wanted` judges a host."""
    hits: dict[str, Hit] = {}
    for listing in listings:
        for rank, row in enumerate(listing.rows, 1):
            if not (names := identify(row.url)):
                continue
            host, identity = names
            if not (hit := hits.get(identity)):
                hit = hits[identity] = Hit(identity, host, Result(row.url))
            _merge(hit.row, row)
            if listing.provider not in hit.providers:
                hit.providers.append(listing.provider)
                hit.score += 1 / (_RANK_DAMPING + rank)
    return sorted((hit for hit in hits.values() if is_wanted(hit.host)), key=lambda hit: -hit.score)


def _merge(kept: Result, other: Result) -> None:
    kept.url = min(kept.url, other.url, key=lambda url: (not url.startswith("https"), len(url)))
    kept.title = kept.title or other.title
    kept.date = kept.date or other.date
    kept.author = kept.author or other.author
    kept.texts = max(kept.texts, other.texts, key=lambda texts: sum(map(len, texts)))
