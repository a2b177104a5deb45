"""Downloads a URL within limits of size, time and redirects."""

from __future__ import annotations

import functools
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

import httpx

from .. import retry
from ..deadline import Deadline
from ..errors import Blocked, Failure
from ..readers import USE_A_BROWSER, is_office, is_pdf
from ..text import one_line
from . import connection, screening
from .screening import Blocklist

MOST_REDIRECTS = 10
MOST_PAGE_BYTES = 10_000_000
MOST_DOCUMENT_BYTES = 50_000_000

_HEADERS = {
    "User-Agent": "Mozilla/5.0 (compatible; hermes-retinue-telem)",
    "Accept": "text/html, text/markdown, application/pdf;q=0.9, */*;q=0.8",
    # httpx would inflate a chunk whole; zlib can be stopped at the limit.
    "Accept-Encoding": "gzip",
}


@dataclass(frozen=True)
class Download:
    """A downloaded file, and the address at which redirects ended."""

    url: str
    content_type: str
    charset: str | None
    body: bytes


def download(url: str, is_blocked: Blocklist, deadline: Deadline) -> Download:
    with _reporting_errors(deadline):
        return _follow(url, is_blocked, deadline)


def relay(
    method: str, url: str, headers: dict[str, str], content: bytes, deadline: Deadline
) -> tuple[httpx.Response, bytes]:
    """Make one request for a browser, and return the response and its body. No redirect is followed."""
    sent = httpx.Headers(headers, encoding="utf-8")
    sent["Accept-Encoding"] = _HEADERS["Accept-Encoding"]
    with _reporting_errors(deadline):
        request = httpx.Request(method, url, headers=sent, content=content)
        with closing(_send(request, deadline)) as response:
            return response, _read(response, deadline)


@contextmanager
def _reporting_errors(deadline: Deadline) -> Iterator[None]:
    try:
        yield
    except httpx.TimeoutException:
        raise deadline.timeout_error() from None
    except (httpx.RequestError, httpx.InvalidURL, zlib.error) as error:
        cause = one_line(str(error), 200).rstrip(".")
        raise Failure(f"The download failed: {cause}. Try again later, or another source.") from None


def check_redirect(url: str, is_blocked: Blocklist) -> None:
    """Refuse a redirect to a blocked site or address. A token that the site itself adds is allowed."""
    try:
        screening.check_site(url, is_blocked)
        screening.check_address(url)
    except Blocked as refusal:
        raise Blocked(f"A redirect was not followed. {refusal}") from None


def _follow(url: str, is_blocked: Blocklist, deadline: Deadline) -> Download:
    # Some sites set a cookie and redirect to themselves. It lasts for this download only.
    cookies = httpx.Cookies()
    for _ in range(MOST_REDIRECTS + 1):
        request = httpx.Request("GET", url, headers=_HEADERS, cookies=cookies)
        send = functools.partial(_send, request, deadline)
        with closing(retry.while_busy(send, deadline)) as response:
            if not response.next_request:
                _check_response(response)
                return Download(url, _type_of(response), response.charset_encoding, _read(response, deadline))
            cookies.extract_cookies(response)
            url = str(response.next_request.url)
        check_redirect(url, is_blocked)
    raise Failure(f"The site redirected more than {MOST_REDIRECTS} times. {USE_A_BROWSER}")


def _send(request: httpx.Request, deadline: Deadline) -> httpx.Response:
    request.extensions["timeout"] = httpx.Timeout(deadline.check()).as_dict()
    return connection.client().send(request, stream=True)


def _type_of(response: httpx.Response) -> str:
    return str(response.headers.get("Content-Type", "")).partition(";")[0].strip().lower()


def _check_response(response: httpx.Response) -> None:
    status = f"HTTP {response.status_code} {httpx.codes.get_reason_phrase(response.status_code)}".rstrip()
    if "cf-mitigated" in response.headers:
        raise Failure(f"{status}: the site's check for robots needs JavaScript. {USE_A_BROWSER}")
    if response.status_code in (401, 402, 403):
        raise Failure(f"{status}: the page needs a login, or the site turns programs away. {USE_A_BROWSER}")
    if response.status_code >= 429:
        raise Failure(f"{status}. {retry.advice(response)}")
    if not response.is_success:
        raise Failure(f"{status}. Check the address, or search for the page.")
    kind = _type_of(response)
    if kind.startswith(("image/", "audio/", "video/", "font/")) and not kind.endswith("+xml"):
        raise Failure(f"This is {one_line(kind, 60)}, not text. Use a tool made for that kind of file.")


def _read(response: httpx.Response, deadline: Deadline) -> bytes:
    encoding = response.headers.get("Content-Encoding", "").lower()
    if encoding in ("br", "zstd") or "," in encoding:
        raise Failure(f"The site sent a compression that it was not offered. {USE_A_BROWSER}")
    inflater = zlib.decompressobj(zlib.MAX_WBITS | 32) if encoding in ("gzip", "x-gzip", "deflate") else None
    declared = response.headers.get("Content-Length", "")
    promised = int(declared) if declared.isdecimal() else 0

    body = bytearray()
    for chunk in response.iter_raw():
        deadline.check()
        body += inflater.decompress(chunk, MOST_DOCUMENT_BYTES + 1 - len(body)) if inflater else chunk
        may_be_document = is_pdf(body) or is_office(body) or len(body) < 1024
        limit = MOST_DOCUMENT_BYTES if may_be_document else MOST_PAGE_BYTES
        if max(len(body), promised, response.num_bytes_downloaded) > limit:
            raise Failure(
                f"The file is too large: the limit is {MOST_PAGE_BYTES // 10**6} MB, or "
                f"{MOST_DOCUMENT_BYTES // 10**6} MB for a PDF or an Office file. "
                "Download it with the terminal instead."
            )
    if inflater and body and (not inflater.eof or inflater.unused_data.strip(b"\0\r\n")):
        raise Failure("The download failed: its compressed data is incomplete. Try again later.")
    return bytes(body)
