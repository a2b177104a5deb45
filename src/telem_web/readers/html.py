"""Reads an HTML page."""

from __future__ import annotations

import re

import turbohtml
from turbohtml import Document

from ..text import without_targets
from . import Reading, embedded, selection
from .markdown import absolute, prepare, render
from .selection.outline import read_metadata

# Nearly every page has scripts, so they count only where there is next to no text.
_THIN_CHARS, _BARE_CHARS = 1_200, 300
_REFRESH = re.compile(r"""\s*[0-5](?:\.\d*)?\s*[;,]\s*(?:url\s*=\s*)?['"]?([^'"]+)""", re.IGNORECASE)
_EMBEDDED = "This includes text from the page's embedded data, which its scripts would display."


def parse(body: bytes, charset: str | None) -> Document:
    try:
        return turbohtml.parse(
            body,
            encoding=charset,
            detect_encoding=True,
            positions=False,
            allow_declarative_shadow_roots=False,
        )
    except LookupError:  # Browsers, too, pass over a charset that does not exist.
        return parse(body, None)


def read(document: Document, url: str, *, whole: bool) -> Reading:
    """Return the page's main content, or all of its text. Takes the document apart."""
    if target := _refresh_target(document, url, "meta[http-equiv=refresh i]:not(noscript meta)"):
        return Reading(redirect=target)
    without_scripts = _refresh_target(document, url, "noscript meta[http-equiv=refresh i]")
    metadata, scripts = read_metadata(document, url), embedded.data_scripts(document)
    needs, thin_chars = _obstacle(document)

    prepare(document, url)
    everything = render(document)
    text = everything if whole else selection.main_content(document, metadata) or everything
    shown = len(without_targets(text))
    if article := embedded.missing_article(scripts, everything, url, is_thin=shown < _THIN_CHARS):
        return Reading(f"{text}\n\n{article}".strip(), metadata.title, [_EMBEDDED])
    return Reading(
        text,
        metadata.title,
        # A page with text of its own sends readers without scripts only to a plea for them.
        redirect=without_scripts if shown < _BARE_CHARS else "",
        needs=needs if shown < thin_chars else "",
    )


def _refresh_target(document: Document, url: str, selector: str) -> str:
    meta = document.select_one(selector)
    match = _REFRESH.match(meta.attr("content") or "") if meta is not None else None
    return target if match and (target := absolute(url, match[1])) != url else ""


def _obstacle(document: Document) -> tuple[str, int]:
    """Return what the page may need, and the length of text under which that is likely."""
    if document.select_one("input[type=password]") is not None:
        return "a login", _THIN_CHARS
    if any("javascript" in plea.text.lower() for plea in document.select("noscript")):
        return "JavaScript", _THIN_CHARS
    if document.select_one("script:not([type*=json], [type^='math/'])") is not None:
        return "JavaScript", _BARE_CHARS
    return "", 0
