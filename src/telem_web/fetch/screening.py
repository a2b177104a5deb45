"""Decides whether a URL may be requested. When a check cannot run, the answer is no."""

from __future__ import annotations

import ipaddress
import re
import socket
from collections.abc import Callable

import httpx

from ..errors import Blocked
from ..hermes import safety
from ..secrets import find_secret
from ..text import SURROGATE

_MOST_URL_CHARS = 8_000
# In `example.org:8080/x`, what precedes the colon is no scheme.
_SCHEME = re.compile(r"[a-z][a-z0-9+.-]*:(?!\d+(?:[/?#]|$))", re.IGNORECASE)
_MARKDOWN_LINK = re.compile(r"\[[^\]]*\]\((.+)\)")
_FAKE_IP_RANGE = ipaddress.ip_network("198.18.0.0/15")

Blocklist = Callable[[str], bool]


def clean(given: str) -> str:
    """Return the normalized address, or refuse one that holds a secret. This makes no network request."""
    if len(given) > _MOST_URL_CHARS:
        raise Blocked(f"The URL is over {_MOST_URL_CHARS:,} characters long. Give a shorter one.")
    if SURROGATE.search(given) or "\ufffd" in given:
        raise Blocked("The URL holds a broken character. Copy the address again.")
    url = link[1] if (link := _MARKDOWN_LINK.fullmatch(given)) else given.strip("<>\"'`")
    if not _SCHEME.match(url):
        url = "https://" + url.removeprefix("//")
    normalized = safety.normalize(url)

    safety.key_pattern()  # A query may go without Hermes' list of key formats; a URL may not.
    secret = find_secret(url) or find_secret(normalized)
    if not secret and safety.credential_parameter(normalized):
        secret = "a credential in a parameter"
    if secret:
        raise Blocked(f"The URL holds {secret}. Remove it and try again.")
    parsed = parse(normalized)
    return str(parsed if parsed.fragment.startswith(("/", "!")) else parsed.copy_with(fragment=None))


def parse(url: str) -> httpx.URL:
    try:
        parsed = httpx.URL(url)
        parsed.host.encode("idna")
    except (httpx.InvalidURL, UnicodeError):
        parsed = httpx.URL()
    if parsed.userinfo:
        raise Blocked("The URL holds a username or password. Remove it and try again.")
    is_web = parsed.scheme in ("http", "https") and 0 < (parsed.port or 1) < 2**16
    if not (is_web and re.fullmatch(rb"[\w.:-]+", parsed.raw_host)):
        raise Blocked("This is not a web address. Give one like https://example.org/page.")
    return parsed


def without_tokens(url: str) -> str:
    """Return an address without any token that redirects added to it."""
    forms = (url, re.sub(r"[?#].*", "", url), parse(url).copy_with(raw_path=b"/", fragment=None))
    return next((str(form) for form in forms if not find_secret(str(form))), "")


def check_site(url: str, is_blocked: Blocklist) -> None:
    if is_blocked(host := parse(url).raw_host.decode()):
        raise Blocked(f"{host} is on the user's website blocklist (security.website_blocklist).")


def check_address(url: str) -> None:
    if not safety.is_allowed_address(url):
        host = parse(url).raw_host.decode()
        _refuse_address(host, url, [] if safety.is_metadata_address(url) else resolve(host))


def check_resolved(host: str, addresses: list[str]) -> None:
    """Check the addresses that are about to be dialled, since a name may resolve differently each time."""
    for address in addresses:
        url = f"http://[{address}]/" if ":" in address else f"http://{address}/"
        if not safety.is_allowed_address(url):
            _refuse_address(host, url, [address])


def resolve(host: str) -> list[str]:
    try:
        answers = socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)
    except OSError:
        raise Blocked(f"The name {host} does not resolve. Check its spelling, and the network.") from None
    return list(dict.fromkeys(str(answer[4][0]) for answer in answers))


def _refuse_address(host: str, url: str, addresses: list[str]) -> None:
    if safety.is_metadata_address(url):
        raise Blocked(f"{host} is a cloud metadata address, and those are never fetched.")
    if any(ipaddress.ip_address(a) in _FAKE_IP_RANGE for a in addresses) and safety.knows_fake_ip_ranges():
        raise Blocked(
            f"{host} resolves into {_FAKE_IP_RANGE}, as names do behind a fake-IP proxy. "
            "A user of such a proxy can list that range under security.fake_ip_ranges."
        )
    raise Blocked(
        f"{host} is a private or loopback address. The user can allow those with security.allow_private_urls."
    )
