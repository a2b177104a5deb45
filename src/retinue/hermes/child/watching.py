"""Checks whether the page, or the script's output, that a routine watches has changed. It calls no model."""

from __future__ import annotations

import difflib
import json
import re
from html.parser import HTMLParser
from typing import Any

import httpx

from . import management
from .call import ask

_MAX_BYTES = 5 << 20
_MAX_LINES = 20_000
_MAX_REDIRECTS = 10
_SECONDS = 30
_UNSEEN = ("script", "style", "noscript", "template", "svg")
_CELLS = ("td", "th")
_INLINE = ("a", "b", "i", "em", "strong", "span", "code", "small", "sub", "sup", "time", *_CELLS)


class _VisibleText(HTMLParser):
    """Scripts and attributes change with each load, while the page says the same."""

    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._unseen = 0

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._unseen += tag in _UNSEEN
        self.pieces.append(" " if tag in _CELLS else "" if tag in _INLINE else "\n")

    def handle_endtag(self, tag: str) -> None:
        self._unseen = max(0, self._unseen - (tag in _UNSEEN))
        self.pieces.append("" if tag in _INLINE else "\n")

    def handle_data(self, data: str) -> None:
        if not self._unseen:
            self.pieces.append(re.sub(r"\s+", " ", data))


def _content(response: httpx.Response) -> str:
    body = bytearray()
    for chunk in response.iter_bytes():
        if len(body := body + chunk) > _MAX_BYTES:
            raise ValueError(f"The page is over {_MAX_BYTES >> 20} MB. Watch a smaller one.")
    text = body.decode(response.encoding or "utf-8", errors="replace")
    kind = response.headers.get("content-type", "")
    if "html" in kind:
        (parser := _VisibleText()).feed(text)
        parser.close()
        return "".join(parser.pieces)
    # A document on one line would show as one change.
    return re.sub(r'(?<=[,{\[])(?=\s*")|(?<=>)(?=<[^/])', "\n", text) if re.search("json|xml", kind) else text


def _fetch(url: str) -> str:
    """Each address on the way must pass the rules of Hermes' own fetching."""
    from tools import url_safety, website_policy

    # Later releases also check the address that is dialled.
    with getattr(url_safety, "create_ssrf_safe_client", httpx.Client)(timeout=_SECONDS) as client:
        for _ in range(_MAX_REDIRECTS):
            if blocked := website_policy.check_website_access(url):
                raise ValueError(blocked["message"])
            if not url_safety.is_safe_url(url):
                raise ValueError(
                    f"Hermes does not fetch {url}: its host is unknown or private. "
                    "`security.allow_private_urls` in the bot's config.yaml allows private ones."
                )
            with client.stream("GET", url) as response:
                if response.is_success:
                    return _content(response)
                if not response.next_request:
                    raise ValueError(f"{url} answers with status {response.status_code}. Check the address.")
                url = str(response.next_request.url)
    raise ValueError("The page redirects too often. Watch its final address.")


def _read(job: dict[str, Any], source: str) -> str:
    if source != job.get("monitor_script"):
        try:
            return _fetch(source)
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            raise ValueError(f"{source} cannot be reached ({error or 'no answer'}).") from None
    from cron.monitor import _run_monitor_source

    succeeded, output = _run_monitor_source(job)
    if not succeeded:
        raise ValueError(output)
    return str(output)


def check(job: dict[str, Any], source: str) -> str:
    """Tell the server of a change, and return why the check failed, if it did. The first one only notes."""
    management.load_profile()
    from .cron_jobs import snapshot_file

    try:
        lines = [line for line in map(str.strip, _read(job, source).splitlines()) if line]
    except ValueError as error:
        return str(error)
    if len(lines) > _MAX_LINES:
        return f"The page has over {_MAX_LINES:,} lines. Watch a smaller one."
    file = snapshot_file(job["id"])
    before = json.loads(file.read_text()).get(source) if file.exists() else None
    if before == lines:
        return ""
    diff = "\n".join(difflib.unified_diff(before or [], lines, "before", "now", n=2, lineterm=""))
    # The server has the change on disk before the page counts as seen.
    if before is None or ask("changed", diff=diff):
        file.parent.mkdir(exist_ok=True)
        file.with_suffix(".new").write_text(json.dumps({source: lines}))
        file.with_suffix(".new").replace(file)
    return ""
