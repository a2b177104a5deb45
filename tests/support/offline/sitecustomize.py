"""Keeps a Python process on loopback. Tests put this folder on every child's PYTHONPATH."""

import ipaddress
import socket

_getaddrinfo = socket.getaddrinfo
_connect = socket.socket.connect


def _is_local(host):
    host = host.decode() if isinstance(host, bytes) else host
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host in (None, "", "localhost")
    return address.is_loopback or address.is_unspecified


def getaddrinfo(host, port, family=0, type=0, proto=0, flags=0):
    # A numeric address still parses, but no name is looked up.
    return _getaddrinfo(
        host, port, family, type, proto, flags | (0 if _is_local(host) else socket.AI_NUMERICHOST)
    )


def connect(self, address):
    if self.family in (socket.AF_INET, socket.AF_INET6) and not _is_local(address[0]):
        raise ConnectionRefusedError(f"Tests stay on loopback, and {address[0]} is outside it")
    return _connect(self, address)


socket.getaddrinfo = getaddrinfo
socket.socket.connect = connect
