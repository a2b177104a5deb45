"""Reads an RSS or Atom feed."""

from __future__ import annotations

import io

import feedparser
from feedparser import FeedParserDict

from . import Reading
from .markdown import fragment_to_markdown

_DAMAGED = "The feed is not well-formed XML, so parts may be missing. whole_page shows its source."


def read(body: bytes, url: str, charset: str | None) -> Reading | None:
    """Return the feed's entries in its own order, or None if it has none."""
    headers = {"content-location": url, "content-type": f"application/xml; charset={charset or ''}"}
    # Given bytes, feedparser would first try them as the name of a file.
    parsed = feedparser.parse(
        io.BytesIO(body), response_headers=headers, sanitize_html=False, resolve_relative_uris=False
    )
    if not parsed.entries:
        return None
    parts = [_text(parsed.feed.get("subtitle_detail")), *map(_entry, parsed.entries)]
    is_damaged = parsed.bozo and not isinstance(parsed.bozo_exception, feedparser.ThingsNobodyCaresAboutButMe)
    title = _text(parsed.feed.get("title_detail"))
    return Reading("\n\n".join(filter(None, parts)), title, [_DAMAGED] if is_damaged else [])


def _entry(entry: FeedParserDict) -> str:
    title = " ".join(_text(entry.get("title_detail")).split()) or "Untitled"
    date = entry.get("published") or dict.get(entry, "updated")
    lines = [
        f"## [{title}]({entry['link']})" if entry.get("link") else f"## {title}",
        ", ".join(filter(None, [date, entry.get("author")])),
        max(map(_text, [entry.get("summary_detail"), *entry.get("content", [])]), key=len),
        *(f"Attachment: {file['href']}" for file in entry.get("enclosures", []) if file.get("href")),
    ]
    return "\n\n".join(filter(None, lines))


def _text(detail: FeedParserDict | None) -> str:
    if not detail:
        return ""
    value = str(detail["value"])
    return fragment_to_markdown(value, detail["base"]) if "html" in detail["type"] else value
