"""Where a key may be sent."""

from __future__ import annotations

import ipaddress
import re
import socket
from urllib.parse import urlsplit

from ..errors import RetinueError
from .errors import WrongService

_PRIVATE = [
    ipaddress.ip_network(network)
    for network in (
        *("127.0.0.0/8", "::1/128"),
        *("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "fc00::/7"),
        "100.64.0.0/10",  # Tailnets.
    )
]
_SSH_HOST = re.compile(r"\w[\w.@:/\[\]-]{0,254}", re.ASCII)


def checked_url(typed: str) -> str:
    """An address that was copied from the browser also names a screen, which is left out."""
    url = typed.strip().partition("#")[0].rstrip("/").removesuffix("/signin")
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        usable = False
    # The URL is shown, so it must hold no password.
    if not usable or re.search(r"[\s\x00-\x1f@?]", url):
        raise RetinueError("That is not a machine's address. Give one like http://spark.lan:8377.")
    return url


def checked_ssh_host(typed: str) -> str:
    if _SSH_HOST.fullmatch(typed):
        return typed
    raise RetinueError("That is not an SSH host. Give what you type after `ssh`, such as me@homelab.")


def private_addresses(host: str) -> list[str]:
    """The addresses of a host that plain HTTP may go to. Raises OSError if the name is unknown."""
    found = dict.fromkeys(str(info[4][0]) for info in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM))
    if allowed := [address for address in found if is_private(address)]:
        return allowed
    raise WrongService(
        f"{host} is not a loopback, private or tailnet address, so no key goes there over plain HTTP. "
        "Use https:// or SSH."
    )


def is_private(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return False
    return any(address in network for network in _PRIVATE)
