"""Chooses the reader for a file. Each reader's library is imported when it is first needed."""

from __future__ import annotations

import re

import turbohtml.detect  # noqa: F401  # Registers the `whatwg-` codecs.

from ..errors import Failure
from ..text import one_line
from . import Reading, html, is_office, is_pdf

_LOOKS_LIKE_HTML = re.compile(rb"\W*<(?:!doctype html|html|head|body)", re.IGNORECASE)
# The first element, after any declaration, style sheet and comments.
_FEED_ROOT = re.compile(
    rb"[^<]{0,99}(?:(?><!--.*?-->|<[?!][^>]*>)\s*)*+<(?:rss|(?:\w+:)?feed|rdf:RDF(?=[^>]*purl\.org/rss))[\s>]",
    re.DOTALL,
)


def read(body: bytes, *, url: str, content_type: str, charset: str | None, whole: bool) -> Reading:
    if is_pdf(body):
        from . import pdf

        return pdf.read(body)
    if is_office(body):
        from . import office

        return office.read(body)
    # Without its zero bytes, the start of a UTF-16 file matches too.
    if not whole and _FEED_ROOT.match(body[:8_000].replace(b"\0", b"")):
        from . import feed

        if reading := feed.read(body, url, charset):
            return reading
    if _is_html(body, content_type):
        return html.read(html.parse(body, charset), url, whole=whole)
    return _read_text(body, content_type, charset)


def _is_html(body: bytes, content_type: str) -> bool:
    if content_type in ("", "application/octet-stream"):
        return bool(_LOOKS_LIKE_HTML.match(body))
    return content_type in ("text/html", "application/xhtml+xml")


def _read_text(body: bytes, content_type: str, charset: str | None) -> Reading:
    # Decoded as a browser would, but deaf to any `<meta charset>` that the text merely quotes.
    encoding = html.parse(body.replace(b"<", b" "), charset).encoding
    text = body.decode(f"whatwg-{encoding}", "replace")
    if "\0" in text[:2_000]:
        kind = one_line(content_type, 80) or "a binary file"
        raise Failure(
            f"This is {kind}, not a page, a document or text. Download it with the terminal instead."
        )
    if not text.strip():
        raise Failure("The page is empty. Check the address.")
    return Reading(text)
