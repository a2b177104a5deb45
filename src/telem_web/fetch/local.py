"""Reading a page without Telem: HTML, PDF, JSON or any other text."""

from __future__ import annotations

import re

import turbohtml
import turbohtml.detect  # Registers the `whatwg-` codecs.

from ..children import run_child
from ..deadline import Deadline
from ..errors import Failure
from ..text import one_line, without_targets
from . import extraction
from .download import USE_A_BROWSER, Download, check_redirect, download, is_pdf
from .markup import absolute
from .page import Page
from .screening import Blocklist, showable

_MOST_REFRESHES = 3
# Nearly every page has scripts, so they count only where there is next to no text.
_THIN_CHARS, _BARE_CHARS = 1_200, 300
_LOOKS_LIKE_HTML = re.compile(rb"\W*<(?:!doctype html|html|head|body)", re.IGNORECASE)
_REFRESH = re.compile(r"""\s*[0-5](?:\.\d*)?\s*[;,]\s*(?:url\s*=\s*)?['"]?([^'"]+)""", re.IGNORECASE)


def read(url: str, is_blocked: Blocklist, deadline: Deadline, *, whole: bool) -> Page:
    for _ in range(_MOST_REFRESHES + 1):
        got = download(url, is_blocked, deadline)
        if is_pdf(got.body):
            return _pdf(got, deadline)
        if not _is_html(got):
            return _text(got)
        document = _parse(got.body, got.charset)
        if not (target := _refresh_target(document)) or (url := absolute(got.url, target)) == got.url:
            return _html(document, showable(got.url), whole=whole)
        check_redirect(url, is_blocked)
    raise Failure(f"The page keeps redirecting. {USE_A_BROWSER}")


def _is_html(got: Download) -> bool:
    if got.content_type in ("", "application/octet-stream"):
        return bool(_LOOKS_LIKE_HTML.match(got.body))
    return got.content_type in ("text/html", "application/xhtml+xml")


def _parse(body: bytes, charset: str | None) -> turbohtml.Document:
    try:
        return turbohtml.parse(body, encoding=charset, detect_encoding=True, positions=False)
    except LookupError:  # Browsers, too, pass over a charset that does not exist.
        return _parse(body, None)


def _refresh_target(document: turbohtml.Document) -> str | None:
    meta = document.select_one("meta[http-equiv=refresh i]:not(noscript meta)")
    match = _REFRESH.match(meta.attr("content") or "") if meta is not None else None
    return match[1].strip() if match else None


def _html(document: turbohtml.Document, url: str, *, whole: bool) -> Page:
    heading = document.select_one("head > title, h1")
    title = heading.text if heading is not None else ""
    doubt, thin = _gate(document)
    text = extraction.to_markdown(document, url, whole=whole)
    if not text:
        raise Failure(f"{doubt or 'The page has no text.'} {USE_A_BROWSER}")
    is_thin = len(without_targets(text)) < thin
    return Page(url, title, text, (f"{doubt} This is all that it shows. {USE_A_BROWSER}",) if is_thin else ())


def _gate(document: turbohtml.Document) -> tuple[str, int]:
    """What may stand before the real page, and the length of text under which to say so."""
    scripts = "The page seems to need JavaScript."
    if document.select_one("input[type=password]") is not None:
        return "The page seems to need a login.", _THIN_CHARS
    if any("javascript" in plea.text.lower() for plea in document.select("noscript")):
        return scripts, _THIN_CHARS
    if document.select_one("script:not([type*=json])") is not None:
        return scripts, _BARE_CHARS
    return "", 0


def _text(got: Download) -> Page:
    # Decoded as a browser would, but deaf to any `<meta charset>` that the text merely quotes.
    encoding = _parse(got.body.replace(b"<", b" "), got.charset).encoding
    text = got.body.decode(f"whatwg-{encoding}", "replace")
    if "\0" in text[:2_000]:
        kind = one_line(got.content_type, 80) or "a binary file"
        raise Failure(f"This is {kind}, not HTML, PDF or text. Download it with the terminal instead.")
    if not text.strip():
        raise Failure("The page is empty. Check the address.")
    return Page(showable(got.url), "", text)


def _pdf(got: Download, deadline: Deadline) -> Page:
    document = run_child("read_pdf", got.body, deadline)
    # PDFium marks a hyphen at the end of a line with this noncharacter.
    pages = [text.replace("\ufffe", "-").strip() for text in document["pages"]]
    if not any(pages):
        raise Failure("The PDF has no text, only images. It needs OCR or a vision tool.")
    blank = pages.count("")
    notes = (f"{blank} of {len(pages)} pages have no text; they may be scans.",) if blank else ()
    text = "\n\n".join(f"## Page {n} of {len(pages)}\n\n{text}" for n, text in enumerate(pages, 1) if text)
    return Page(showable(got.url), document["title"], text, notes)
