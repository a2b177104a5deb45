"""Hermes' own checks of secrets, addresses and sites."""

from __future__ import annotations

import re
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ..errors import Blocked
from . import profile

_first_use = threading.Lock()


@contextmanager
def _fail_closed() -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        cause = str(error).partition(" (")[0]
        raise Blocked(
            f"Hermes' safety checks cannot run ({cause}), so nothing was requested. Update the telem plugin."
        ) from error


def key_pattern() -> re.Pattern[str]:
    """Return the pattern of vendors' keys. Hermes rebinds it when a plugin adds one, so ask each time."""
    with _fail_closed():
        from agent.redact import _PREFIX_RE

    return re.compile(_PREFIX_RE)


def redact(text: str) -> str:
    with _fail_closed():
        from agent.redact import redact_sensitive_text

    return str(redact_sensitive_text(text, force=True))


def normalize(url: str) -> str:
    with _fail_closed():
        from tools.url_safety import normalize_url_for_request

    return str(normalize_url_for_request(url))


def credential_parameter(url: str) -> str | None:
    """Return the name of a query parameter that Hermes takes for a credential, if this release checks."""
    with _fail_closed():
        from tools import url_safety

    helper = getattr(url_safety, "sensitive_query_param_name", None)
    return helper(url) if helper else None


def is_allowed_address(url: str) -> bool:
    with _fail_closed():
        from tools.url_safety import is_safe_url

    # On first use Hermes 0.19.0 reads `allow_private_urls`, and meanwhile tells other threads that it is
    # off. Judging a bare number settles that, with no look-up to hold the lock for.
    with _first_use:
        is_safe_url("http://1.2.3.4/")
    return bool(is_safe_url(url))


def is_metadata_address(url: str) -> bool:
    with _fail_closed():
        from tools.url_safety import is_always_blocked_url

    return bool(is_always_blocked_url(url))


def knows_fake_ip_ranges() -> bool:
    from tools import url_safety

    return any("fake_ip" in name for name in vars(url_safety))


def blocklist() -> Callable[[str], bool]:
    """Return a function that tells whether a host is on this profile's website blocklist.

    Hermes' `check_website_access` would answer from a cache that all profiles of a gateway share,
    and would allow everything after a typing error in the list.
    """
    if not profile.config("security", "website_blocklist").get("enabled"):
        return lambda host: False
    with _fail_closed():
        from hermes_cli.config import get_config_path
        from tools.website_policy import WebsitePolicyError, _match_host_against_rule, load_website_blocklist

    try:
        patterns = {rule["pattern"] for rule in load_website_blocklist(get_config_path())["rules"]}
    except WebsitePolicyError as error:
        raise Blocked(
            f"The website blocklist is invalid: {error}. Fix it with `hermes config edit`."
        ) from error

    wildcards = [pattern for pattern in patterns if "*" in pattern]

    def matches(name: str) -> bool:
        # A shared list may have many thousands of rules, and a plain one can match only as a suffix.
        suffixes = {name.split(".", count)[-1] for count in range(name.count(".") + 1)}
        return any(_match_host_against_rule(name, pattern) for pattern in [*suffixes & patterns, *wildcards])

    def is_blocked(host: str) -> bool:
        # A rule may spell an international name either way.
        labels = host.lower().rstrip(".").split(".")
        return any(map(matches, {".".join(labels), ".".join(map(_unicode_label, labels))}))

    return is_blocked


def _unicode_label(label: str) -> str:
    return label[4:].encode().decode("punycode", "replace") if label.startswith("xn--") else label
