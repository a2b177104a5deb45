"""Reads the machine's CA bundle into a TLS context when the context is first used.

Hermes makes a dozen contexts for a turn and connects through one. Each stays a context of its own, with
exactly the authorities that it was given: one shared between clients would spread a private CA to all.
"""

from __future__ import annotations

import os
import ssl
import threading
from contextlib import suppress
from typing import Any

# Every way to a context's authorities. Sockets and asyncio's transports go through the first two.
_USES = ("_wrap_socket", "_wrap_bio", "get_ca_certs", "cert_store_stats")


def install() -> None:
    import certifi  # Not before the fork server has loaded the copy that Hermes uses.

    # Python's own class, which truststore's both extends and wraps.
    plain: Any = next(base for base in ssl.SSLContext.__mro__ if base.__module__ == "ssl")
    load, lock = plain.load_verify_locations, threading.Lock()
    bundles = {certifi.where()}
    with suppress(KeyError, OSError):  # A faulty file must fail where it is asked for.
        load(plain(ssl.PROTOCOL_TLS_CLIENT), os.environ["SSL_CERT_FILE"])
        bundles.add(os.environ["SSL_CERT_FILE"])

    def load_verify_locations(
        context: Any, cafile: Any = None, capath: Any = None, cadata: Any = None
    ) -> None:
        if cafile in bundles and capath is None and cadata is None:
            vars(context).setdefault("bundles_due", set()).add(cafile)
        else:
            load(context, cafile, capath, cadata)

    def loading_first(use: Any) -> Any:
        def method(context: Any, *arguments: Any, **options: Any) -> Any:
            with lock:
                for bundle in vars(context).pop("bundles_due", ()):
                    load(context, bundle)
            return use(context, *arguments, **options)

        return method

    for name in _USES:
        setattr(plain, name, loading_first(getattr(plain, name)))
    plain.load_verify_locations = load_verify_locations
