"""Hosting a fleet and joining one. Each checks all that it can before anything is stored."""

from __future__ import annotations

import asyncio
import errno
import ipaddress
import re
import socket
import ssl
from contextlib import suppress
from dataclasses import replace
from urllib.parse import urlsplit

import psutil
from nats.js.errors import APIError

from ...errors import Conflict, RetinueError
from ..addresses import private_addresses
from ..errors import WrongService
from .client import open_members
from .connection import Connection, Login
from .identity import Identity, encode, new_secret
from .invitation import Token, ask_to_join
from .membership import Hosting, Member, MemberList, Membership, Server, url_of
from .nats_server import find_program, new_certificate
from .subjects import Subjects

DEFAULT_PORT = 8748
_REPLICAS, _NOT_A_CLUSTER = 3, 10074


def split_address(typed: str) -> tuple[str, int]:
    with suppress(ValueError):
        parts = urlsplit("//" + re.sub(r"^(tls|nats)://", "", typed.strip()).rstrip("/"))
        is_bare = not (parts.path or parts.query or parts.fragment or "@" in parts.netloc)
        if is_bare and re.fullmatch(r"[\w.:-]{1,253}", parts.hostname or "", re.ASCII) and parts.port != 0:
            return parts.hostname or "", parts.port or DEFAULT_PORT
    raise RetinueError(
        f"That is not an address. Give HOST or HOST:PORT, such as hub.example.com:{DEFAULT_PORT}."
    )


def _own_hosts() -> list[str]:
    """Where other machines may find this one."""
    addresses = [
        one for found in psutil.net_if_addrs().values() for one in found if one.family == socket.AF_INET
    ]
    outward = [one.address for one in addresses if not one.address.startswith(("127.", "169.254."))]
    return [*outward[:5], socket.gethostname()]


def _listening_address(host: str, port: int) -> str:
    """The host, if it is one of this machine's IP addresses, and otherwise all of them."""
    everywhere = "::" if ":" in host else "0.0.0.0"
    try:
        candidates = [str(ipaddress.ip_address("127.0.0.1" if host == "localhost" else host)), everywhere]
    except ValueError:
        candidates = [everywhere]
    for address in candidates:
        try:
            with socket.create_server(
                (address, port), family=socket.AF_INET6 if ":" in address else socket.AF_INET
            ):
                return address
        except OSError as error:
            problem = errno.errorcode.get(error.errno or 0)
            if problem != "EADDRNOTAVAIL":
                break
    cause = "another program has it" if problem == "EADDRINUSE" else "that is not allowed here"
    raise Conflict(f"Cannot listen on port {port}: {cause}. Choose another with --address HOST:PORT.")


def at_address(membership: Membership, address: str) -> Membership:
    """The membership with another address for the hub's own server. An empty one is that of this machine."""
    if not membership.server.is_ours:
        urls = _checked_urls(address)
        return replace(membership, server=replace(membership.server, urls=urls))
    host, port = split_address(address) if address else ("0.0.0.0", DEFAULT_PORT)
    hosts = _own_hosts() if membership.hosting and host in ("0.0.0.0", "::") else [host]
    hosting = membership.hosting and replace(
        membership.hosting, listen=_listening_address(host, port), port=port
    )
    return replace(
        membership,
        server=replace(membership.server, urls=[url_of(one, port) for one in hosts]),
        hosting=hosting,
    )


def _checked_urls(typed: str) -> list[str]:
    urls = [url for url in re.split(r"[,\s]+", typed) if url]
    for url in urls or [""]:
        try:
            parts = urlsplit(url)
            is_usable = parts.scheme in ("nats", "tls") and parts.hostname and parts.port != 0
        except ValueError:
            is_usable = False
        if not is_usable:
            raise RetinueError(
                "That is not a NATS URL. Give one like tls://USER:PASSWORD@nats.example.com:4222."
            )
        if parts.scheme == "nats":
            try:
                private_addresses(parts.hostname or "")
            except WrongService:
                raise RetinueError(
                    f"{parts.hostname} is not a private address, so use tls:// for it."
                ) from None
            except (OSError, UnicodeError):
                raise RetinueError(f"The name {parts.hostname} is unknown. Check the URL.") from None
    return urls


def _founder(name: str, home: str, server: Server, hosting: Hosting) -> Membership:
    key = Identity(secret := new_secret()).key
    return Membership(name, secret, key, server, MemberList(1, [Member(name, key)]), home, hosting=hosting)


def with_own_server(name: str, home: str, address: str) -> Membership:
    find_program()
    certificate, key = new_certificate()
    return at_address(_founder(name, home, Server([], certificate), Hosting(tls_key=key)), address)


async def with_existing_server(name: str, home: str, urls: str, authority: str) -> Membership:
    if authority:
        try:
            ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=authority)
        except (ssl.SSLError, TypeError, ValueError):
            raise RetinueError("That is not a certificate. Give the authority's PEM file.") from None
        if "PRIVATE KEY" in authority:
            raise RetinueError(
                "That file holds a private key, which invitations would pass on. Give only the certificate."
            )
    server = Server(await asyncio.to_thread(_checked_urls, urls), authority, is_ours=False)
    membership = _founder(name, home, server, Hosting())
    subjects = Subjects(membership.hub)
    connection = await Connection.open(server, Login("", "", subjects.inbox("founder")))
    try:
        async with connection.waiting():
            try:
                await connection.jetstream.add_stream(subjects.board.config(replicas := _REPLICAS))
            except APIError as error:
                if error.err_code != _NOT_A_CLUSTER:
                    raise
                await connection.jetstream.add_stream(subjects.board.config(replicas := 1))
    finally:
        await connection.close()
    return replace(membership, hosting=Hosting(replicas=replicas))


async def by_invitation(typed: str, home: str) -> Membership:
    token, identity = Token.parse(typed), Identity(secret := new_secret())
    signed = await ask_to_join(token, identity)
    if not (members := open_members(identity, token.hub, signed)):
        raise RetinueError("The hub's answer cannot be read. Upgrade Retinue on both machines.")
    return Membership(token.name, secret, token.hub, token.server, members, home, encode(signed))
